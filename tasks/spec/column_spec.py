"""A column as the spec describes it."""

from tasks.spec.conditions import Scalar
from tasks.spec.toml_table import TomlTable


class ColumnSpec(TomlTable):
    """What holds for a column wherever a chart uses it."""

    title: str | None = None
    missing: tuple[Scalar, ...] = ()
    formula: str | None = None  # it is computed from other columns, and not read
