"""Model files of format version 2 open whole."""

from pathlib import Path

import numpy as np
import pandas as pd

import fedvis_app

SAMPLES = Path(__file__).with_name("version-2") / "models"
COUNTS = [40, 5, 90, 20]


def spec(**keys):
    x = {"column": "age", "range": [0, 80], "bins": 4}
    return {"charts": {"ages": {"type": "bar", "x": x, **keys}}}


def sites():
    return [pd.DataFrame({"age": np.repeat([10, 30, 50, 70], COUNTS)})] * 3


def test_a_field_model_gives_the_pooled_counts():
    model = fedvis_app.load_model(SAMPLES / "field.safetensors")
    assert model.predict().tolist() == [3 * count for count in COUNTS]


def test_a_paper_model_gives_to_the_last_bit_what_it_gave_when_saved():
    model = fedvis_app.load_model(SAMPLES / "paper.safetensors")
    assert model.predict().tolist() == np.loadtxt(SAMPLES / "paper.txt").tolist()


def test_a_paper_model_saved_after_10_of_60_rounds_is_resumed_for_the_other_50():
    resume = {"ages": SAMPLES / "paper.safetensors"}
    chart = fedvis_app.run(spec(model="paper"), sites(), resume=resume)["ages"]
    assert len(chart.errors) == 50
    assert np.abs(chart.array / 3 - COUNTS).sum() < 0.02 * sum(COUNTS)
