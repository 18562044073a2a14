"""From a formula's syntax to a `Formula`. Whatever is not named here is refused.

A column is read as whatever its place needs. In `hour(left) >= 7 and ward == "B"`, `left` is read
as times and `ward` as labels:

    and( test >= 7( hour( column left ) ), test == "B"( column ward ) )
"""

import ast
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

from tasks.errors import suggest
from tasks.formula.expression import COLUMN, CONSTANT, TEST, WITHOUT, Formula, Type
from tasks.formula.operations import FUNCTIONS, NAMES, OPERATIONS
from tasks.formula.syntax import FormulaError, Syntax
from tasks.spec.conditions import ColumnKind, Scalar, parse_condition
from tasks.spec.spelling import label_key, label_text

MAX_STEPS, MAX_DEPTH = 300, 50  # with the formulas that it names written out

_SIGNS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//"},
    **{ast.Mod: "%", ast.Pow: "**", ast.And: "and", ast.Or: "or", ast.In: "in"},
    **{ast.NotIn: "not in", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<="},
    **{ast.Gt: ">", ast.GtE: ">="},
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_INSTEAD: dict[type, str] = {ast.BitXor: "**", ast.BitAnd: "and", ast.BitOr: "or"}
_WORDS = {"number": "a number", "label": "a label", "time": "a time", "truth": "a condition"}


class Definitions:
    """A spec's formulas, or a site's. In a site's, a formula's own name is the stored column."""

    def __init__(
        self,
        texts: Mapping[str, str],
        missing: Mapping[str, tuple[Scalar, ...]],
        *,
        of_site: bool = False,
    ) -> None:
        self.texts, self.missing, self.of_site = texts, missing, of_site

    def formula(self, name: str, kind: ColumnKind) -> Formula:
        """For a use that reads it as `kind`. Anything can be read as labels."""
        formula = _Checker(self).named(name, kind)
        if kind != "label" and (formula.type, kind) not in ((kind, kind), ("truth", "number")):
            use = "as labels" if formula.type == "label" else "with `bins` or `width` on an axis"
            use = "with a `unit` on an axis" if formula.type == "time" else use
            raise FormulaError(
                f"it gives {_WORDS[formula.type]}, not {_WORDS[kind]}. Use it {use}."
            )
        return formula

    def check(self) -> None:
        for name in self.texts:
            try:
                self.formula(name, "label")
            except FormulaError as error:
                raise FormulaError(f"the formula of {name!r}: {error}") from None


class _Checker:
    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions
        self._within: dict[str, Syntax] = {}  # the formulas being written out, outermost first
        self._steps = self._depth = 0

    def named(self, name: str, wanted: Type) -> Formula:
        texts, missing = self._definitions.texts, self._definitions.missing.get(name, ())
        is_own = self._definitions.of_site and [name] == list(self._within)[-1:]
        if name not in texts or is_own:
            if wanted == "truth":
                raise FormulaError(f"{name!r} is no condition. Compare it, as in {name} == True.")
            return Formula(COLUMN, wanted, column=name, missing=missing)
        if name in self._within:
            circle = " uses ".join(map(repr, [*self._within, name]))
            raise FormulaError(f"{circle}. Give the formula a name that no column of it has.")
        self._within[name] = Syntax(texts[name])
        formula = self._node(self._syntax.root, wanted)
        del self._within[name]
        if not any(formula.readings()):
            raise FormulaError("it reads no column. Write a column's name without quotes.")
        return Formula(WITHOUT, formula.type, (formula,), missing=missing) if missing else formula

    @property
    def _syntax(self) -> Syntax:
        return next(reversed(self._within.values()))

    def _typed(self, node: ast.expr, wanted: Type) -> Formula:
        return self._as(wanted, self._node(node, wanted), node)

    def _as(self, wanted: Type, formula: Formula, node: ast.expr) -> Formula:
        if (formula.type, wanted) == ("truth", "number"):
            return _applied("one or zero", formula)
        if formula.type != wanted:
            raise FormulaError(
                f"{self._syntax.written(node)} is {_WORDS[formula.type]}, where "
                f"{_WORDS[wanted]} is needed. Change it, or what is done with it."
            )
        return formula

    def _node(self, node: ast.expr, wanted: Type) -> Formula:
        """`wanted` decides only for what has no type of its own."""
        self._steps, self._depth = self._steps + 1, self._depth + 1
        if self._steps > MAX_STEPS or self._depth > MAX_DEPTH:
            raise FormulaError(
                f"with the formulas that it uses, it has over {MAX_STEPS} parts, or is over "
                f"{MAX_DEPTH} deep. Shorten it."
            )
        formula = self._allowed(node, wanted)
        self._depth -= 1
        return formula

    def _allowed(self, node: ast.expr, wanted: Type) -> Formula:
        match node:
            case ast.Name():
                return self.named(self._syntax.name(node), wanted)
            case _ if isinstance(number := self._fixed(node), float):
                return _constant(number)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._typed(operand, "number")
            case ast.UnaryOp(ast.USub() | ast.Not() as sign, operand):
                return self._apply("not" if isinstance(sign, ast.Not) else "negative", [operand])
            case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
                return self._apply(_SIGNS[type(sign)], [left, right])
            case ast.BoolOp(word, operands):
                return _joined(_SIGNS[type(word)], [self._typed(e, "truth") for e in operands])
            case ast.Compare(left, signs, others) if all(type(each) in _SIGNS for each in signs):
                steps = zip(signs, pairwise([left, *others]), strict=True)
                return _joined("and", [self._compare(_SIGNS[type(s)], *two) for s, two in steps])
            case ast.Call(ast.Name(name), operands, []):
                return self._call(name, operands, wanted)
        remedy = "A formula has columns, numbers, arithmetic, comparisons, and, or, not, and calls."
        if isinstance(node, ast.BinOp) and type(node.op) in _INSTEAD:
            remedy = f"Write {_INSTEAD[type(node.op)]} for its operator."
        elif isinstance(node, ast.Constant | ast.Attribute):
            remedy = "If that is a column, put its name in backticks."
        raise FormulaError(f"{self._syntax.written(node)} is not allowed there. {remedy}")

    def _apply(self, name: str, operands: list[ast.expr]) -> Formula:
        takes = OPERATIONS[name].takes
        if len(operands) != len(takes):
            needed = "lon, lat, lon, lat" if name == "distance" else ", ".join(takes)
            raise FormulaError(f"{name} has the wrong number of values. Write {name}({needed}).")
        return _applied(name, *map(self._typed, operands, takes))

    def _call(self, name: str, operands: list[ast.expr], wanted: Type) -> Formula:
        if name not in FUNCTIONS:
            raise FormulaError(f"unknown function {name!r}. {suggest(name, FUNCTIONS)}")
        if name == "round" and len(operands) == 2:
            decimals = self._fixed(operands[1])
            if not isinstance(decimals, float) or decimals not in range(-15, 16):
                raise FormulaError("round takes -15 to 15 decimals, as in round(weight, 1).")
            unit, (up, down) = _constant(10 ** abs(decimals)), "*/" if decimals > 0 else "/*"
            scaled = _applied(up, self._typed(operands[0], "number"), unit)
            return _applied(down, _applied("round", scaled), unit)
        formula = self._apply(name, operands)
        is_named = (name, wanted) == ("month", "label")
        return _applied("month name", *formula.operands) if is_named else formula

    def _compare(self, sign: str, left: ast.expr, right: ast.expr) -> Formula:
        if (fixed := self._fixed(right)) is not None:
            return self._test(left, sign, fixed)
        if "in" in sign:
            raise FormulaError(f'"{sign}" takes a list of fixed values, as in ["a", "b"].')
        if (fixed := self._fixed(left)) is not None:
            return self._test(right, _MIRRORED.get(sign, sign), fixed)
        # A stored column is read as the other side is. Two of them may hold anything, if they
        # are only to be equal.
        sides = [self._node(side, "number") for side in (left, right)]
        usual: Type = "label" if sign in ("==", "!=") else "number"
        common = next((side.type for side in sides if side.operation != COLUMN), usual)
        common = "number" if common == "truth" else common
        sides = [
            replace(side, type=common) if side.operation == COLUMN else self._as(common, side, node)
            for side, node in zip(sides, (left, right), strict=True)
        ]
        if common != "label":
            return _applied(sign, *sides)
        if sign not in ("==", "!="):
            raise FormulaError(f"labels have no order for {sign}. Use ==, != or in.")
        same = _applied("same label", *sides)
        return same if sign == "==" else _applied("not", same)

    def _test(self, node: ast.expr, sign: str, fixed: object) -> Formula:
        """A comparison with fixed values means what it does in `where`."""
        try:
            condition = parse_condition(["", sign, fixed])
        except ValueError as error:
            raise FormulaError(str(error)) from None
        is_label = condition.kind == "label"
        tested = self._node(node, "label") if is_label else self._typed(node, condition.kind)
        if names := NAMES.get(tested.operation):
            for label in map(label_text, condition.operands):
                if label_key(label) not in map(label_key, names):
                    raise FormulaError(f"it never gives {label!r}. {suggest(label[:3], names)}")
        return Formula(TEST, "truth", (tested,), condition=condition)

    def _fixed(self, node: ast.expr) -> Scalar | list[Scalar] | None:
        match node:
            case ast.Constant(bool() | str() as value):
                return value
            case ast.Constant(int() | float() as number):
                if not abs(number) < 1e308:
                    raise FormulaError("a number in it is too large. Keep under 1e308.")
                return float(number)
            case ast.Name("true" | "false" as word):  # as TOML spells them
                return word == "true"
            case ast.UnaryOp(ast.USub(), ast.Constant() as operand):
                size = self._fixed(operand)
                return -size if isinstance(size, float) else None
            case ast.List(items) | ast.Tuple(items):
                values = [each for each in map(self._fixed, items) if isinstance(each, Scalar)]
                return values if len(values) == len(items) else None
        return None


def _constant(number: float) -> Formula:
    return Formula(CONSTANT, "number", number=number)


def _applied(name: str, *operands: Formula) -> Formula:
    return Formula(name, OPERATIONS[name].gives, operands)


def _joined(word: str, conditions: list[Formula]) -> Formula:
    """In halves, so that a long list of them is no deep tree."""
    if len(conditions) == 1:
        return conditions[0]
    half = len(conditions) // 2
    return _applied(word, _joined(word, conditions[:half]), _joined(word, conditions[half:]))
