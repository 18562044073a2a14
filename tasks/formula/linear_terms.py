"""What a formula adds up, apart from fixed factors and conditions.

Sums of two formulas can cancel only if they have such a term in common:

    2 * weight * (age < 44) + 1     weight
    after - before                  after, before
    weight / height ** 2            itself
"""

from tasks.formula.expression import COLUMN, WITHOUT, Formula

_NEARLY_LINEAR = ("+", "-", "negative", "abs", "round", "floor", WITHOUT)


def linear_terms(formula: Formula) -> frozenset[str]:
    """A stored column goes by its name, and any other term by its identity."""
    if formula.operation == COLUMN:
        return frozenset([formula.column])
    terms = (
        [] if formula.type == "truth" else list(filter(None, map(linear_terms, formula.operands)))
    )
    is_scaled = formula.operation in ("*", "/", "//") and len(terms) == 1
    if not terms or is_scaled or formula.operation in _NEARLY_LINEAR:
        return frozenset().union(*terms)
    return frozenset([f"={formula.identity}"])
