"""The early exit for large trees, which no small bound fits: the whole tree at one threshold.

There a test is one bit, min is `and` and max is `or`, so each step serves eight vectors.
"""

from fastgen.codegen.formula import Formula

_LOGIC = {"min": "and", "max": "or", "zero": "zero"}


def sieve(formula: Formula, root: int) -> int:
    """Add a margin's logic, in which `pixel x y side` is a test: 0 for brighter and 1 for darker.

    The margin must have no similar tests, and its centre must not have been lifted.
    """
    centre = formula.add("pixel", 0, 0)
    bits: dict[int, int] = {}
    for number in formula.needed(root):
        op, operands = formula.terms[number]
        if op == "subs":
            side = int(operands[0] == centre)
            bits[number] = formula.add("pixel", *formula.terms[operands[side]].operands, side)
        elif op != "pixel":
            bits[number] = formula.add(_LOGIC[op], *(bits[operand] for operand in operands))
    return bits[root]
