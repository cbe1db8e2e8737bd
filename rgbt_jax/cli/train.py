"""Pretrain, fine-tune and evaluate. The same command again resumes."""

import argparse
from pathlib import Path

from rgbt_jax.cli.process import returning_compiler_memory
from rgbt_jax.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config",
        metavar="NAME[:VARIANT]",
        help="a preset, such as demo or own_count, or a file (default: the config that --workdir holds)",
    )
    parser.add_argument("--workdir", type=Path, help="the run folder (default: runs/NAME_VARIANT)")
    hosts = parser.add_argument_group("several hosts, each running this command on a shared run folder")
    hosts.add_argument("--coordinator", metavar="ADDRESS:PORT", help="where host 0 listens")
    hosts.add_argument("--hosts", type=int, default=1, help="how many there are")
    hosts.add_argument("--host", type=int, default=0, help="which one this is, from 0")
    parser.epilog = (
        "Change any key with --config.KEY=VALUE, such as --config.data.root=DIR or --config.seed=1."
    )


def _overrides(words: list[str]) -> dict[str, str]:
    overrides, remaining = {}, iter(words)
    for word in remaining:
        flag, equals, value = word.partition("=")
        text = value if equals else next(remaining, None)
        if not flag.startswith("--config.") or text is None:
            raise InputError(f"{word} is not understood. Change a key with --config.KEY=VALUE.")
        overrides[flag.removeprefix("--config.")] = text
    return overrides


def run(args: argparse.Namespace) -> None:
    if not (args.config or (args.workdir and args.workdir.expanduser().is_dir())):
        raise InputError("Give --config to start a run, or the --workdir of a run to go on with.")

    import jax

    import rgbt_jax
    from rgbt_jax.configs.loading import load_config, run_name
    from rgbt_jax.tasks.kinds import TASKS

    if args.hosts > 1:
        if not args.coordinator or not 0 <= args.host < args.hosts:
            raise InputError("--hosts needs --coordinator=ADDRESS:PORT, and a --host from 0 to one below it.")
        jax.distributed.initialize(
            args.coordinator,
            args.hosts,
            args.host,
            cluster_detection_method="deactivate",
            coordinator_bind_address=args.coordinator,
        )
    config = load_config(args.config or str(args.workdir.expanduser().absolute()), _overrides(args.overrides))
    workdir = args.workdir or Path("runs", run_name(args.config))
    with returning_compiler_memory():
        results = rgbt_jax.train_and_evaluate(config, workdir)
    if args.host:
        return
    if "folds" in results:
        print(f"Mean scores of the {len(results['folds'])} runs in {workdir}, each tested on its own fold:")
    else:
        print(f"Scores of step {results['best_step']}, the best on val, on {results['data']} data:")
    for split in ("val", "test"):
        if split in results:
            print(TASKS[config.task].SCORING.describe(split, results[split], results["partial"]))
    for label, name in (
        ("Model:", "model.safetensors"),
        ("Pictures:", "pictures"),
        ("Report:", "report.html"),
    ):
        if (workdir / name).exists():
            print(f"{label:9} {workdir / name}")
