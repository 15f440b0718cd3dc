"""Tables in LaTeX, in which names stay text, and a document that shows them with the figures.

They need the packages booktabs and graphicx, and compile with any font encoding.
"""

import re
import unicodedata
from collections.abc import Sequence

from kilnsim.report.content import Chart
from kilnsim.results.table import Table
from kilnsim.results.text import printable
from kilnsim.results.wording import text_rows

_SYMBOLS = {
    **{letter: "\\" + letter for letter in "_%#&{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*"},  # after \\, these would be its arguments
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}",
    "<": r"\textless{}", ">": r"\textgreater{}", '"': r"\texttt{\char34}", "`": r"\`{}",
    # LaTeX's own text symbols for these would bring a Type 3 font into a plain document.
    "$": r"{\upshape\char36}", "µ": r"$\mu$", "\N{GREEK SMALL LETTER MU}": r"$\mu$", "°": r"$^\circ$",
    "±": r"$\pm$", "\N{MULTIPLICATION SIGN}": r"$\times$", "…": r"\dots{}", "\N{EN DASH}": "--", "\N{EM DASH}": "---",
    "ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "ø": r"\o{}", "Ø": r"\O{}", "œ": r"\oe{}", "ł": r"\l{}", "Ł": r"\L{}",
}  # fmt: skip
_MARKS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ACCENTS = dict(zip(_MARKS, "`'^~=u.\"rHvc", strict=True))
_LIGATURE = re.compile(r"([-',])(?=\1)")
_LETTER_INCHES, _GAP_INCHES = 0.054, 0.11  # in \footnotesize, and between two columns
_MOST_SHRINKING = 0.85
_FIGURES_IN_FLIGHT = 12


def escaped(text: str) -> str:
    """A letter that pdfLaTeX cannot set is shown by its number, as <U+5FAE>."""
    pieces = _LIGATURE.sub("\\1\0", unicodedata.normalize("NFC", printable(text))).split("\0")
    return "{}".join("".join(map(_letter, piece)) for piece in pieces)


def _letter(letter: str) -> str:
    if letter in _SYMBOLS or letter.isascii():
        return _SYMBOLS.get(letter, letter)
    parts = unicodedata.normalize("NFD", letter)
    if parts[0].isascii() and parts[0].isalpha() and parts[1:] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return escaped(f"<U+{ord(letter):04X}>")


def tables(shown: Sequence[Table], name: str, column_inches: float) -> str:
    labels = [f"tab:{name}" + f"-{number}" * (len(shown) > 1) for number in range(1, len(shown) + 1)]
    return "\n".join(_table(table, label, column_inches) for table, label in zip(shown, labels, strict=True))


def _table(table: Table, label: str, column_inches: float) -> str:
    """One that is much wider than a column takes both. None sticks out: it shrinks."""
    texts = text_rows(table)
    count = len(table.header)
    is_prose = table.text_columns == count == 2
    inches = sum(max(map(len, column)) * _LETTER_INCHES + _GAP_INCHES for column in zip(*texts, strict=True))
    kind = "table" if is_prose or inches * _MOST_SHRINKING <= column_inches else "table*"
    if is_prose:
        columns = r"p{0.38\linewidth}p{\dimexpr0.62\linewidth-2\tabcolsep\relax}"
        lines = [
            " & ".join(rf"\raggedright {escaped(cell)}" for cell in row) + r" \tabularnewline"
            for row in texts
        ]
    else:
        columns = "l" * table.text_columns + "r" * (count - table.text_columns)
        lines = [" & ".join(map(escaped, row)) + r" \\" for row in texts]
    header, *rows = lines
    if 0 < table.closing_rows < len(rows):
        rows.insert(-table.closing_rows, r"\midrule")
    return "\n".join(
        [
            rf"\begin{{{kind}}}[tbp]",
            rf"\caption{{{escaped(' '.join([table.caption, *table.notes]))}}}",
            rf"\label{{{label}}}",
            r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}}",
            rf"\end{{{kind}}}",
            "",
        ]
    )


def document(caveats: Sequence[str], table_files: Sequence[str], charts: Sequence[Chart]) -> str:
    lines = [
        r"\documentclass[twocolumn]{article}",
        r"\usepackage[textwidth=7in,columnsep=0.33in,textheight=9in]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\extrafloats{200}",
        r"\begin{document}",
        r"\section*{Evaluation}\suppressfloats[t]",
        *(escaped(caveat) + "\n" for caveat in caveats),
        *(rf"\input{{{name}}}" for name in table_files),
    ]
    for place, chart in enumerate(charts):
        kind = "figure" if chart.figure.get_figwidth() < 3.6 else "figure*"
        lines += [
            *[r"\clearpage"] * (place % _FIGURES_IN_FLIGHT == 0),
            rf"\begin{{{kind}}}[tbp]",
            rf"\centering\includegraphics{{{chart.name}}}",
            rf"\caption{{{escaped(chart.caption)}}}",
            rf"\label{{fig:{chart.name}}}",
            rf"\end{{{kind}}}",
        ]
    return "\n".join([*lines, r"\end{document}", ""])
