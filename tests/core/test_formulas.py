"""Formula columns equal pandas, and no text makes one do anything else."""

import operator
import random
from contextlib import closing, suppress

import numpy as np
import pandas as pd
import pytest

import fedvis_app
from fedvis_app.site.policy import Allow
from fedvis_app.site.settings import SiteSettings
from tasks.binning import SiteRows
from tasks.binning.columns import axis_column, check_formulas
from tasks.errors import DataError, SpecError
from tasks.formula.operations import FUNCTIONS
from tasks.reading import ReadOptions, Source
from tasks.spec import load_spec
from tests.plain import PlainFederation, shown

AXES = {"number": {"edges": [0, 1]}, "label": {}, "time": {"unit": "day"}}


def people(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    start = pd.Timestamp("2025-11-20") + pd.to_timedelta(rng.integers(0, 9e6, rows), "s")
    frame = pd.DataFrame(
        {
            "a": rng.choice([0, 1, -1, 2, -2.5, 0.5, 3.5, 7, 1e200, np.inf], rows),
            "b": rng.integers(-4, 5, rows).astype(float),
            "body mass": rng.normal(70, 9, rows).round(2),
            "height": rng.integers(150, 200, rows).astype(float),
            "sex": rng.choice(["f", " F", "m", "it's"], rows),
            "start": start,
            "end": start + pd.to_timedelta(rng.integers(-1e4, 1e6, rows), "s"),
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.08)


def spec_of(formula, kind="number", **others):
    columns = {name: {"formula": text} for name, text in {"it": formula, **others}.items()}
    chart = {"type": "bar", "x": {"column": "it", **AXES[kind]}}
    return load_spec({"columns": columns, "charts": {"c": chart}})


def computed(formula, frame, kind="number", **others):
    spec = spec_of(formula, kind, **others)
    with closing(SiteRows(spec, Source(frame))) as rows:
        name = rows.name(axis_column(spec, spec.charts["c"], "x"))
        values = rows.query(f"SELECT {name} AS v FROM rows")["v"]
    return np.ma.filled(values, np.nan) if kind == "number" else values.tolist()


def defined(values):
    return values.where(np.isfinite(values))


def random_number(rng, frame, depth):
    """A formula's text, and what pandas makes of it."""
    choice = rng.random()
    if depth == 0 or choice < 0.1:
        name = rng.choice(["a", "b", "body mass"])
        return f"`{name}`", defined(frame[name])
    text, values = random_number(rng, frame, depth - 1)
    if choice < 0.35:
        name = rng.choice(["abs", "sqrt", "round", "floor", "-"])
        return f"{name}({text})", defined(getattr(np, name, np.negative)(values))
    if choice < 0.5:
        text, truths = random_truth(rng, frame, depth - 1)
        return f"({text}) * 1", truths.astype(float)
    other, others = random_number(rng, frame, depth - 1)
    if choice < 0.65:
        number = rng.choice([0, 2, -3, 0.25])
        other, others = f"({number})", pd.Series(float(number), frame.index)
    signs = {"+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod"}
    sign = rng.choice(list(signs))
    return f"(({text}) {sign} ({other}))", defined(getattr(operator, signs[sign])(values, others))


def random_truth(rng, frame, depth):
    if depth and rng.random() < 0.5:
        (text, one), (other, two) = (random_truth(rng, frame, depth - 1) for _ in "ab")
        choices = [("({}) and ({})", one & two), ("({}) or not ({})", one | ~two)]
        form, truths = rng.choice(choices)
        return form.format(text, other), truths
    text, values = random_number(rng, frame, depth)
    other, others = rng.choice([random_number(rng, frame, depth), ("1", values * 0 + 1)])
    signs = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
    sign = rng.choice(list(signs))
    truths = getattr(operator, signs[sign])(values.astype("Float64"), others.astype("Float64"))
    return f"+({text}) {sign} ({other})", truths


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(60))
def test_random_formulas_equal_pandas(seed):
    frame = people(seed=seed)
    text, expected = random_number(random.Random(seed), frame, 4)
    np.testing.assert_allclose(computed(text, frame), expected, rtol=1e-12, err_msg=text)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("`body mass` / (height / 100) ** 2", lambda f: f["body mass"] / (f.height / 100) ** 2),
        ("b ** (b / 2)", lambda f: f.b ** (f.b / 2)),
        ("1 / (1 / b)", lambda f: f.b.where(f.b != 0)),
        (
            "log(b) + log10(height) + exp(b)",
            lambda f: np.log(f.b * np.exp(np.log10(f.height) + np.exp(f.b))),
        ),
        ("round(`body mass`, 1)", lambda f: f["body mass"].round(1)),
        ("round(height, -1)", lambda f: f.height.round(-1)),
        ("-2 < b <= 2", lambda f: f.b.between(-1, 2).where(f.b.notna())),
        ("b not in [-1, 3]", lambda f: (~f.b.isin([-1, 3])).where(f.b.notna())),
        ("a == b", lambda f: (f.a == f.b).where(f.a.notna() & f.b.notna())),
        ("sex in ('F', \"it's\")", lambda f: (f.sex != "m").where(f.sex.notna())),
        ("start <= '2026-01-05'", lambda f: (f.start < "2026-01-06").where(f.start.notna())),
        ("days_between(start, end)", lambda f: (f.end - f.start) / pd.Timedelta(days=1)),
        (
            "minutes_between(date(end), end)",
            lambda f: (f.end - f.end.dt.floor("D")) / pd.Timedelta("1min"),
        ),
        *[
            (f"{part}(start)", lambda f, part=part: getattr(f.start.dt, part))
            for part in ("year", "quarter", "month", "day", "hour", "minute")
        ],
    ],
)
def test_each_function_equals_pandas(formula, expected):
    frame = people()
    np.testing.assert_allclose(computed(formula, frame), defined(expected(frame).astype(float)))


