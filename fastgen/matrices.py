"""Text that holds only numbers, such as a homography, a calibration or a list of poses."""

import re
from itertools import filterfalse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fastgen.files import read_text

_COMMENT = re.compile(r"[#%].*")
# As in `H = np.array([`.
_NAME = re.compile(r"(?m)^[ \t]*+(?:\w++[ \t]*+=[ \t]*+(?:np\.)?)?(?:array\(|(?=\[))")
# Lines above the numbers that start with a word, or hold none.
_TITLE = re.compile(r"(?:(?:[^\w\n]*+(?:(?!nan|inf)[^\W\d].*+)?)\n)*+", re.IGNORECASE)
_QUOTED_DECIMAL = re.compile(r'"([-+]?\d++),(\d[^",]*+)"')
# Signs that commas are not decimal marks: a point, one beside no digit, or two in a word.
_SEPARATING_COMMA = re.compile(r"\.|,(?!\d)|(?<!\d),|,[^\s;,]*+,")
_NUMBER = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?", re.ASCII)
_PUNCTUATION = str.maketrans("\N{MINUS SIGN}[]()\"';,", "-        ")


def read_matrix(path: Path) -> NDArray[np.float64]:
    """Read rows of finite numbers, with any brackets and separators, and perhaps decimal commas."""
    text = _NAME.sub("", _COMMENT.sub("", read_text(path))) + "\n"
    title = _TITLE.match(text)
    assert title
    text = _QUOTED_DECIMAL.sub(r"\1.\2", text[title.end() :])
    if not _SEPARATING_COMMA.search(text):
        text = text.replace(",", ".")
    if bracketed := re.search(r"\([\d.]++\)", text):
        raise ValueError(f"{path}: write {bracketed[0]} without brackets, and with its sign")
    rows: list[list[str]] = []
    for number, line in enumerate(
        text.translate(_PUNCTUATION).split("\n"), title[0].count("\n") + 1
    ):
        if row := line.split():
            if word := next(filterfalse(_NUMBER.fullmatch, row), None):
                raise ValueError(f"{path}, line {number}: {word[:40]!r} is not a number")
            if rows and len(row) != len(rows[0]):
                raise ValueError(f"{path}, line {number}: {len(row)} numbers, not {len(rows[0])}")
            rows.append(row)
    matrix = np.array(rows, float, ndmin=2)
    if not np.isfinite(matrix).all():
        raise ValueError(f"{path} holds a number that is too large")
    return matrix
