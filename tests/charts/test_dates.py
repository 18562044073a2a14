"""A cell that keeps an earlier run's figure says so, and so does a run of its own date."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from fedvis_app.results.result import Result
from fedvis_app.site.interface import Traffic
from tasks.page import chart_csv, full_table, public_page
from tasks.page.words import Wording
from tasks.spec import load_spec
from tests.charts.made_up import TYPES, bins, chart_of, contents, labels, outcome_of

MAY_DAY = 20_574  # 1 May 2026


def dated(chart, which):
    dates = np.full(len(chart.cells), np.nan)
    dates[which] = MAY_DAY
    return replace(chart, dates=dates)


def drawn(chart):
    figure = chart.spec.task.draw(chart)
    (content,) = contents(public_page("", [chart]))
    return json.dumps(content["figure"]["data"], ensure_ascii=False), Wording.of(chart, figure)


@pytest.mark.parametrize("kind", [kind for kind in TYPES if kind != "heatmap"])
def test_every_type_marks_an_earlier_figure_and_one_line_dates_a_whole_chart(examples, kind):
    chart = examples[kind].chart
    traces, words = drawn(dated(chart, [np.argmax(chart.values)]))
    assert "†" in traces and words.keys[-1].startswith("†")
    assert "As of 1 May 2026" in traces or kind == "contour"  # whose hover the page makes
    assert "keeps its figure of an earlier run (1 May 2026)" in words.method

    traces, words = drawn(dated(chart, slice(None)))
    assert "†" not in traces and words.keys[-1] == "All figures are as of 1 May 2026"
    assert "Every cell keeps its figure of 1 May 2026" in words.method


def test_a_fine_grid_strikes_its_earlier_cells_through():
    chart = chart_of("heatmap", {"x": bins(0, 200, 200), "y": bins(0, 200, 200)}, [0, 405], [5, 6])
    figure = chart.spec.task.draw(dated(chart, [1]))
    strokes = figure["data"][1]
    assert (list(strokes["x"]), list(strokes["y"])) == ([2, 3, None], [5, 6, None])
    assert ("Struck through:", "As of 1 May 2026") in figure["layout"]["meta"]["keys"]


def test_the_dates_are_in_the_report_and_the_full_table_but_not_in_the_csv(tmp_path):
    plain = chart_of("bar", {"x": labels(*"abcdef", ordered=True)}, range(6), [9] * 6)
    chart = dated(plain, [0, 1, 2, 4])
    Result(outcome_of(chart, {"A": plain}), Traffic(1, 1)).save(tmp_path)
    assert Result.load(tmp_path).report["charts"]["it"]["as_of"] == {"2026-05-01": "1-3,5"}
    assert (tmp_path / "it.csv").read_text() == chart_csv(plain)
    assert full_table(chart)["As of"].astype(str).tolist()[2:4] == ["2026-05-01", "NaT"]


def test_a_rehearsal_has_its_day_and_its_members(examples, firms):
    assert examples.report["members"] == sorted(firms)
    assert (
        datetime.now(UTC).date() - datetime.fromisoformat(examples.report["date"]).date()
    ).days <= 1


def test_a_saved_run_keeps_its_date_its_members_and_its_specs_fingerprint(tmp_path):
    chart = chart_of("bar", {"x": labels("a")}, [0], [9])
    outcome = replace(outcome_of(chart, {"A": chart}), date="2026-05-04", members=("A", "<B>"))
    first, same, other = (
        outcome.of_spec(load_spec({"charts": {"it": {"type": "bar", "x": x}}})) for x in "aab"
    )
    assert first.fingerprint == same.fingerprint != other.fingerprint
    Result(first, Traffic(1, 1)).save(tmp_path)
    (again := Result.load(tmp_path)).save(tmp_path)
    report = json.loads((tmp_path / "report.json").read_text())
    stated = {"date": "2026-05-04", "members": ["A", "<B>"], "fingerprint": first.fingerprint}
    assert stated.items() <= report.items()
    line = f"by A and &lt;B&gt; on 4 May 2026, from the spec with fingerprint {first.fingerprint}."
    for page in ("index.html", "private/index.html"):
        assert line in (tmp_path / page).read_text("utf-8")
    assert line in again["it"].figure.layout.annotations[-1].text


def test_a_run_of_the_first_release_is_given_no_date(tmp_path):
    saved = Path(__file__).parents[1] / "stored" / "version-1" / "runs" / "exact"
    Result.load(saved).save(tmp_path)
    assert json.loads((tmp_path / "report.json").read_text())["date"] is None
    assert "Computed jointly by 3 sites. Each" in (tmp_path / "index.html").read_text("utf-8")