def test_distance_is_along_the_globe_in_kilometres():
    places = [(0, 0, 90, 0), (179.5, 0, -179.5, 0), (10, 90, 0, -90), (0, 91, 0, 0), (3, 4, 3, 4)]
    frame = pd.DataFrame([*places, (0, 45, 90, 45)], columns=list("wxyz"))
    degrees = np.array([90, 1, 180, np.nan, 0, 60])
    np.testing.assert_allclose(computed("distance(w, x, y, z)", frame), degrees * 111.19508)


def test_the_deepest_formula_is_computed():
    frame = pd.DataFrame({"b": [1.0, 0, 7]})
    assert computed("round(" * 49 + "b" + ")" * 49, frame).tolist() == [1, 0, 7]
    assert computed("(" * 45 + "b" + " % 5)" * 45, frame).tolist() == [1, 0, 2]
    assert computed("(" * 45 + "b" + " < b)" * 45, frame).tolist() == [0, 0, 1]


def test_random_text_is_computed_or_refused():
    rng, frame, accepted = random.Random(1), people(20), 0
    words = [*FUNCTIONS, *"()()[]{},.:;'\"`\\#@+-*/%<>=~\0\n\ud800é", *"aabb"]
    words += ["`body mass`", "**", "==", " and ", " not ", " in ", " if ", " else ", "lambda", "1"]
    words += ["1e999", "2j", "None", "__import__('os')", "');DROP TABLE rows;--", "f'{a}'", "it"]
    words += ["+a", "*b", "-1", "<b", "abs(a)"] * 8
    for _ in range(4000):
        with suppress(SpecError, DataError):
            spec = spec_of(text := "".join(rng.choices(words, k=rng.randint(0, 6))))
            check_formulas(spec)
            if rng.random() < 0.2 and set(text).isdisjoint("éit"):
                try:
                    accepted += len(computed(text, frame)) == 20
                except DataError as error:
                    assert "has no column" in str(error), text
    assert accepted > 20


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("__import__('os').system('true')", "is not allowed"),
        ("eval(a)", "unknown function"),
        ("a.real", "backticks"),
        ("body mass / 2", "backticks"),
        ("a ^ 2", r"Write \*\*"),
        ("a # b", "comment"),
        ("", "cannot read"),
        ("1 + 2", "reads no column"),
        ("it + 1", "'it' uses 'it'"),
        ("other", "'it' uses 'other' uses 'it'"),
        ("weekday(start) > 4", "is a label, where a number is needed"),
        ("weekday(start) == 'Sunday'", "Did you mean 'Sun'"),
        ("weekday(start)", "gives a label, not a number"),
        ("a and b", "Compare it"),
        ("distance(a, b)", "lon, lat, lon, lat"),
        ("-" * 60 + "a", "50 deep"),
        ("(" * 400 + "a" + ")" * 400, "cannot read"),
        ("a + " * 300 + "a", "1,000 characters"),
        ("twice0", "300 parts"),
    ],
)
def test_a_wrong_formula_is_refused_with_its_remedy(formula, words):
    others = {"other": "it"} if formula == "other" else {}
    if formula == "twice0":
        others = {f"twice{n}": f"twice{n + 1} + twice{n + 1}" for n in range(20)}
    with pytest.raises(SpecError, match=f"the formula of 'it': .*{words}"):
        check_formulas(spec_of(formula, **others))


