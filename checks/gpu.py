"""Takes every preset through train, evaluate and predict, and writes what each costs to one JSON file.

The presets first run side by side, since most of their time goes to compiling on one core. While time is
left, each then trains again on its own from the compiled programs: that round gives the step times.
"""

import argparse
import datetime
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

from checks import figures, presets
from rgbt_jax.cli.process import allocator_settings
from rgbt_jax.errors import RgbtError
from rgbt_jax.files import write_json

_ROOT = Path(__file__).resolve().parents[1]
_COMMANDS = ("train", "evaluate", "predict")
_ALONE = "train_alone"
_TRAINING_FIGURES = {"stages", "compilation", "checkpoint", "checkpoint_wait", "peak_megabytes"}
_BYTES_FOR_A_PRESET = 7 * 2**30


class Check:
    """The file is written again at every change, so that it is whole and current whenever the check ends."""

    def __init__(self, out, scratch, machine, names, seconds):
        self.out, self.scratch, self.stop = out, scratch, threading.Event()
        self.results = {name: {key: {"status": "not run"} for key in (*_COMMANDS, _ALONE)} for name in names}
        self._machine, self._lock = machine, threading.Lock()
        self._start, self._seconds = time.monotonic(), seconds
        self._write()

    @property
    def seconds_left(self):
        return 0 if self.stop.is_set() else self._seconds - (time.monotonic() - self._start)

    @property
    def passed(self):
        return all(
            all(result[key]["status"] == "passed" for key in _COMMANDS)
            and result[_ALONE]["status"] != "failed"
            for result in self.results.values()
        )

    def folder(self, preset):
        return self.scratch / str(list(self.results).index(preset))

    def run(self, preset, key, words):
        """Runs one command in a new process, and returns whether it passed."""
        if self.seconds_left <= 0:
            return False
        folder = self.folder(preset)
        events, log, metrics = folder / f"{key}.jsonl", folder / f"{key}.log", folder / "run/metrics.jsonl"
        start, rows = time.monotonic(), []

        def record(status, **more):
            result = {"status": status, "seconds": round(time.monotonic() - start, 2)}
            result |= {"stages": figures.stages(rows)} if rows else {}
            with self._lock:
                self.results[preset][key] = result | figures.costs(figures.whole_rows(events)) | more
                self._write()

        with log.open("w") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", "checks.measured", events, *words],
                cwd=folder,
                env=self._environment(folder),
                stdout=output,
                stderr=output,
            )
        record("cut off")
        while True:
            status = process.poll()
            if words[0] == "train" and (new := figures.whole_rows(metrics)[len(rows) :]):
                seen = time.monotonic() - start
                rows += [(seen, row) for row in new]
                record("cut off")
            if status is not None or self.seconds_left <= 0:
                break
            time.sleep(0.005 if key == _ALONE else 0.05)
        process.kill()
        process.wait()
        if status == 0:
            record("passed")
            # A library that renames an event would otherwise leave a gap that nobody notices.
            if words[0] == "train" and (missing := _TRAINING_FIGURES - self.results[preset][key].keys()):
                record("failed", output=f"It ran, but reported no {' or '.join(sorted(missing))}.\n")
        else:
            failed = status is not None and not self.stop.is_set()
            record("failed" if failed else "cut off", output=log.read_text(errors="replace")[-3000:])
        result = self.results[preset][key]
        print(f"{result['seconds']:5.0f} s  {preset} {key}: {result['status']}", flush=True)
        if "output" in result:
            print(result["output"].rstrip(), flush=True)
        return status == 0

    def _environment(self, folder):
        paths = filter(None, [str(_ROOT), os.environ.get("PYTHONPATH")])
        return {
            **os.environ,
            **allocator_settings(),
            "PYTHONPATH": os.pathsep.join(paths),
            "JAX_COMPILATION_CACHE_DIR": str(self.scratch / "compiled"),  # empty, so that compiling is timed
            "TFDS_DATA_DIR": str(folder / "tfds"),
            "HF_HUB_OFFLINE": "1",
        }

    def _write(self):
        seconds = round(time.monotonic() - self._start)
        summary = {"passed": self.passed, "seconds": seconds, "machine": self._machine}
        write_json(self.out, summary | {"presets": self.results})


def run_presets(check, jobs, is_tiny):
    def together(preset):
        if check.seconds_left <= 0:
            return None
        commands = presets.commands(preset, check.folder(preset), is_tiny)
        if not check.run(preset, "train", commands["train"]):
            return None
        for key in _COMMANDS[1:]:
            check.run(preset, key, commands[key])
        return commands["train"]

    with ThreadPoolExecutor(jobs) as pool:
        trained = dict(zip(check.results, pool.map(together, check.results), strict=True))
    # At a tiny size the times mean nothing, and one preset shows that this round works.
    for preset in [preset for preset, words in trained.items() if words][: 1 if is_tiny else None]:
        first = check.results[preset]["train"]
        if (
            first["status"] == "passed"
            and first["seconds"] - first["compilation"]["seconds"] < check.seconds_left
        ):
            shutil.rmtree(check.folder(preset) / "run")
            check.run(preset, _ALONE, trained[preset])


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m checks.gpu", description=__doc__)
    parser.add_argument("presets", nargs="*", metavar="NAME[:VARIANT]", help="default: every preset")
    parser.add_argument("--out", type=Path, default=Path("runs/gpu-check.json"))
    parser.add_argument("--minutes", type=float, default=9.5, help="when to stop, keeping what there is")
    parser.add_argument(
        "--jobs", type=int, help="presets at once (default: by the cores and the card's memory)"
    )
    parser.add_argument("--tiny", action="store_true", help="shrink every model and frame, as for a CPU")
    return parser.parse_args()


def main():
    args = _arguments()
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The processes share the card.
    import jax

    from rgbt_jax.configs.loading import PRESETS
    from rgbt_jax.ops.cards import require_working_card

    require_working_card()
    device, cores = jax.local_devices()[0], os.cpu_count()
    if device.platform == "cpu" and not args.tiny:
        sys.exit("JAX has no GPU here. To try the check itself on a CPU, give --tiny.")
    memory = (device.memory_stats() or {}).get("bytes_limit")
    jobs = args.jobs or max(1, min(cores, memory // _BYTES_FOR_A_PRESET if memory else cores))
    machine = {
        "date": datetime.date.today().isoformat(),
        "devices": f"{jax.local_device_count()} x {device.device_kind}",
        "cores": cores,
        "jobs": jobs,
        "tiny": args.tiny,
        "python": sys.version.split()[0],
        **{name: metadata.version(name) for name in ("jax", "flax", "optax", "orbax-checkpoint")},
    }
    # The papers' presets come first, in case time runs out.
    names = args.presets or sorted(PRESETS, key=lambda name: name.startswith(("demo", "own")))
    args.out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        check = Check(args.out, Path(scratch), machine, names, 60 * args.minutes)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: check.stop.set())
        run_presets(check, jobs, args.tiny)
    print(f"{'Passed' if check.passed else 'Failed'}. The figures are in {args.out}.")
    return 0 if check.passed else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except RgbtError as error:
        sys.exit(str(error))
