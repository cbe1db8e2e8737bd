"""From what a command noted as it ran to the figures in `make gpu-check`'s file."""

import itertools
import json
import statistics


def whole_rows(path):
    """The rows of a JSON-lines file that may still be growing."""
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def costs(events):
    """`events` are the rows that `checks.measured` writes."""
    figures = {}
    for kind in ("lowering", "compilation", "checkpoint", "checkpoint_wait"):
        if seconds := [event["seconds"] for event in events if event["event"] == kind]:
            figures[kind] = {"count": len(seconds), "seconds": round(sum(seconds), 2)}
    programs = sorted((e for e in events if e["event"] == "compilation"), key=lambda e: -e["seconds"])
    if programs:
        figures["compilation"]["slowest"] = [[e["name"], round(e["seconds"], 2)] for e in programs[:3]]
    for event in events:
        if event["event"] == "memory":
            figures["peak_megabytes"] = {
                place: event[place] and round(event[place] / 2**20) for place in ("host", "device")
            }
    return figures


def stages(timed_rows):
    """`timed_rows` are the rows of metrics.jsonl, each with the seconds after the start at which it was seen.

    A stage lasts from the end of the one before, so it includes its compilation and validation. A step's
    time is the median over the windows between losses, which leaves those out.
    """
    figures, start = {}, 0.0
    for name, group in itertools.groupby(timed_rows, key=lambda item: item[1]["stage"]):
        rows = list(group)
        # Of rows that were seen at once, only the last has a time of its own.
        steps = {seen: row["step"] for seen, row in rows if "loss" in row}
        pace = [(t1 - t0) / (s1 - s0) for (t0, s0), (t1, s1) in itertools.pairwise(steps.items())]
        end, last = rows[-1]
        figures[name] = {
            "steps": last["step"],
            "seconds": round(end - start, 2),
            "step_milliseconds": round(1e3 * statistics.median(pace), 2) if pace else None,
        }
        start = end
    return figures
