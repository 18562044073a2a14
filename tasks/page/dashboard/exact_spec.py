"""Pieces of TOML, which exact.js joins into the spec of a linked page's current view."""

import json
from datetime import date
from keyword import iskeyword
from typing import Any

import numpy as np

from tasks.grid.axis import Axis
from tasks.grid.cell_grid import Grid
from tasks.grid.layout import undeclared
from tasks.spec import AxisSpec, ChartSpec, Spec
from tasks.spec.spelling import label_key


def exact_preamble(spec: Spec, title: str) -> str:
    keys = spec.model_dump(exclude={"charts", "privacy", "linked"}, exclude_defaults=True)
    keys["title"] = f"{title}: exact figures"
    if spec.privacy and spec.privacy.person:
        keys["person"] = spec.privacy.person
    # A line each, so that a filter can add its formula.
    columns = [f"columns.{_lines({name: each})}" for name, each in keys.pop("columns", {}).items()]
    return "\n".join([_lines(keys), *columns])


def exact_chart(name: str, chart: ChartSpec, grid: Grid) -> dict[str, Any]:
    keys = chart.model_dump(exclude={"where"}, exclude_unset=True)
    for channel, stated in chart.axes.items():
        keys[channel] = _as_drawn(stated, grid.axes[channel], channel in undeclared(chart))
    splits = ("frame", "facet", "color")
    return {
        "table": f"[charts.{_key(name)}]\n{_lines(keys)}",
        "where": list(map(_inline, chart.where)),
        "free": [each for each in splits if each in chart.task.channels and each not in chart.axes],
    }


def exact_axis(axis: Axis, stated: AxisSpec) -> dict[str, Any]:
    """As `ExactAxis` in dashboard.d.ts."""
    column = _inline(stated.column)
    if stated.lat:
        keys = _as_drawn(stated, axis, was_found=False)
        return {"kind": "split", "axis": _inline(keys | {"per": None})}
    if stated.part:
        return _by_formula(axis, stated)
    if axis.scale:
        edges = axis.scale.edges.tolist()
        starts, ends = [(">=", edge) for edge in edges[:-1]], [("<", edge) for edge in edges[1:]]
        if stated.dates:  # which may end within a period
            starts[0], ends[-1] = (">=", stated.dates[0]), ("<=", stated.dates[1])
        elif axis.scale.type != "date":
            ends[-1] = "<=", edges[-1]
        low, high = ([_inline(test)[1:-1] for test in tests] for tests in (starts, ends))
        for at in axis.open_ends:
            (high if at else low)[at] = ""
        return {"kind": "range", "column": column, "from": low, "to": high}
    codes = (stated.labels or {}).items()
    labels = [
        [code for code, name in codes if label_key(name) == label_key(label)] or [label]
        for label in axis.keys()  # noqa: SIM118
    ]
    if stated.regions:
        spellings = np.array(axis.landmarks(), object)
        labels = [spellings[axis.positions(spellings) == at].tolist() for at in range(len(axis))]
    listed = [
        [] if at == axis.other else list(map(_inline, each)) for at, each in enumerate(labels)
    ]
    return {"kind": "labels", "column": column, "labels": listed}


def _by_formula(axis: Axis, stated: AxisSpec) -> dict[str, Any]:
    """No condition picks an hour, a weekday or a month of a time, but one on a formula does."""
    name, column = f"{stated.part} of {stated.column}", stated.column
    is_bare = column.isascii() and column.isidentifier() and not iskeyword(column)
    formula = f"{stated.part}({column if is_bare else f'`{column}`'})"
    ends = zip((">=", "<="), stated.dates or (), strict=False)
    return {
        "kind": "labels",
        "column": _inline(name),
        "labels": [[key if key.isdecimal() else _inline(key)] for key in axis.keys()],  # noqa: SIM118
        "formula": f"columns.{_key(name)}.formula = {_inline(formula)}",
        "where": [_inline([column, *end]) for end in ends],
    }


def _as_drawn(stated: AxisSpec, axis: Axis, was_found: bool) -> dict[str, Any]:
    """Bins that were found are stated, or an exact run would find others."""
    keys = stated.model_dump(exclude_defaults=True)
    if stated.regions:
        keys = {key: each for key, each in keys.items() if key != "column" or not stated.lat}
        keys["regions"] = stated.regions.file
    if not was_found or not axis.scale or axis.scale.type == "date" or stated.log:
        return keys
    edges = [edge for edge in axis.scale.edges.tolist() if abs(edge) != float("inf")]
    ends = {(0,): "low", (len(axis) - 1,): "high", (0, len(axis) - 1): "both"}
    keys = {key: value for key, value in keys.items() if key not in ("kind", "width")}
    keys |= {"range": [edges[0], edges[-1]], "bins": len(edges) - 1}
    return keys | ({"open": ends[axis.open_ends]} if axis.open_ends else {})


def _lines(keys: dict[str, Any]) -> str:
    return "\n".join(f"{_key(k)} = {_inline(v)}" for k, v in keys.items() if v is not None)


def _key(key: str) -> str:
    is_bare = key.isascii() and key.replace("-", "").replace("_", "").isalnum()
    return key if is_bare else _inline(key)


def _inline(value: Any) -> str:
    """On one line, as people write an axis. tomli-w gives every table lines of its own."""
    if isinstance(value, dict):
        keys = (f"{_key(k)} = {_inline(v)}" for k, v in value.items() if v is not None)
        return f"{{ {', '.join(keys)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
