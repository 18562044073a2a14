"""A run has spent its exchanges, and perhaps its privacy budget, so drawing must never fail."""

import pytest

from tasks.page import chart_csv, plotly_figure, private_page, public_page
from tests.charts.made_up import TYPES, awkward, contents, outcome_of


@pytest.mark.parametrize("kind", TYPES)
def test_every_type_draws_charts_of_any_shape(kind):
    for seed in range(8):
        pooled, own = awkward(kind, seed)
        (content,) = contents(public_page("Title", [pooled]))
        figure = content["figure"]
        assert (
            len(content["table"]["steps"]) == len(pooled.cells) == chart_csv(pooled).count("\n") - 1
        )
        assert {len(frame["data"]) for frame in figure.get("frames", [])} <= {len(figure["data"])}
        assert len(contents(private_page(outcome_of(pooled, {"A": own})))) >= 2
        if len(figure["data"]) * (1 + len(figure.get("frames", []))) < 20:  # checking is slow
            assert len(plotly_figure(pooled).data) == len(figure["data"])
