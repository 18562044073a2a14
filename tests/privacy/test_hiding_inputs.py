"""What `hide` makes of people, withheld and published cells, earlier runs and boxes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tasks.binning import SiteRows, tally_rows
from tasks.grid.layout import lay_out
from tasks.privacy import Pooled, hide
from tasks.privacy.suppression.occupancy import Occupancy
from tasks.reading import Source
from tasks.spec import load_spec
from tasks.statistics.features import HITS, PEOPLE

A = {"column": "a", "categories": [0, 1]}
B = {"column": "b", "categories": [0, 1, 2]}
FINE, MARGIN = {"type": "bar", "x": A, "color": B}, {"type": "bar", "x": A}
STACK = FINE | {"normalize": "x"}
BOX = {"type": "box", "x": A, "y": {"column": "y", "range": [0, 7], "bins": 7}}


def page(counts, *charts):
    """The spec and the pooled charts, for rows with these counts by a and b."""
    a, b = np.indices((2, 3)).reshape(2, -1).repeat(np.ravel(counts), axis=1)
    frame = pd.DataFrame({"a": a, "b": b, "y": np.arange(len(a)) % 7})
    spec = load_spec({"charts": {f"c{at}": chart for at, chart in enumerate(charts)}})
    rows, pooled = SiteRows(spec, Source(frame)), []
    for name, chart in spec.charts.items():
        binned = tally_rows(rows, chart, lay_out(spec, name))
        values = binned.tally.count.astype(float) if chart.totals else None
        pooled.append(Pooled(name, chart, binned.tally, binned.rows, 3, values=values))
    return spec, pooled


def hidden(spec, *pooled):
    return [np.flatnonzero(~shown.keep).tolist() for shown in hide(spec, pooled, Occupancy())]


def only(*cells, of=6):
    return np.isin(np.arange(of), cells)


def with_people(one, people):
    return replace(one, tally=one.tally.with_features({PEOPLE: np.array(people)}))


def test_a_cell_of_many_rows_and_few_people_does_not_follow_from_a_margin():
    spec, (fine, margin) = page([[8, 10, 30], [20, 20, 20]], FINE, MARGIN)
    assert hidden(spec, fine, margin) == [[], []]
    fine, margin = with_people(fine, [1, 9, 9, 9, 9, 9]), with_people(margin, [19, 27])
    assert hidden(spec, fine, margin) == [[0, 1], []]


def test_a_remainder_holds_min_count_people():
    spec, (stack,) = page([[4, 4, 30], [20, 20, 20]], STACK)
    assert hidden(spec, with_people(stack, [2, 2, 9, 9, 9, 9])) == [[0, 1, 2]]


@pytest.mark.parametrize("charts", [(FINE, MARGIN), (STACK,)])
def test_a_withheld_cell_does_not_follow_from_a_margin_or_a_percentage(charts):
    spec, (fine, *others) = page([[8, 10, 30], [20, 20, 20]], *charts)
    assert hidden(spec, replace(fine, withheld=only(0)), *others) == [[0, 1], *[[]] * len(others)]


@pytest.mark.parametrize("key", ["values", "barred"])
def test_a_total_that_is_unknown_or_barred_takes_its_group_with_it(key):
    spec, (stack,) = page(
        [[2, 2, 30], [20, 20, 20]], STACK | {"color": B | {"categories": [0, 1, 2, 3]}}
    )
    assert hidden(spec, stack) == [[0, 1]]
    given = {"values": np.where(only(0), np.nan, stack.values), "barred": only(0, 1, 2)[None]}
    assert hidden(spec, replace(stack, **{key: given[key]})) == [[0, 1, 2]]


def test_a_published_cell_stays_and_another_protects_in_its_place():
    spec, (fine, margin) = page([[2, 10, 30], [20, 20, 20]], FINE, MARGIN)
    assert hidden(spec, fine, margin) == [[0, 1], []]
    assert hidden(spec, replace(fine, published=only(1)), margin) == [[0, 2], []]
    assert hidden(spec, replace(fine, published=only(1, 2)), margin) == [[0], [0]]


def test_a_figure_that_is_held_from_an_earlier_run_need_not_add_up():
    spec, (fine, margin) = page([[2, 10, 30], [20, 20, 20]], FINE, MARGIN)
    stale = fine.tally.with_features({"count": np.array([2, 10, 30, 19, 20, 20])})
    assert hidden(spec, replace(fine, tally=stale, published=only(3, 4, 5)), margin) == [[0, 1], []]


def as_earlier(one, published):
    return replace(one, published=published, earlier=True, summed=np.zeros_like(published))


def test_a_cell_that_an_earlier_run_hid_does_not_follow_from_a_new_margin():
    spec, (fine, margin) = page([[2, 10, 30], [20, 20, 20]], FINE, MARGIN)
    assert hidden(spec, margin, as_earlier(fine, ~only(0))) == [[0], [0]]


def test_a_cell_that_earlier_runs_leave_unprotected_costs_only_the_new_cells_with_its_rows():
    spec, (fine, margin, new) = page([[2, 10, 30], [20, 20, 20]], FINE, MARGIN, MARGIN)
    earlier = as_earlier(fine, ~only(0)), as_earlier(margin, only(0, 1, of=2))
    assert hidden(spec, new, *earlier) == [[0], [0], []]


@pytest.mark.parametrize("hits", [0, 1, 2])
def test_the_sides_of_a_share_that_was_not_pooled_do_not_follow_from_other_charts(hits):
    share = MARGIN | {"value": {"share": [["b", "==", 0]]}}
    hit_rows = {"type": "bar", "x": {"column": "b", "categories": [0]}, "where": [["b", "==", 0]]}
    spec, (share, total) = page([[hits, 2 - hits, 0], [20, 20, 20]], share, hit_rows)
    unknown = share.tally.with_features({HITS: np.array([0, 20])})
    found = hidden(spec, replace(share, tally=unknown, summed=only(1, of=2)), total)
    assert found in ([[0], [0]], [[0, 1], []])


@pytest.mark.parametrize(
    ("counts", "tells"),
    [((2, 28, 30), True), ((2, 28, 40), False), ((2, 4, 6), True), ((2, 4, 20), False)],
)
def test_the_percentiles_that_a_box_gets_do_not_give_a_cell_away(counts, tells):
    """Whiskers take 60 rows and a box 12, so beside bars of 58 or of 10 they leave 2."""
    spec, (fine, box) = page([counts, [30, 30, 30]], FINE, BOX)
    of_fine, of_box = hidden(spec, fine, box)
    assert (of_fine != [0] or of_box != []) == tells


def test_a_box_loses_whole_groups():
    spec, (fine, box) = page([[2, 28, 30], [30, 30, 30]], FINE, BOX)
    assert hidden(spec, replace(fine, published=~only(0)), box) == [[0], list(range(7))]
    assert hidden(spec, replace(box, withheld=only(8, of=14))) == [list(range(7, 14))]
