"""Writes the reference of every key: `python -m rgbt_jax.configs.reference > docs/keys.md`."""

from typing import Any

from rgbt_jax.configs.loading import flat_config, load_config
from rgbt_jax.formats.keys import SHARED_KEYS, TASK_KEYS, Key

_INTRODUCTION = """\
# Config keys

Set a key with `--config.KEY=VALUE`, and write several values with commas, as in `128,128`. A value outside
its range is refused before anything starts. A key marked * may change when a run resumes. A run folder's
`config.json` lists the values that it used.

`python -m rgbt_jax.configs.reference > docs/keys.md` writes this page from `rgbt_jax/formats/keys.py`.
"""
# Each table's keys, and the presets whose values it shows.
_TABLES = {
    "Every task": (SHARED_KEYS, ("own_count", "own_detect")),
    "The centre network": (TASK_KEYS["centre_counting"], ("own_count", "own_detect")),
    "The paper's counter": (TASK_KEYS["counting"], ("own_count:vgg", "rgbtcc")),
    "The paper's detector": (TASK_KEYS["detection"], ("own_detect:vgg", "kaist")),
}


def reference() -> str:
    return "\n".join([_INTRODUCTION, *(_table(title, *content) for title, content in _TABLES.items())])


def _table(title: str, keys: dict[str, Key], presets: tuple[str, ...]) -> str:
    configs = [flat_config(load_config(preset)) for preset in presets]
    rows = [
        ["Key", "Meaning", "Range", *(f"In `{preset}`" for preset in presets)],
        ["---"] * (3 + len(presets)),
    ]
    for name, key in keys.items():
        values = (_shown(config[name]) for config in configs)
        rows.append([f"`{name}`{' *' * key.may_change}", key.meaning, str(key.allowed), *values])
    return f"## {title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _shown(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)


if __name__ == "__main__":
    print(reference(), end="")
