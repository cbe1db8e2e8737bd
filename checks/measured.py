"""`python -m checks.measured FILE COMMAND ...` runs an `rgbt` command, and notes in FILE what it costs.

Each event is one line, written as it happens, so that a command that is killed still leaves its figures.
"""

import json
import resource
import sys
from pathlib import Path

from rgbt_jax.cli import main, process

_EVENTS = {
    "/jax/core/compile/jaxpr_to_mlir_module_duration": "lowering",
    "/jax/core/compile/backend_compile_duration": "compilation",
    # How long training waits for a checkpoint, with Orbax's synchronous and asynchronous savers.
    "/jax/orbax/write/blocking_duration_secs": "checkpoint_wait",
    "/jax/checkpoint/write/async/blocking_duration_secs": "checkpoint_wait",
    "/jax/orbax/write/total_duration_secs": "checkpoint",
    "/jax/checkpoint/write/async/total_duration_secs": "checkpoint",
}


def run(path, words):
    process.tune_process()
    import jax

    with path.open("w", buffering=1) as file:

        def note(event, seconds, fun_name="", **_):
            if event in _EVENTS:
                file.write(json.dumps({"event": _EVENTS[event], "seconds": seconds, "name": fun_name}) + "\n")

        jax.monitoring.register_event_duration_secs_listener(note)
        try:
            return main.main(words)
        finally:
            jax.monitoring.unregister_event_duration_listener(note)
            host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
                1 if sys.platform == "darwin" else 1024
            )
            device = (jax.local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use")
            file.write(json.dumps({"event": "memory", "host": host, "device": device}) + "\n")


if __name__ == "__main__":
    sys.exit(run(Path(sys.argv[1]), sys.argv[2:]))
