"""Telling a live camera's address from a path, and showing it without its secrets."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*)://", re.IGNORECASE)
_DEVICE = re.compile(r"\d+|/dev/video\d+|/dev/v4l/.+")


def is_live(source: str) -> bool:
    """A URL or a camera device. A file or folder whose name is a number wins over that device."""
    if _SCHEME.match(source):
        return True
    return bool(_DEVICE.fullmatch(source)) and not (source.isdigit() and Path(source).exists())


def shown(source: str) -> str:
    """A URL's scheme and host alone: cameras take passwords and tokens in the path and the query too."""
    if not (scheme := _SCHEME.match(source)):
        # A URL whose start was mistyped.
        mistyped = re.search(r":.*[@?]|^(rtsps?|https?)\W", source, re.IGNORECASE | re.DOTALL)
        return "***" if mistyped and not os.path.lexists(source) else source
    authority, *rest = re.split(r"[/?#]", source[scheme.end() :], maxsplit=1)
    host = authority.rpartition("@")[2]
    # With a later @, or with no port after its colon, this may be the start of a password.
    plain = re.fullmatch(r"([\w.-]+|\[[\w:.%]+\])(:\d+)?", host) and "@" not in "".join(rest)
    return scheme[0] + (host if plain else "***")


def without_secrets(message: str, arguments: Iterable[str]) -> str:
    """A message that may quote a command's arguments, as they were typed or as paths."""
    for argument in sorted(arguments, key=len, reverse=True):
        value = re.sub(r"^-[\w-]*=", "", argument)
        if (safe := shown(value)) != value:
            for form in (value, repr(value)[1:-1], str(Path(value))):
                message = message.replace(form, safe)
    return message
