"""Small random edits to a good text file, for testing parsers."""

import re

from hypothesis import strategies as st

TOKENS = [
    "",
    "null",
    "[]",
    "{}",
    "-1",
    "1e999",
    "NaN",
    "true",
    '"a"',
    "[[]]",
    "<a/>",
    ",",
    ";",
    "\n",
    "\0",
    "9" * 400,
]
EDITS = st.lists(st.tuples(st.integers(0, 999), st.sampled_from(TOKENS)), min_size=1, max_size=2)


def damaged(text, edits):
    pieces = re.findall(r'"[^"]*"|[\w.]+|\W', text) or [""]
    for place, token in edits:
        pieces[place % len(pieces)] = token
    return "".join(pieces)
