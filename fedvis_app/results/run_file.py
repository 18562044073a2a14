"""A finished run as one file, from which it can be drawn again without the other sites."""

from dataclasses import asdict, replace
from typing import Any

import msgspec
import numpy as np

from fedvis_app.site.interface import Traffic
from tasks.errors import OutputError
from tasks.grid.cell_grid import grid_from_json, grid_to_json
from tasks.publish.chart import PER_CELL, Chart, Method, Outcome, SiteView
from tasks.spec import ChartSpec
from tasks.statistics.features import RowCounts

VERSION = 2
_ARRAYS = dict.fromkeys(PER_CELL, "<f8") | {"cells": "<i8"}


def encode_run(outcome: Outcome, traffic: Traffic) -> bytes:
    views = [vars(view) | {"charts": _encode_charts(view.charts)} for view in outcome.views]
    stored = vars(outcome) | {"charts": _encode_charts(outcome.charts), "views": views}
    return msgspec.msgpack.encode(
        {"version": VERSION, "outcome": stored, "traffic": asdict(traffic)}, enc_hook=_plain
    )


def decode_run(content: bytes) -> tuple[Outcome, Traffic]:
    try:
        stored = msgspec.msgpack.decode(content)
        if stored["version"] > VERSION:
            raise OutputError("this run was saved by a newer fedvis. Upgrade to open it.")
        outcome = stored["outcome"]
        views = [
            SiteView(
                view["site"],
                view["rows_read"],
                _decode_charts(view["charts"]),
                msgspec.convert(view["rows"], dict[str, RowCounts]),
                view.get("thin_rest", {}),
            )
            for view in outcome["views"]
        ]
        parts = outcome | {"charts": _decode_charts(outcome["charts"]), "views": views}
        parts |= {"date": outcome.get("date"), "members": tuple(outcome.get("members", ()))}
        return Outcome(**parts), Traffic(**stored["traffic"])
    except (msgspec.MsgspecError, KeyError, TypeError, ValueError):
        raise OutputError("the saved run is damaged. Run the spec again.") from None


def _plain(number: np.generic) -> Any:
    return number.item()


def _encode_charts(charts: dict[str, Chart]) -> dict[str, Any]:
    def encode(chart: Chart) -> dict[str, Any]:
        fields = vars(chart) | {"spec": chart.spec.to_text(), "grid": grid_to_json(chart.grid)}
        fields["wholes"] = list(map(encode, chart.wholes))
        present = [name for name in _ARRAYS if fields[name] is not None]
        return fields | {
            name: np.asarray(fields[name], _ARRAYS[name]).tobytes() for name in present
        }

    return {name: encode(chart) for name, chart in charts.items()}


def _decode_charts(charts: dict[str, Any]) -> dict[str, Chart]:
    def decode(fields: dict[str, Any]) -> Chart:
        present = [name for name in _ARRAYS if fields.get(name) is not None]
        parts: dict[str, Any] = {
            **{name: np.frombuffer(fields[name], _ARRAYS[name]) for name in present},
            "spec": ChartSpec.from_text(fields["spec"]),
            "grid": grid_from_json(fields["grid"]),
            "method": msgspec.convert(fields["method"], Method),
            "digits": fields["digits"] and tuple(fields["digits"]),
            "wholes": tuple(map(decode, fields.get("wholes", ()))),
        }
        chart = Chart(**(fields | parts))
        return chart if "wholes" in fields else _from_version_1(chart)

    return {name: decode(fields) for name, fields in charts.items()}


def _from_version_1(chart: Chart) -> Chart:
    """Its percentages are of the shown cells, and its intervals have one source each."""
    if chart.low is None:
        return chart
    source = "sampling" if chart.method.epsilon is None else "noise"
    return replace(chart, method=replace(chart.method, interval=source))
