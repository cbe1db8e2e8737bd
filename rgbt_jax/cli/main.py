"""Find people with two cameras: RGB plus thermal or depth."""

import argparse
import importlib
import logging
import sys
from collections.abc import Sequence
from typing import NoReturn

from rgbt_jax.addresses import without_secrets
from rgbt_jax.cli.process import restart_with_allocator_settings, tune_process
from rgbt_jax.errors import RgbtError

_COMMANDS = (
    "label",
    "train",
    "evaluate",
    "predict",
    "track",
    "info",
    "score",
    "check",
    "build",
    "align",
    "export",
    "table",
)
_INTERRUPTED = 130


def _parser(words: Sequence[str]) -> argparse.ArgumentParser:
    class Parser(argparse.ArgumentParser):
        """Its errors quote the command line, where a camera's address may hold a password."""

        def error(self, message: str) -> NoReturn:
            super().error(without_secrets(message, words))

    parser = Parser(prog="rgbt", description=__doc__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name in _COMMANDS:
        module = importlib.import_module(f"rgbt_jax.cli.{name}")
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    parser = _parser(words)
    args, unknown = parser.parse_known_args(argv)
    args.overrides = unknown
    if args.overrides and args.command != "train":
        parser.error(f"unrecognized arguments: {' '.join(args.overrides)}")
    if argv is None:  # Otherwise the process is the caller's.
        restart_with_allocator_settings()
    tune_process()
    log, handler = logging.getLogger("rgbt_jax"), logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        args.run(args)
    except (RgbtError, OSError) as error:
        print(f"rgbt: {without_secrets(str(error), words)}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:  # The small install has only what an exported file needs.
        print(f"rgbt: this needs {error.name}. Install the package with its dependencies.", file=sys.stderr)
        return 1
    except KeyboardInterrupt as interrupt:
        print(f"rgbt: stopped. {interrupt}", file=sys.stderr)
        return _INTERRUPTED
    finally:
        log.removeHandler(handler)
    return 0
