"""A checked formula. Other formulas that it names are written out in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from tasks.spec.conditions import ColumnKind, Condition, Scalar

Type = ColumnKind | Literal["truth"]

# Besides the names in `OPERATIONS`:
COLUMN, CONSTANT = "column", "constant"
TEST = "test"  # its operand meets `condition`
WITHOUT = "without"  # its operand, unless that is among `missing`


@dataclass(frozen=True)
class Formula:
    operation: str
    type: Type
    operands: tuple["Formula", ...] = ()
    column: str = ""
    number: float = 0.0
    condition: Condition | None = None
    missing: tuple[Scalar, ...] = ()

    @cached_property
    def identity(self) -> str:
        """Equal for formulas that differ only in names, spaces, brackets or the order of a + b."""
        own: object = self.missing or ""
        if self.operation == COLUMN:
            return f"{self.column!r}{own}"
        if self.operation == CONSTANT:
            return repr(self.number)
        if self.condition:
            own = self.condition.operator, sorted(map(repr, self.condition.operands))
        operands = [each.identity for each in self.operands]
        if self.operation in ("+", "*", "and", "or", "==", "!="):
            operands.sort()
        return f"{self.operation}{own}({', '.join(operands)})"

    def nodes(self) -> Iterator["Formula"]:
        yield self
        for operand in self.operands:
            yield from operand.nodes()

    def readings(self, by: "Formula | None" = None) -> Iterator[tuple["Formula", "Formula | None"]]:
        """Each column in it, with the node whose operand that is."""
        if self.operation == COLUMN:
            yield self, by
        for operand in self.operands:
            yield from operand.readings(self)

    @property
    def has_condition(self) -> bool:
        return any(node.type == "truth" for node in self.nodes())
