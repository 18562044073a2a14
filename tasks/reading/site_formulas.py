"""Agreed columns that a site computes by formulas of its own, and the stored ones behind them."""

from collections.abc import Iterable
from dataclasses import replace

from tasks.errors import DataError
from tasks.formula.expression import Formula
from tasks.formula.syntax import FormulaError
from tasks.reading.source import Column, ReadOptions, setting


def site_formula(column: Column, options: ReadOptions) -> Formula | None:
    if column.name not in options.formulas:
        return None
    try:
        return options.definitions.formula(column.name, column.kind)
    except FormulaError as error:
        where = setting(f"formulas.{column.name}", options.formulas[column.name])
        raise DataError(f"{where}: {error}") from None


def stored_columns(columns: Iterable[Column], options: ReadOptions) -> list[Column]:
    """What has to be read for these: a spec's formulas first give agreed columns."""
    stored: list[Column] = []
    for agreed in (each for column in columns for each in column.sources):
        stored += replace(agreed, formula=site_formula(agreed, options)).sources
    return list(dict.fromkeys(stored))
