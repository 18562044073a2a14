import json
from datetime import date, datetime

import numpy as np
import pytest

from tasks.errors import DataError, SpecError
from tasks.grid.axes import Bins, Labels, Periods
from tasks.grid.cell_grid import Grid
from tasks.regressors import field, paper
from tasks.regressors.saved import load_model
from tests.regressors.maps import city, trained

GRID = Grid(
    {
        "x": Bins("age", "Age", (-np.inf, 0.1, 0.3, 60.0)),
        "color": Labels("kind", "Kind", ("Café", "7")),
        "frame": Periods("time", "Time", "month", (2024 - 1970) * 12, 4),
    }
)
POOLED = np.arange(24).reshape(GRID.shape)


@pytest.fixture(scope="module")
def content():
    return trained(field, [POOLED], grid=GRID).model


@pytest.mark.parametrize(
    ("regressor", "pooled", "keys"),
    [
        (field, city((40, 30)), {"parameters": 200}),
        (field, city((40, 30))[..., None] * np.arange(4), {"parameters": 500}),
        (paper, city((20, 10)), {"rounds": 3}),
    ],
)
def test_a_loaded_model_predicts_the_chart_that_was_drawn(tmp_path, regressor, pooled, keys):
    fit = trained(regressor, [pooled], **keys)
    load_model(fit.model).save(tmp_path / "model")
    model = load_model(tmp_path / "model")
    assert (model.grid, model.parameters) == (fit.pooled.grid, fit.parameters)
    assert np.array_equal(model.predict(), fit.pooled.dense().reshape(pooled.shape))


@pytest.mark.parametrize(
    ("x", "color", "frame", "cell"),
    [
        (-1e9, "Café", date(2024, 1, 1), (0, 0, 0)),
        (0.1, " CAFÉ", "2024-02-29", (1, 0, 1)),
        (0.3, 7, datetime(2024, 4, 30, 23, 59, 59, 999_999), (2, 1, 3)),
        (60, 7.0, np.datetime64("2024-03"), (2, 1, 2)),
    ],
)
def test_a_query_is_in_the_datas_own_units(content, x, color, frame, cell):
    assert load_model(content).query(x=x, color=color, frame=frame) == POOLED[cell]


def test_channels_left_out_of_a_query_stay_whole(content):
    assert np.array_equal(load_model(content).query(color="7"), POOLED[:, 1])


@pytest.mark.parametrize(
    ("coordinates", "remedy"),
    [
        ({"x": 60.5}, "up to 60"),
        ({"x": float("nan")}, "up to 60"),
        ({"x": "old"}, "up to 60"),
        ({"frame": "2024-05-01"}, "from 2024-01-01"),
        ({"frame": "soon"}, "from 2024-01-01"),
        ({"color": "Cafe"}, "Did you mean 'Café'"),
        ({"colour": "7"}, "Did you mean 'color'"),
    ],
)
def test_a_query_off_the_grid_says_what_is_on_it(content, coordinates, remedy):
    with pytest.raises(SpecError, match=remedy):
        load_model(content).query(**coordinates)


def test_a_cut_file_or_any_changed_byte_is_refused(content):
    cut = [content[:length] for length in range(0, len(content), 7)]
    changed = [
        content[:at] + bytes([byte ^ 1]) + content[at + 1 :] for at, byte in enumerate(content)
    ]
    for damaged in [*cut, *changed]:
        with pytest.raises(DataError, match=r"damaged|format version 3"):
            load_model(damaged)


def test_a_newer_file_is_refused(content):
    newer = content.replace(rb"\"version\":2", rb"\"version\":3")
    with pytest.raises(DataError, match=r"version 3.*Upgrade"):
        load_model(newer)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DataError, match=r"cannot read .*nowhere"):
        load_model(tmp_path / "nowhere")


def test_other_tools_can_read_the_file(content, tmp_path):
    from safetensors import safe_open

    (tmp_path / "model").write_bytes(content)
    with safe_open(tmp_path / "model", "numpy") as file:
        assert json.loads(file.metadata()["fedvis"])["model"] == "field"
        assert file.get_tensor("whole.ground.rows") == POOLED.sum()
