from checks import figures


def test_a_steps_time_leaves_out_compilation_and_validation():
    def row(stage, step, **values):
        return {"stage": stage, "step": step} | (values or {"loss": 1.0})

    seen = [
        (30.0, row("pretrain", 10)),
        (30.5, row("pretrain", 20)),
        (70.0, row("train", 10)),
        (71.0, row("train", 20)),
        (78.0, row("train", 20, val={})),
        (79.0, row("train", 30)),
        (81.0, row("train", 40)),
        (81.0, row("train", 50)),
        (83.5, row("train", 50, val={})),
    ]
    assert figures.stages(seen) == {
        "pretrain": {"steps": 20, "seconds": 30.5, "step_milliseconds": 50},
        "train": {"steps": 50, "seconds": 53, "step_milliseconds": 100},
    }


def test_a_killed_commands_last_half_line_is_left_out(tmp_path):
    path = tmp_path / "events.jsonl"
    path.write_text(
        '{"event": "compilation", "seconds": 1.5, "name": "start"}\n'
        '{"event": "compilation", "seconds": 40, "name": "update"}\n'
        '{"event": "checkpoint", "sec'
    )
    assert figures.costs(figures.whole_rows(path)) == {
        "compilation": {"count": 2, "seconds": 41.5, "slowest": [["update", 40], ["start", 1.5]]}
    }
