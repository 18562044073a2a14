"""What is refused before a row is read. A run waits for it, so it imports only what it needs."""

from tasks.binning.columns import check_formulas, names_people
from tasks.errors import LimitError, SpecError
from tasks.grid.cell_grid import Grid
from tasks.grid.layout import is_declared, lay_out
from tasks.publish.contrasts import check_reference
from tasks.regressors import regressor_of
from tasks.spec import Spec


def check_spec(spec: Spec) -> None:
    """Refuse now whatever can be refused without reading a row."""
    check_formulas(spec)
    if spec.privacy:
        from tasks.privacy import check_private

        check_private(spec)
    if spec.linked:
        from tasks.linked import check_linked

        check_linked(spec)
    for name, chart in spec.for_policy().charts.items():
        if spec.person and names_people(spec, chart, spec.person):
            raise SpecError(
                f"{name}: {spec.person!r} names people, so it cannot be an axis or a value: an "
                "identifier never leaves its site. Use another column."
            )
    for name, chart in spec.charts.items():
        if chart.statistic.counts_people and not spec.person:
            raise SpecError(f'{name}: say whom to count. Add person = "COLUMN" above the charts.')
        if chart.task.parts_of_whole and not set(chart.groups or ()) <= set(chart.panels):
            raise SpecError(
                f"{name}: a {chart.type} draws parts of one whole, so its parts cannot each be "
                '100%. Normalize by "facet" or "frame", or not at all.'
            )
        if is_declared(chart):
            try:
                check_grid(spec, name, lay_out(spec, name))
            except LimitError as error:
                raise SpecError(str(error)) from None


def check_grid(spec: Spec, name: str, grid: Grid) -> None:
    chart = spec.charts[name]
    regressor_of(chart, grid).check(grid, chart)
    check_reference(name, chart, grid)
    if spec.privacy:
        from tasks.privacy import check_private_grid

        check_private_grid(name, grid)
