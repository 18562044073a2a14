"""A formula is no way round the rules for exact figures. One mother is 44."""

import numpy as np
import pandas as pd
import pytest

from tests.plain import PlainFederation, shown


def mothers(aged_44=1):
    """Those who are 44 are in arm a. Arm b has no one who stands out."""
    rng, frames = np.random.default_rng(3), []
    for site in range(3):
        ages = [*rng.integers(20, 40, 50), *rng.integers(46, 50, 10)]
        frame = pd.DataFrame({"arm": ["a", "b"] * 30, "age": ages})
        if site == 0:
            frame = pd.concat([frame, pd.DataFrame({"arm": "a", "age": [44] * aged_44})])
        weight, height = rng.normal(3300, 400, len(frame)), rng.normal(50, 2, len(frame))
        frames.append(frame.assign(weight=weight.round(), height=height).reset_index(drop=True))
    return frames


def asking(value=None, where=(), x="arm", **formulas):
    chart = {"type": "bar", "x": x, "where": list(where), **({"value": value} if value else {})}
    return {name: {"formula": text} for name, text in formulas.items()}, chart


def page(*asked):
    columns = {name: column for each, _ in asked for name, column in each.items()}
    return {"columns": columns, "charts": {f"c{at}": each[1] for at, each in enumerate(asked)}}


def summed(where=(), **formula):
    return asking({"sum": next(iter(formula), "weight")}, where, **formula)


def true(name):
    return [[name, "==", True]]


UNDER_45 = [["age", "<", 45]]
PAIRS = {
    "counts under formulas": (
        asking(where=true("f"), f="age < 44"),
        asking(where=true("g"), g="age < 45"),
    ),
    "counts under a formula and its column": (
        asking(where=true("f"), f="age < 44"),
        asking(where=UNDER_45),
    ),
    "sums under formulas": (
        asking({"sum": "weight"}, true("f"), f="age < 44"),
        asking({"sum": "weight"}, true("g"), g="age < 45"),
    ),
    "shares of formulas": (
        asking({"share": true("f")}, f="age < 44"),
        asking({"share": true("g")}, g="age < 45"),
    ),
    "a summed condition and a count": (summed(f="age < 44"), asking(where=UNDER_45)),
    "a summed condition and a share": (summed(f="age < 44"), asking({"share": UNDER_45})),
    "conditions as factors": (summed(f="weight * (age < 44)"), summed(g="weight * (age < 45)")),
    "and scaled": (summed(f="weight * (age < 44)"), summed(g="2 * weight * (age < 45)")),
    "a factor and a filter": (summed(f="weight * (age < 44)"), summed(UNDER_45)),
    "plus nothing": (summed([["age", "<", 44]], f="weight + 0"), summed(UNDER_45)),
    "in other units": (summed([["age", "<", 44]], f="weight / 1000 + 1"), summed(UNDER_45)),
    "in disguise": (summed([["age", "<", 44]], f="sqrt(weight ** 2)"), summed(UNDER_45)),
    "undefined for one": (summed(f="weight + 0 / (age - 44)"), summed()),
    "one left out": (summed(f="weight * (age != 44)"), summed()),
    "one nearly left out": (
        summed(f="weight - weight / (1 + 1000000 * abs(age - 44))"),
        summed(),
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_two_charts_of_a_page_do_not_differ_by_one_mother(name):
    charts = PlainFederation(remembers=False).run(page(*PAIRS[name]), mothers()).charts
    cells = [shown(chart) for chart in charts.values()]
    assert not all("a" in each for each in cells)
    assert all("b" in each for each in cells)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("name", PAIRS)
def test_nor_do_two_runs(name, order):
    federation = PlainFederation()
    cells = [
        shown(federation.run(page(each), mothers()).charts["c0"]) for each in PAIRS[name][::order]
    ]
    assert not all("a" in each for each in cells)
    assert all("b" in each for each in cells)


def test_axes_of_two_formulas_do_not_differ_by_one_mother():
    both = asking(x="f", f="age < 44"), asking(x="g", g="age < 45")
    charts = PlainFederation().run(page(*both), mothers()).charts
    first, second = (shown(chart) for chart in charts.values())
    assert not first.keys() & second.keys()


def test_one_name_for_another_formula_is_another_column():
    federation = PlainFederation()
    first, second = (
        shown(federation.run(page(asking(where=true("f"), f=text)), mothers(7)).charts["c0"])
        for text in ("age < 44", "age < 45")
    )
    assert second["a"] == first["a"] + 7
    federation = PlainFederation()
    federation.run(page(asking(where=true("f"), f="age < 44")), mothers())
    again = federation.run(page(asking(where=true("f"), f="age < 45")), mothers())
    assert list(shown(again.charts["c0"])) == ["b"]


def test_two_names_for_one_formula_are_one_column():
    federation = PlainFederation()
    first = federation.run(page(summed(f="weight * 2 + height")), mothers(0))
    frames = mothers(0)
    frames[0].loc[len(frames[0])] = ["a", 44, 3000.0, 50.0]
    second = federation.run(page(summed(g="height + (2*weight)")), frames)
    assert shown(second.charts["c0"]) == shown(first.charts["c0"]) != {}


@pytest.mark.parametrize(
    "formula",
    [
        "weight * (age == 44)",
        "1 + weight * (age >= 44) * (age <= 44)",
        "height + weight * floor(1 / (1 + abs(age - 44)))",
        "weight * (age != 44)",
    ],
)
def test_no_step_of_a_summed_formula_picks_out_two_mothers(formula):
    federation, frames = PlainFederation(), mothers(2)
    chart = federation.run(page(asking({"mean": "f"}, f=formula)), frames).charts["c0"]
    assert list(shown(chart)) == ["b"]


def test_nor_leaves_a_member_with_one():
    frames = mothers(5)
    frames[1].loc[len(frames[1])] = ["a", 44, 3000.0, 50.0]
    chart = PlainFederation().run(page(summed(f="weight * (age == 44)")), frames).charts["c0"]
    assert list(shown(chart)) == ["b"]


def test_a_ratio_is_shown_beside_its_column_although_one_height_is_missing():
    frames = mothers()
    frames[0].loc[0, "height"] = np.nan
    asked = summed(), summed(f="weight / height ** 2"), summed(g="weight * (age < 30)")
    charts = PlainFederation().run(page(*asked), frames).charts
    assert [sorted(shown(chart)) for chart in charts.values()] == [["a", "b"]] * 3
