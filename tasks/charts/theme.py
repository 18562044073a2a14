"""Colours and type, shared by every chart."""

from typing import Any

import numpy as np

from tasks.arrays import Floats

Trace = dict[str, Any]
Layout = dict[str, Any]

INK = "#1d2430"
MUTED = "#5c6675"
RULE = "#c5cad3"
GRID = "#e9ebef"
GROUND = "#f6f7f9"  # behind a grid, where no cell is shown
HALO = ", ".join(f"{x}px {y}px 1px #fff" for x in (-1, 0, 1) for y in (-1, 0, 1))  # around text
FONT = (
    'system-ui, -apple-system, "Segoe UI", Roboto, "Noto Sans", "PingFang SC", '
    '"Microsoft YaHei", "Noto Sans CJK SC", sans-serif'
)

# Okabe and Ito's colour-blind-safe set without its yellow, then four of Paul Tol's.
DISTINCT = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#332288", "#999933", "#882255", "#44aa99"),
)
OTHERS = "#a9afb9"
WITHHELD = "#dde0e5"
HATCHED, GREY = "▨", "Grey:"  # in a key, for what is not shown. A page draws them.
DIVERGING = ("#8c3a04", "#e08214", "#fdd3a0", "#e6e6e6", "#b5d4e9", "#4393c3", "#0b3f78")

AXIS: Layout = {
    "automargin": True,
    "gridcolor": GRID,
    "linecolor": RULE,
    "tickcolor": RULE,
    "showline": False,
    "ticks": "",
    "zeroline": False,
    "zerolinecolor": RULE,
    "ticklabelstandoff": 4,
    "tickfont": {"size": 12, "color": MUTED},
    "title": {"font": {"size": 12, "color": MUTED}, "standoff": 10},
}

BASE: Layout = {
    "template": {},
    "font": {"family": FONT, "size": 13, "color": INK},
    "paper_bgcolor": "#ffffff",
    "plot_bgcolor": "#ffffff",
    "margin": {"l": 8, "r": 12, "t": 12, "b": 8},
    "hovermode": "closest",
    "hoverlabel": {
        "bgcolor": "#ffffff",
        "bordercolor": RULE,
        "align": "left",
        "font": {"family": FONT, "size": 13, "color": INK},
    },
    "legend": {
        "orientation": "h",
        "traceorder": "normal",
        "maxheight": 900,
        "x": 0,
        "y": 1,
        "yanchor": "bottom",
        "font": {"size": 12},
        "title": {"font": {"size": 12, "color": MUTED}},
    },
}


def ramp(stops: tuple[str, ...], at: Floats) -> list[str]:
    """The colours at these fractions of a palette."""
    channels = np.array([list(bytes.fromhex(stop[1:])) for stop in stops]).T
    mixed = [np.interp(at, np.linspace(0, 1, len(stops)), channel) for channel in channels]
    return ["#" + bytes(map(round, colour)).hex() for colour in zip(*mixed, strict=True)]


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def hatching(withheld: list[bool]) -> dict[str, Any]:
    """Stripes on the marks that stand for what is withheld."""
    shapes = ["/" * each for each in withheld]
    return {"shape": shapes, "fillmode": "overlay", "fgcolor": MUTED, "size": 7, "solidity": 0.12}


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Nested dictionaries combined, with neither altered."""
    return base | {
        key: merged(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in changes.items()
    }


def tinted(colour: str, white: float) -> str:
    """An opaque mix with white, for dark text to stand on."""
    return "#" + bytes(round(c + (255 - c) * white) for c in bytes.fromhex(colour[1:])).hex()