def test_formulas_are_axes_values_and_conditions_under_encryption():
    frames = [people(seed=seed) for seed in range(3)]
    exact = {"type": "bar", "min-count": 0}
    spec = {
        "columns": {
            "height": {"missing": [170]},
            "metres": {"formula": "height / 100", "missing": [1.8]},
            "bmi": {"formula": "`body mass` / metres ** 2"},
            "day": {"formula": "weekday(start)"},
            "month": {"formula": "month(start)"},
            "heavy": {"formula": "bmi >= 25"},
        },
        "charts": {
            "days": {**exact, "x": "day", "value": {"mean": "bmi"}},
            "months": {**exact, "x": "month", "where": [["day", "in", ["Sat", "Sun"]]]},
            "heavy": {**exact, "x": "day", "value": {"share": [["heavy", "==", True]]}},
            "bins": {**exact, "x": "bmi", "where": [["month", "<", 3]]},
        },
    }
    charts = fedvis_app.run(spec, sites=frames)
    rows = pd.concat(frames, ignore_index=True)
    bmi = rows["body mass"] / (rows.height.mask(rows.height.isin([170, 180])) / 100) ** 2
    day, week = rows.start.dt.strftime("%a"), ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
    days, months, heavy, bins = (charts[name].table for name in spec["charts"])
    assert days["x"].tolist() == week
    np.testing.assert_allclose(days["value"], bmi.groupby(day).mean()[week])
    np.testing.assert_allclose(heavy["value"], (bmi.dropna() >= 25).groupby(day).mean()[week])
    weekends = rows.start[day.isin(week[5:])].dt.strftime("%b").value_counts()
    assert dict(zip(months["x"], months["value"], strict=True)) == weekends.to_dict()
    assert len(bins) < 40 and bins["value"].sum() == bmi[rows.start.dt.month < 3].count()


def test_a_formula_under_noise():
    frames = [people(3000, seed) for seed in range(3)]
    spec = {
        "columns": {"tall": {"formula": "height >= 180"}, "kg": {"formula": "`body mass` * 2"}},
        "privacy": {"epsilon": 50.0},
        "charts": {"c": {"type": "bar", "x": "tall", "value": {"mean": "kg", "bounds": [0, 250]}}},
    }
    means = shown(PlainFederation().run(spec, frames).charts["c"])
    assert [means["true"], means["false"]] == pytest.approx([140, 140], abs=2)


def test_the_hour_of_a_time_with_no_date():
    frame = pd.DataFrame({"at": ["07:30", "23:05"]})
    assert computed("hour(at) + minute(at) / 100", frame).tolist() == [7.3, 23.05]
    with pytest.raises(DataError, match="with no date"):
        computed("hour(at) + day(at)", frame)


