"""What a spec with differential privacy may ask for, and the noise that it gets."""

import math

from tasks.axes import Grid
from tasks.errors import SpecError
from tasks.spec import Spec

MAX_CELLS = 2**22


def check_private(spec: Spec) -> None:
    for name, chart in spec.charts.items():
        if spec.privacy and chart.value.column and not chart.value.bounds:
            raise SpecError(f"{name}: a sum or a mean under [privacy] needs bounds. Add them.")


def check_private_grid(name: str, grid: Grid) -> None:
    if grid.size > MAX_CELLS:
        raise SpecError(f"{name} has over {MAX_CELLS:,} cells to noise. Use coarser bins.")


def describe(spec: Spec, sites: int, coalition: int) -> list[str]:
    assert spec.privacy
    noise = math.sqrt(2 * sites / (sites - coalition)) * len(spec.charts) / spec.privacy.epsilon
    return [f"{name}: noise of about {noise * spec.privacy.max_rows:.2g}" for name in spec.charts]
