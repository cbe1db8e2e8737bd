"""What `predict` and `track` share: their arguments, their stopping, and their last words."""

import argparse
import contextlib
import logging
import os
import signal
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from rgbt_jax.addresses import shown
from rgbt_jax.errors import InputError, RgbtError

if TYPE_CHECKING:
    from rgbt_jax.inference.tables import Outcome

INTERVAL = 60.0


def local_path(text: str) -> Path:
    if "://" in text:
        raise argparse.ArgumentTypeError(f"{shown(text)} is not a local path")
    # A shell leaves the tilde in --out=~/results.
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def add_result_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=local_path, required=True, metavar="DIR", help="for the results")
    for name, what in (("zones", "polygons to count in"), ("lines", "lines to count crossings at")):
        parser.add_argument(
            f"--{name}", type=local_path, metavar="FILE", help=f"named {what}, as plain or LabelMe JSON"
        )
    parser.add_argument(
        "--interval", type=float, default=INTERVAL, metavar="SECONDS", help="of a row of intervals.csv (60)"
    )


@contextlib.contextmanager
def stopping_in_order() -> Iterator[None]:
    """SIGTERM, as from systemd or Docker, acts as Ctrl-C. A second one does not cut the closing short."""

    def stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise KeyboardInterrupt

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


def tell(outcome: "Outcome", unit: str, out: Path) -> None:
    """Prints how the run went, and raises if anything is missing from it."""
    if outcome.rows:
        mean = f"{outcome.people / outcome.counted:.1f} people on average" if outcome.counted else "no count"
        print(f"{outcome.rows} {unit}, {mean}: {out / 'predictions.jsonl'}")
        for name, total in outcome.lines.items():
            print(f"{name}: {total['in']} in, {total['out']} out")
    for note in outcome.notes:
        logging.getLogger(__name__).warning(note)
    lines = list(outcome.messages)
    if outcome.failures > len(lines):
        lines.append(f"And {outcome.failures - len(lines)} more.")
    kept = f"The results for {outcome.rows} {unit} are kept"
    if error := outcome.unwritten:
        cause = f"Cannot write {error.filename or out}: {error.strerror or error}."
        raise RgbtError("\n".join([f"{cause} {kept} in {out / 'predictions.jsonl'}.", *lines]))
    if outcome.interrupted:
        raise KeyboardInterrupt("\n".join([f"{kept}.", *lines]))
    if lines:
        share = "Some" if unit == "frames" else f"{outcome.failures} of {outcome.failures + outcome.rows}"
        raise InputError("\n".join([f"{share} {unit} could not be read:", *lines]))