@pytest.mark.parametrize("engine", ["local", "frame saved for another process"])
def test_a_site_defines_an_agreed_column(engine, tmp_path):
    from fedvis_app.engines import portable
    from tasks.binning import spec_columns

    frames = [people(seed=seed) for seed in range(3)]
    own = frames[0].assign(height=frames[0].height / 2.54).rename(columns={"body mass": "Pfund"})
    formulas = {"height": "height * 2.54", "body mass": "pounds / 2"}
    options = ReadOptions(formulas=formulas, columns={"pounds": "Pfund"})
    source = Source(own.assign(Pfund=own.Pfund * 2), options)
    spec = {
        "columns": {"ratio": {"formula": "`body mass` / height"}},
        "charts": {"c": {"type": "bar", "x": "b", "value": {"mean": "ratio"}}},
    }
    if engine != "local":
        source = portable({"a": source}, spec_columns(load_spec(spec)), tmp_path)["a"]
    means = fedvis_app.run(spec, sites=[source, *frames[1:]])["c"].table["value"]
    rows = pd.concat(frames, ignore_index=True)
    np.testing.assert_allclose(means, (rows["body mass"] / rows.height).groupby(rows.b).mean())


def test_a_site_is_told_of_its_wrong_formula_and_needs_no_path_beside_a_server():
    with pytest.raises(SpecError, match="the formula of 'a': 'a' uses 'b' uses 'a'"):
        ReadOptions.parse({"formulas": {"a": "b", "b": "a"}}, "read")
    server = {"postgres": "postgresql://localhost/clinic", "table": "visits"}
    assert SiteSettings.parse({"version": 1, "datasets": {"d": server}}, "site.toml").datasets
    with pytest.raises(SpecError, match="add the key 'path'"):
        SiteSettings.parse({"version": 1, "datasets": {"d": {}}}, "site.toml")


@pytest.mark.parametrize(
    ("formula", "rule"),
    [
        ("height + b", None),
        ("height + secret", "rule axes: column 'secret'"),
        ("other", "rule axes: column 'secret'"),
        ("patient == 'p7'", "rule person"),
        ("age >= 40 and age < 65", None),
        ("age", "rule finest"),
        ("age + 1", "rule finest"),
        ("age + 1 >= 40", "rule finest"),
        ("age >= height", "rule finest"),
        ("age >= 44", "multiples of 5"),
        ("age == 40", "rule finest"),
        ("age == 'x'", "rule finest"),
        ("weekday(start)", None),
        ("month(start)", None),
        ("start >= '2026-01-05'", None),
        ("days_between(date(start), end)", None),
        ("start >= '2026-01-05T12:00'", "splits a day"),
        ("hour(start)", "rule finest"),
        ("days_between(start, end)", "rule finest"),
    ],
)
def test_a_formula_is_held_to_the_policy_of_its_columns(formula, rule):
    columns = ("it", "other", "height", "b", "age", "start", "end", "patient")
    allow = Allow(axes=columns, person="patient", finest={"age": 5, "start": "day"})
    broken = " ".join(allow.violations(spec_of(formula, "label", other="secret")))
    assert rule in broken if rule else not broken


@pytest.mark.parametrize("columns", [{"it": "patient == 'p7'"}, {"patient": "b"}])
def test_no_formula_reads_or_replaces_the_person(columns):
    spec = spec_of(columns.pop("it", "b"), **columns).model_copy(update={"person": "patient"})
    with pytest.raises(SpecError, match="names people"):
        check_formulas(spec)


def test_a_sites_formula_is_listed_among_its_columns(fedvis, tmp_path):
    people(20).to_csv(tmp_path / "a.csv", index=False)
    said = fedvis("columns", tmp_path / "a.csv", "--read", "formulas.tall=height >= 180")[1]
    assert "tall" in said and "the formula height >= 180" in said
