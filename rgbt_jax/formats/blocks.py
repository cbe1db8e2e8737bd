"""How a user's own fusion block is recorded. No code is stored, and nothing is imported by its name."""

import functools
import json
from typing import Any


def describe_block(block: Any) -> dict[str, str]:
    block = functools.partial(block)
    arguments = dict([*enumerate(block.args), *sorted(block.keywords.items())])
    # An object goes by its name, if it has one. Its repr may change with the process or with its library.
    text = json.dumps(arguments, skipkeys=True, default=lambda value: getattr(value, "__name__", "?"))
    return {"own_block": block.func.__name__, "arguments": text}
