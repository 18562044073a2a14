"""The keys of a chart that change only how it is drawn."""

from typing import Literal

from tasks.spec.base import Table


class Look(Table):
    title: str | None = None
    scale: Literal["linear", "log"] | None = None
