"""List what a data folder holds and what is wrong with it, and draw a contact sheet."""

import argparse
import json
from pathlib import Path
from typing import Any

from rgbt_jax.errors import InputError

_PAIRS_ON_THE_SHEET = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="your own pairs or a benchmark, as a folder or an archive")
    parser.add_argument(
        "--classes", default="person", help="the label classes that count, with commas between"
    )
    parser.add_argument("--rig", default="", help="a file from `rgbt align`")
    parser.add_argument("--rgb_folder", default="", help="the RGB camera's folder, if its name does not say")
    parser.add_argument("--aux_folder", default="", help="the same for the thermal or depth camera")
    parser.add_argument("--all", action="store_true", help="name every file that has a repeated problem")
    parser.add_argument("--sheet", type=Path, help="the contact sheet (default: runs/check/<folder>.jpg)")
    parser.add_argument(
        "--data_dir", default="", help="where to unpack archives (default: ~/tensorflow_datasets)"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> None:
    from rgbt_jax.cameras.rig import Rig
    from rgbt_jax.datasets import inspection, sources
    from rgbt_jax.datasets.folders.options import FolderOptions
    from rgbt_jax.datasets.model_labelled import labelling_rig
    from rgbt_jax.drawing.overlays import save_picture
    from rgbt_jax.drawing.sheets import contact_sheet

    root = args.folder.expanduser()
    rig = Rig.load(args.rig) if args.rig else labelling_rig(root)
    data_dir, classes = sources.data_directory(args.data_dir), args.classes.split(",")
    options = FolderOptions(
        classes, rig, rgb_folder=args.rgb_folder, aux_folder=args.aux_folder, hold_out=False
    )
    survey = sources.survey_path(root, data_dir, options, recognise=True)
    inspection.drop_undecodable(survey)
    inspection.check_trainable(survey)
    sheet = None
    if sample := list(inspection.titled_sample(survey, rig, _PAIRS_ON_THE_SHEET)):
        sheet = args.sheet or _default_sheet(root.resolve(), data_dir)
        try:
            save_picture(sheet, contact_sheet(sample))
        except (OSError, ValueError) as error:
            survey.notes.append(f"Cannot write the contact sheet {sheet}: {error}. Give --sheet=FILE.jpg.")
            sheet = None
    report = {**inspection.describe(survey, in_full=args.all), "sheet": sheet and str(sheet)}
    print(json.dumps(report) if args.json else _as_text(report))
    if errors := survey.errors if args.all else survey.summary(survey.errors):
        raise InputError(f"{len(errors)} of the problems would stop a run. The first: {errors[0]}")


def _default_sheet(root: Path, data_dir: Path) -> Path:
    runs = Path("runs")
    return (data_dir if runs.resolve().is_relative_to(root) else runs) / "check" / f"{root.name}.jpg"


def _as_text(report: dict[str, Any]) -> str:
    lines = [f"Layout: {report['layout']}{' (partial)' if report['partial'] else ''}"]
    lines += [f"One camera: {report['only']}"] if report["only"] else []
    unit, one = ("images", "an image") if report["only"] else ("pairs", "a pair")
    for name, split in report["splits"].items():
        lines.append(
            f"{name}: {split['pairs']} {unit}, {split['people']} people "
            f"(up to {split['most_people']} in {one}); "
            f"{split['empty']} with nobody, {split['unlabelled']} not labelled"
            + (f"; {split['model_labelled']} model-labelled" if "model_labelled" in split else "")
            + (f"; {split['difficult']} marked difficult, and so ignored" if split["difficult"] else "")
        )
    for name, camera in report["cameras"].items():
        sizes = ", ".join(f"{size} ({count})" for size, count in camera["sizes"].items())
        bits = ", ".join(f"{bits}-bit ({count})" for bits, count in camera["bits"].items())
        lines += [f"{name}: {sizes}; {bits}"] if sizes else []
    lines += [f"Note: {note}" for note in report["notes"]]
    lines += [f"Problem: {problem}" for problem in report["problems"]] or ["No problems."]
    return "\n".join(lines + ([f"Contact sheet: {report['sheet']}"] if report["sheet"] else []))
