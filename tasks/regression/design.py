"""A site's complete rows as arrays, and its terms as the columns of a design matrix.

arm       age   sex        arm: drug   age   sex
placebo   61    1          0           61    1       labels get a column for each level but the
drug      47    2          1           47    2       reference; two numbers stay as they are
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tasks.analyses.evidence import Outset
from tasks.arrays import Bools, Floats, Ints
from tasks.binning import SiteRows
from tasks.binning.columns import axis_column, value_column
from tasks.binning.entries import Entries, person_sql
from tasks.binning.fingerprints import Fingerprints, fingerprint
from tasks.errors import DataError
from tasks.grid.axis import Axis
from tasks.grid.cell_grid import Grid
from tasks.reading import Column
from tasks.regression.model_spec import ModelSpec
from tasks.regression.real_sums import LARGEST
from tasks.spec import Spec
from tasks.spec.variable import Variable


def column_of(spec: Spec, model: ModelSpec, variable: Variable) -> Column:
    if not variable.is_number:
        return axis_column(spec, model.part(x=variable.axis()), "x")
    column = value_column(spec, model.part(value=variable.value("mean")))
    assert column
    return column


def fingerprint_of(rows: SiteRows, model: ModelSpec) -> Fingerprints:
    """Of its complete rows, as one cell."""
    columns = [column_of(rows.spec, model, each) for each in model.variables]
    content = {each.name: rows.name(each) for each in columns} | {"": rows.meets(model.event_test)}
    return fingerprint(rows, model.part(model.complete), Grid({}), (), content)


@dataclass(frozen=True)
class Factor:
    """A variable of labels."""

    axis: Axis
    place: str  # the SQL that `axis.positions` reads
    levels: Ints  # by row; negative for a label that discovery did not spell out

    @property
    def codes(self) -> Floats | None:
        """Its levels as numbers, if they are two numbers."""
        try:
            return np.array(self.axis.names, float) if len(self.axis) == 2 else None
        except ValueError:
            return None


@dataclass(frozen=True)
class CompleteRows:
    """Arrays have an entry for each row, and variables go by their columns' names."""

    numbers: dict[str, Floats]
    factors: dict[str, Factor]
    events: Bools
    entries: Entries

    @classmethod
    def read(cls, outset: Outset, model: ModelSpec) -> Self:
        rows, variables = outset.rows, model.variables
        axes = {
            each.column: outset.tables[f"rows by {each.column}"].grid.axes["x"]
            for each in variables
            if not each.is_number
        }
        names = {each.column: rows.name(column_of(rows.spec, model, each)) for each in variables}
        selected = [
            f"{axes[column].place(name) if column in axes else name} AS v{at}"
            for at, (column, name) in enumerate(names.items())
        ]
        selected += [f"{rows.meets(model.event_test)} AS event", "1 AS count"]
        if person := person_sql(rows):
            selected.append(f"if({person} NOTNULL, hash({person}), 0) AS person")
        where = rows.meets((*model.where, *model.complete))
        where += "".join(f" AND {name} NOTNULL" for name in names.values())
        answer = rows.query(f"SELECT {', '.join(selected)} FROM rows WHERE {where}")
        numbers, factors = {}, {}
        for at, column in enumerate(names):
            if column in axes:
                levels = axes[column].positions(answer[f"v{at}"])
                factors[column] = Factor(axes[column], axes[column].place(names[column]), levels)
                continue
            numbers[column] = np.asarray(answer[f"v{at}"], float)
            if not (np.abs(numbers[column]) < LARGEST).all():
                raise DataError(
                    f"{outset.name}: {column!r} has a value past {LARGEST:g}. List it under "
                    "`missing`, or divide the column in a formula."
                )
        return cls(numbers, factors, np.asarray(answer["event"], bool), Entries.read(answer))

    def __len__(self) -> int:
        return len(self.events)

    @property
    def person(self) -> Ints:
        """Numbered from 0. Rows that name no one count as one person's."""
        if self.entries.person is None:
            return np.arange(len(self))
        return np.unique_inverse(self.entries.person).inverse_indices

    def as_numbers(self, column: str) -> Floats:
        if column in self.numbers:
            return self.numbers[column]
        factor = self.factors[column]
        codes = np.arange(2.0) if factor.codes is None else factor.codes
        return codes[np.maximum(factor.levels, 0)]  # a rare level is refused before these count
