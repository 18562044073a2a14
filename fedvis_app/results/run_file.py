"""A finished run as one file, from which it can be drawn again without the other sites."""

from dataclasses import asdict
from typing import Any

import msgspec
import numpy as np

from fedvis_app.site.interface import Traffic
from tasks.errors import OutputError
from tasks.publish.chart import Chart, Outcome, SiteView
from tasks.publish.chart_file import decode_chart, encode_chart
from tasks.statistics.features import RowCounts

VERSION = 2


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
    return {name: encode_chart(chart) for name, chart in charts.items()}


def _decode_charts(charts: dict[str, Any]) -> dict[str, Chart]:
    return {name: decode_chart(fields) for name, fields in charts.items()}
