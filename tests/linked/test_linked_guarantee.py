"""What a site sends in a linked run: how far one unit moves it, its noise, and how fine it is."""

import numpy as np
import pandas as pd
import pytest

from tasks.binning import SiteRows
from tasks.errors import DataError
from tasks.grid.layout import lay_out
from tasks.linked.attributes import attributes_of
from tasks.pipeline import analyse
from tasks.privacy.differential.noise import Noise
from tasks.reading import Source
from tasks.spec import load_spec
from tests.linked.taxi_page import CHARTS, HOUR, KM, linked
from tests.plain import PlainPeers


def sent(spec, frame, replies=None):
    """One site's two vectors. It is told `replies`, or else three times its first vector."""
    rows = SiteRows(load_spec(spec), Source(frame))
    program = analyse(rows, "a", PlainPeers(3, b""), min_count=3, coalition=1, resume={})
    first = next(program).compute()
    second = program.send(3 * first if replies is None else replies).compute()
    return first, second


@pytest.fixture
def rides(taxi_rides):
    """With fares at their bounds, so that rounding them at random changes nothing."""
    return taxi_rides[:4000].assign(fare=lambda f: 50.0 * (f.fare > 15), rider=np.arange(4000))


def privacy_loss(spec, rides, added, monkeypatch):
    """The sum over all values of their change over their noise's scale, after the same replies."""
    scales = []

    def no_noise(noise, length):
        assert (noise.sites, noise.coalition) == (3, 1)
        scales.append(np.full(length, float(noise.scale)))
        return np.zeros(length, np.int64)

    monkeypatch.setattr(Noise, "share", no_noise)
    without = sent(spec, rides)
    scale = np.concatenate(scales)
    with_unit = sent(spec, pd.concat([rides, added]), 3 * without[0])
    return (np.abs(np.concatenate(with_unit) - np.concatenate(without)) / scale).sum()


def test_one_row_costs_exactly_epsilon(rides, monkeypatch):
    loss = privacy_loss(linked(CHARTS, epsilon=0.7), rides, rides[:1], monkeypatch)
    assert loss == pytest.approx(0.7, 1e-9)


def test_a_row_off_every_axis_costs_no_more(rides, monkeypatch):
    stray = pd.DataFrame({"lon": [0.0], "km": [-1.0], "payment": ["Gold"]})
    assert 0 < privacy_loss(linked(CHARTS, epsilon=0.7), rides, stray, monkeypatch) <= 0.7


def test_a_person_with_many_rows_costs_exactly_epsilon(rides, monkeypatch):
    spec = linked(CHARTS, person="rider") | {"privacy": {"epsilon": 0.7, "max-rows": 3}}
    spellings = rides[:60].assign(rider=["Ann", " ann", "ANN"] * 20)
    loss = privacy_loss(spec, rides.astype({"rider": str}), spellings, monkeypatch)
    assert loss == pytest.approx(0.7, 1e-9)


def test_rows_with_no_person_are_refused(rides):
    spec = linked({"km": {"type": "histogram", "x": KM}}, person="rider")
    with pytest.raises(DataError, match="some rows have no 'rider'"):
        sent(spec, rides.assign(rider=rides.rider.where(rides.rider > 0)))


def test_every_value_gets_its_share_of_noise(rides, monkeypatch):
    spec, share, drawn = linked(CHARTS), Noise.share, []

    def recorded(noise, length):
        drawn.append(share(noise, length))
        return drawn[-1]

    monkeypatch.setattr(Noise, "share", recorded)
    noisy = sent(spec, rides)
    monkeypatch.setattr(Noise, "share", lambda _, length: np.zeros(length, np.int64))
    exact = sent(spec, rides, 3 * noisy[0])
    noise = np.concatenate(noisy) - np.concatenate(exact)
    assert np.array_equal(noise, np.concatenate(drawn)) and noise.std() > 5


def test_a_filter_or_a_value_is_no_finer_than_the_spec_states():
    chart = {"type": "bar", "x": HOUR, "value": {"mean": "fare", "bounds": [0, 50]}}
    where = [["km", ">=", 5], ["payment", "in", ["Cash", "Card"]]]
    spec = load_spec(linked({"a": chart | {"where": where}, "b": chart}))
    attributes = attributes_of(spec, {name: lay_out(spec, name).axes for name in spec.charts})
    sizes = {each.parts[0].column.name: each.size for each in attributes}
    assert sizes == {"time": 25, "km": 2, "payment": 2, "fare": 3}
