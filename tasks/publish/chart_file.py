"""A chart as plain values, for a saved run and for a site's records."""

import json
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from tasks.grid.cell_grid import grid_from_json, grid_to_json
from tasks.publish.chart import PER_CELL, Chart, Method
from tasks.spec.analysis_spec import spec_class

_ARRAYS = dict.fromkeys(PER_CELL, "<f8") | {"cells": "<i8"}


def encode_chart(chart: Chart) -> dict[str, Any]:
    fields = vars(chart) | {"spec": chart.spec.to_text(), "grid": grid_to_json(chart.grid)}
    fields["method"] = msgspec.to_builtins(chart.method, enc_hook=lambda number: number.item())
    fields["wholes"] = list(map(encode_chart, chart.wholes))
    fields["extras"] = {name: _packed(each, "<f8") for name, each in chart.extras.items()}
    fields["figures"] = {name: float(figure) for name, figure in chart.figures.items()}
    present = [name for name in _ARRAYS if fields[name] is not None]
    return fields | {name: _packed(fields[name], _ARRAYS[name]) for name in present}


def decode_chart(fields: dict[str, Any]) -> Chart:
    present = [name for name in _ARRAYS if fields.get(name) is not None]
    stated, extras = json.loads(fields["spec"]), fields.get("extras", {})
    parts: dict[str, Any] = {
        **{name: np.frombuffer(fields[name], _ARRAYS[name]) for name in present},
        "spec": spec_class(stated).parse(stated, "the spec"),
        "grid": grid_from_json(fields["grid"]),
        "method": msgspec.convert(fields["method"], Method),
        "digits": fields["digits"] and tuple(fields["digits"]),
        "wholes": tuple(map(decode_chart, fields.get("wholes", ()))),
        "extras": {name: np.frombuffer(each, "<f8") for name, each in extras.items()},
    }
    chart = Chart(**(fields | parts))
    return chart if "wholes" in fields else _from_version_1(chart)


def _packed(array: Any, kind: str) -> memoryview:
    return np.ascontiguousarray(array, kind).view(np.uint8).data


def _from_version_1(chart: Chart) -> Chart:
    """Its percentages are of the shown cells, and its intervals have one source each."""
    if chart.low is None:
        return chart
    source = "sampling" if chart.method.epsilon is None else "noise"
    return replace(chart, method=replace(chart.method, interval=source))
