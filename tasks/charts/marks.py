"""Shades and names the stretches of an axis that are unlike the rest, such as an open end."""

from tasks.charts.arrange import suffix
from tasks.charts.text import literal
from tasks.charts.theme import INK, MUTED, Layout, faded


def with_marks(layout: Layout, panels: int) -> Layout:
    """Turns the "marks" that a ruler left on each axis into shapes."""
    shapes = list(layout.get("shapes", []))
    for letter, other in ("xy", "yx"):
        if "marks" in (axis := layout.get(f"{letter}axis", {})):
            shapes += [
                _band(letter, other, suffix(panel), *mark)
                for panel in range(panels)
                for mark in axis["marks"]
            ]
            plain = {key: value for key, value in axis.items() if key != "marks"}
            layout = layout | {f"{letter}axis": plain, "shapes": shapes}
    return layout


def _band(letter: str, other: str, panel: str, start: object, end: object, text: str) -> Layout:
    upright = {"textangle": -90, "textposition": "middle center"}
    return {
        "type": "rect",
        f"{letter}ref": letter + panel,
        f"{letter}0": start,
        f"{letter}1": end,
        f"{other}ref": f"{other}{panel} domain",
        f"{other}0": 0,
        f"{other}1": 1,
        "fillcolor": faded(MUTED, 0.14),
        "line": {"width": 0},
        "label": {"text": literal(text), "font": {"size": 11, "color": INK, "shadow": "auto"}}
        | (upright if letter == "x" else {"textposition": "middle right"}),
    }
