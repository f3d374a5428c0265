"""A table as LaTeX floats, which need booktabs and no other package."""

import re
from collections.abc import Iterable, Sequence

from reports.tables.table import Column, Table
from reports.words import one_line

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "_%&#${}"}
    # Braced, so that the row before does not take them as an argument of its `\\`.
    | {character: "{" + character + "}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\texttt{\char18}",
        "\u00a0": "~",
        "±": r"$\pm$",
        "×": r"$\times$",
        "÷": r"$\div$",
    }
)
_ROWS_A_PAGE = 40


def latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", one_line(text).translate(_ESCAPES))


def latex(table: Table) -> str:
    """A long table takes several floats."""
    columns = table.shown
    cells = table.cells(columns)
    floats = []
    for start in range(0, len(cells), _ROWS_A_PAGE):
        caption = f"{table.title}, continued." if start else f"{table.title}. {table.caption}"
        notes = table.notes if start + _ROWS_A_PAGE >= len(cells) else []
        body = [
            rf"\caption{{{latex_text(caption)}}}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            _tabular(columns, cells[start : start + _ROWS_A_PAGE]) + "}",
            *(rf"\par\smallskip\raggedright {latex_text(note)}" for note in notes),
        ]
        lines = [
            r"\begin{table*}[tp]",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            r"\providecommand{\resizebox}[3]{#3}% with graphicx, a wide table shrinks to fit",
            *_stand_ins("".join(body)),
            *body,
            r"\end{table*}",
        ]
        floats.append("\n".join(lines) + "\n")
    return "% Needs \\usepackage{booktabs}\n" + "\\clearpage\n".join(floats)


def _tabular(columns: Sequence[Column], cells: list[list[str]]) -> str:
    def row(texts: Iterable[str]) -> str:
        return " & ".join(texts) + r" \\"

    lines = [
        rf"\begin{{tabular}}{{{''.join(map(_side, columns))}}}",
        r"\toprule",
        row(map(_heading, columns)),
        r"\midrule",
        *(row(map(latex_text, texts)) for texts in cells),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines)


def _side(column: Column) -> str:
    return "l" if column.is_text else "r"


def _heading(column: Column) -> str:
    """On two lines, so that it does not widen its column."""
    lines = r"\\".join(map(latex_text, column.heading.rsplit(" ", 1)))
    return rf"\shortstack[{_side(column)}]{{{lines}}}"


def _stand_ins(text: str) -> list[str]:
    """pdfLaTeX stops at a character that it does not know; these make it print the code point."""
    return [
        rf"\expandafter\providecommand\csname u8:\detokenize{{{character}}}\endcsname"
        f"{{{{[U+{ord(character):04X}]}}}}"
        for character in sorted(set(text))
        if not character.isascii()
    ]
