"""CSV files that a spreadsheet opens as written."""

import csv
import io
from collections.abc import Iterable

# Excel reads a CSV as UTF-8 only if it starts with this.
BYTE_ORDER_MARK = "\ufeff".encode()
_FORMULA_STARTS = ("=", "+", "-", "@")


def text_cell(value: object) -> str:
    """The value as text. An apostrophe goes before any that a spreadsheet would run as a formula."""
    text = str(value)
    risky = text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if risky else text


def csv_line(cells: Iterable[str | float | None]) -> bytes:
    """One row, in UTF-8. Numbers stay numbers, text stays text, and None is an empty cell."""
    line = io.StringIO()
    csv.writer(line).writerow(text_cell(cell) if isinstance(cell, str) else cell for cell in cells)
    # A file's name need not be valid Unicode.
    return line.getvalue().encode(errors="backslashreplace")
