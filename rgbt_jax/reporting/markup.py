"""Tables as Markdown, CSV or LaTeX. Names stay text in each."""

import re
from collections.abc import Callable, Sequence

from rgbt_jax.reporting.tables import Cell, Table
from rgbt_jax.spreadsheet import csv_line

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
TEXT_COLUMNS = ("Method", "Runs")


def text_rows(table: Table, escape: Callable[[str], str] = str, plus_minus: str = "±") -> list[list[str]]:
    """The header and then the rows."""
    lines = [[escape(name) for name in (*TEXT_COLUMNS, "Seeds", *table.columns)]]
    for row in table.rows:
        figures = (cell.text(plus_minus) for cell in row.cells.values())
        lines.append([escape(row.method), escape(row.source), str(row.seeds or "-"), *figures])
    return lines


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _markdown_text(text: str) -> str:
    # An underscore inside a word is not emphasis, and run names are full of them.
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))


def _latex_text(text: str) -> str:
    return _one_line(text).translate(str.maketrans(_LATEX))


def _markdown(table: Table) -> str:
    header, *rows = text_rows(table, _markdown_text)
    rule = ["---" if name in TEXT_COLUMNS else "--:" for name in header]
    lines = (f"| {' | '.join(cells)} |\n" for cells in (header, rule, *rows))
    return f"{_markdown_text(table.caption)}\n\n{''.join(lines)}"


def _latex(table: Table) -> str:
    cells = text_rows(table, _latex_text, r"$\pm$")
    header, *rows = (" & ".join(line) + r" \\" for line in cells)
    alignment = "".join("l" if name in TEXT_COLUMNS else "r" for name in cells[0])
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{_latex_text(table.caption)}}}"]
    lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]  # shrinks a wide table
    lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}}", r"\end{table}", ""])


def _csv(tables: Sequence[Table]) -> bytes:
    """One sheet for all tables, with unrounded numbers."""
    columns = list(dict.fromkeys(column for table in tables for column in table.columns))
    figures = (name for column in columns for name in (column, f"{column} sd"))
    lines = [csv_line([*TEXT_COLUMNS, "Data", "Split", "Rules", "Seeds", *figures])]
    for table in tables:
        for row in table.rows:
            cells = (row.cells.get(column, Cell()) for column in columns)
            numbers = (number for cell in cells for number in (cell.mean, cell.spread))
            lines.append(
                csv_line([row.method, row.source, table.data, table.split, table.rules, row.seeds, *numbers])
            )
    return b"".join(lines)


def formatted(tables: Sequence[Table], form: str) -> bytes:
    """`form` is markdown, csv or latex. In UTF-8."""
    if form == "csv":
        return _csv(tables)
    text = "\n".join(map({"markdown": _markdown, "latex": _latex}[form], tables))
    return text.encode(errors="replace")  # A folder's name need not be valid Unicode.
