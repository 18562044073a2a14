"""What a chart says of its conditions, its intervals and its order."""

import numpy as np
import pandas as pd
import pytest

from tasks.page.words import method_line
from tests.pooled import chart, deal

ROWS = pd.DataFrame({"pay": ["cash", "card"] * 600, "km": [1, 9] * 600, "zone": list("abc") * 400})
ZONE = {"column": "zone", "categories": list("abc")}


def caption(result):
    return method_line(
        result.chart, result.chart.spec.task.draw(result.chart)["layout"]["meta"]["notes"]
    )


def bar(frame=ROWS, spec=None, **keys):
    return chart(deal(frame), spec, **{"x": ZONE, "min-count": 3} | keys)


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"where": [["km", ">", 0], ["pay", "==", "csah"]]}, "have pay = “csah”."),
        ({"where": [["pay", "in", ["Cash ", "crad"]]], "x": "zone"}, "have pay = “crad”."),
        ({"where": [["pay", "!=", "csah"]]}, "have pay = “csah”."),
        ({"where": [["km", ">", 90]]}, "have km > 90."),
        ({"where": [["km", ">", 5], ["pay", "==", "cash"]]}, "have km > 5 and pay = cash."),
        ({"value": {"share": [["pay", "==", "csah"]]}}, "have pay = “csah”."),
        ({"value": {"share": [["km", ">", 5], ["pay", "==", "cash"]]}}, "km > 5 and pay = cash in"),
    ],
)
def test_a_condition_that_too_few_rows_meet_is_named(keys, named):
    said = caption(bar(**keys))
    assert named in said
    assert "Coarser" not in said


def test_it_reads_the_same_for_none_and_for_two_and_is_not_said_of_three():
    said = [
        caption(
            bar(pd.concat([ROWS, ROWS[:rows].assign(pay="gift")]), where=[["pay", "==", "gift"]])
        )
        for rows in (0, 2, 3)
    ]
    assert said[0] == said[1]
    assert "gift" not in said[2]


@pytest.mark.parametrize(("lacking", "said"), [(0, False), (2, False), (60, True)])
def test_a_caption_does_not_mention_next_to_no_missing_rows(lacking, said):
    words = caption(bar(pd.concat([ROWS, ROWS[:lacking].assign(zone=None)])))
    assert ("lack a value" in words) == ("about 5%" in words) == said
    assert "under" not in words.lower()


def test_under_noise_the_conditions_are_named_together():
    said = [
        caption(bar(spec={"privacy": {"epsilon": 100}}, where=[["pay", "==", label]]))
        for label in ("csah", "cash")
    ]
    assert ["Too few rows have pay" in each for each in said] == [True, False]


def test_a_noised_share_is_no_surer_than_the_exact_one_and_each_interval_is_named():
    share, noise = {"share": [["pay", "==", "cash"]]}, {"privacy": {"epsilon": 5}}
    exact, noised, count = bar(value=share), bar(spec=noise, value=share), bar(spec=noise)
    widths = [each.chart.high - each.chart.low for each in (exact, noised)]
    assert (widths[1] > 0.99 * widths[0]).all()
    sources = ("for sampling", "for sampling and noise", "for the noise alone")
    for result, source in zip((exact, noised, count), sources, strict=True):
        assert f"95% intervals {source}." in caption(result)
        assert f"95% interval {source}:" in result.figure.data[0].hovertext[0]


def test_a_tree_says_that_its_totals_may_leave_hidden_cells_out():
    rows = pd.concat([ROWS, ROWS[:2].assign(pay="gift")])
    result = chart(deal(rows), type="sunburst", path=["zone", "pay"], **{"min-count": 3})
    assert max(result.figure.data[0].values) == 400 < (rows.zone == "a").sum()
    assert "Totals may leave hidden cells out" in caption(result)


def places(count=100, sign=1):
    """The rarer a place, the larger its values."""
    ranks = np.repeat(np.arange(count), 12 + np.arange(count)[::-1])
    return pd.DataFrame({"place": [f"p{rank}" for rank in ranks], "v": sign * ranks, "to": "z"})


def drawn_order(result):
    axes = result.figure.to_dict()["layout"]
    keys = [(side, key) for side in ("xaxis", "yaxis") for key in ("categoryarray", "ticktext")]
    return next(list(axes[side][key]) for side, key in keys if len(axes[side].get(key, ())) > 1)


@pytest.mark.parametrize(
    "keys",
    [
        {"value": {"mean": "v"}},
        {"type": "box", "y": "v"},
        {"type": "flow-matrix", "y": "to", "value": {"mean": "v"}},
    ],
)
@pytest.mark.parametrize("count", [100, 700])
def test_what_is_drawn_is_the_top_of_the_order_that_is_shown(keys, count):
    if keys.get("type") == "box":
        keys = keys | {"y": {"column": "v", "range": [0, 700], "width": 1}}
    result = bar(places(count), x="place", **keys)
    assert drawn_order(result) == [f"p{rank}" for rank in range(count)][::-1][:60]
    assert f"top 60 of {count}" in caption(result)


def test_a_ranking_of_flows_starts_at_the_highest_and_not_the_farthest_from_zero():
    result = bar(places(sign=-1), type="flow-ranking", x="place", y="to", value={"mean": "v"})
    assert [name.split("<")[0] for name in drawn_order(result)] == [f"p{n}" for n in range(20)]


def test_the_commonest_labels_are_not_sorted_into_a_ranking():
    result = bar(places(), x={"column": "place", "top": 3}, value={"mean": "v"})
    assert drawn_order(result) == ["p0", "p1", "p2", "Other"]
    assert "no ranking" in caption(result)
