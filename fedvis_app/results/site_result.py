"""What `Result.compare` returns."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from tasks.errors import SpecError
from tasks.page import Basemap
from tasks.page.images import worded_figure
from tasks.page.private import against_exhibit, share_exhibit
from tasks.page.rest import Comparison


@dataclass(frozen=True, repr=False)
class SiteResult:
    """One site against the rest, as on its private page. None of it may be published."""

    _compared: Comparison
    _basemap: Basemap | None

    @property
    def table(self) -> dict[str, NDArray[Any]]:
        """The compared cells by channel, then the figures of the pool, the site and the rest."""
        return self._compared.table

    @property
    def figure(self) -> Any:
        """A plotly figure of the site's shape, means or rates beside those of the rest."""
        exhibit = against_exhibit(self._compared, self._basemap)
        return worded_figure(exhibit.figure, exhibit.words)

    @property
    def share_figure(self) -> Any:
        """A plotly figure of how much of each cell comes from the site."""
        if not self._compared.share:
            raise SpecError("a site has no share of these figures. Use `figure`, or chart a count.")
        exhibit = share_exhibit(self._compared, self._basemap)
        return worded_figure(exhibit.figure, exhibit.words)

    def __repr__(self) -> str:
        pooled = self._compared.pooled
        return f"<{self._compared.site} in {pooled.name!r}: {len(pooled.cells):,} cells compared>"
