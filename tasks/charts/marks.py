"""Shades and names the stretches of an axis that are unlike the rest, such as an open end."""

from tasks.charts.arrange import suffix
from tasks.charts.text import literal
from tasks.charts.theme import INK, MUTED, Layout, faded, merged


def with_marks(layout: Layout, panels: int) -> Layout:
    """Turns the "marks" and the level of "no change" that were left on each axis into shapes."""
    shapes = list(layout.get("shapes", []))
    for letter, other in ("xy", "yx"):
        if "marks" in (axis := layout.get(f"{letter}axis", {})):
            shapes += [
                _band(letter, other, suffix(panel), start, end)
                | {"label": _label(letter, text, is_last)}
                for panel in range(panels)
                for start, end, text, is_last in axis["marks"]
            ]
            plain = {key: value for key, value in axis.items() if key != "marks"}
            layout = layout | {f"{letter}axis": plain, "shapes": shapes}
        if "no change" in axis:
            level, line = axis["no change"], {"type": "line", "line": {"color": INK, "width": 1}}
            shapes += [
                _band(letter, other, suffix(at), level, level) | line for at in range(panels)
            ]
            plain = {key: value for key, value in axis.items() if key != "no change"}
            layout = layout | {f"{letter}axis": plain, "shapes": shapes}
            keys = [*layout.get("meta", {}).get("keys", []), ("│―"[letter == "y"], "No change")]
            layout = merged(layout, {"meta": {"keys": keys}})
    return layout


def _band(letter: str, other: str, panel: str, start: object, end: object) -> Layout:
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
    }


def _label(letter: str, text: str, is_last: bool) -> Layout:
    """From a narrow band it spills inwards, since plotly cuts off what leaves the panel."""
    label = {"text": literal(text), "font": {"size": 11, "color": INK, "shadow": "auto"}}
    if letter == "y":
        return label | {"textposition": f"{'top' if is_last else 'bottom'} right", "padding": 1}
    side, anchor = ("right", "bottom") if is_last else ("left", "top")
    place = {"textposition": f"middle {side}", "xanchor": "center", "yanchor": anchor}
    return label | place | {"textangle": -90, "padding": 6}
