"""The keys of a chart that change only how it is drawn."""

import math
import re
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from tasks.errors import suggest
from tasks.spec.toml_table import TomlTable

# Each runs from light to dark, so its order survives colour blindness and a grey print.
PALETTES = {
    "ember": ("#fbdf9d", "#f9a65c", "#e8604c", "#b12f6e", "#651a7b", "#1a0f3d"),
    "ocean": ("#d9efc2", "#8fd0ba", "#41aec4", "#227bb6", "#24449b", "#0b1d58"),
    "viridis": ("#fde725", "#7ad151", "#22a884", "#2a788e", "#414487", "#440154"),
    "cividis": ("#fee838", "#c8b866", "#958f78", "#666970", "#35456c", "#00224e"),
    "blues": ("#d3e4f5", "#9ecae1", "#5ba3d0", "#2b7bba", "#0f559f", "#08306b"),
    "greys": ("#dedede", "#b5b5b5", "#8a8a8a", "#606060", "#383838", "#0d0d0d"),
}


class Look(TomlTable):
    title: str | None = Field(None, max_length=300)
    caption: str | None = Field(None, max_length=2000)
    value_title: str | None = Field(None, max_length=100)
    unit: str | None = Field(None, max_length=30)  # of the value
    scale: Literal["linear", "log"] | None = None
    palette: str | tuple[str, ...] | None = None
    stack: bool | None = None
    horizontal: bool | None = None
    map: bool | None = None  # x and y are longitude and latitude; by default their names decide
    limits: tuple[float, float] | None = None  # of the value's axis or colours

    @field_validator("palette", mode="before")
    @classmethod
    def _known_colours(cls, given: Any) -> Any:
        if isinstance(given, list | tuple) and 1 <= len(given) <= 32:
            if all(re.fullmatch(r"#[0-9a-fA-F]{6}", str(colour)) for colour in given):
                return given
        elif given is None or str(given) in PALETTES:
            return given
        remedy = suggest(str(given), PALETTES)
        raise ValueError(f'name a palette, or list up to 32 colours like "#1f6fb2". {remedy}')

    @model_validator(mode="after")
    def _drawable(self) -> Self:
        if self.limits and not -math.inf < self.limits[0] < self.limits[1] < math.inf:
            raise ValueError("limits are two finite numbers, the lower one first.")
        if self.limits and self.scale == "log" and self.limits[0] <= 0:
            raise ValueError("a log scale needs limits above zero. Raise the lower one.")
        return self
