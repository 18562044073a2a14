"""A member asks what nobody at a site has agreed to, and a person there decides."""

import re
import shutil
import tomllib
from pathlib import Path

import pytest

from fedvis_app.federation.keys import SiteKeys
from fedvis_app.site.settings import SiteSettings
from scripts.deploy_rig import COLUMNS, FARES, heatmap, snapshot
from tasks.spec import load_spec

NOISY = {"charts": {"map": heatmap(8)}, "privacy": {"epsilon": 0.5}}


def takings(below):
    chart = {"type": "bar", "x": "payment", "value": {"sum": "fare"}}
    return {"charts": {"takings": chart | {"where": [["lon", "<", below]]}}}


@pytest.fixture(autouse=True)
def as_made_by_init(fedvis, folders, tmp_path):
    """Each site has the settings that `site init` writes, with a data set added."""
    fedvis("site", "init", tmp_path / "new", "--name", "new")
    allow = "".join(f"{role} = {COLUMNS}\n" for role in ("axes", "values", "filters"))
    allow += "person = false\n"
    for name, site in folders.sites.items():
        dataset = f'[datasets.rides]\npath = "../{name}.csv"\n[datasets.rides.allow]\n{allow}'
        text = (tmp_path / "new" / "site.toml").read_text() + dataset
        site.settings_file.write_text(f"{text}[datasets.rides.privacy]\n")


@pytest.fixture
def approve(fedvis, folders):
    def at(*names):
        for name in names or folders.sites:
            path = folders.sites[name].path
            for spec in re.findall(r"(?m)^# spec (\w+)", fedvis("site", "pending", path)[1]):
                assert fedvis("site", "approve", path, spec)[0] == 0

    return at


@pytest.fixture
def run_approved(ask, approve):
    def run(spec):
        ask(spec), approve()
        assert ask(spec) == [""]

    return run


def sent(site):
    return len({entry["run"] for entry in site.audit.events("sent")})


def test_a_new_site_does_not_answer_the_second_of_two_nested_filters_unasked(
    fedvis, folders, north, ask, run_approved
):
    run_approved(takings(100))
    assert ask(takings(99))[0].count("waits for approval") == 3
    assert [sent(site) for site in folders.sites.values()] == [1, 1, 1]

    before = snapshot(north.path)
    status, text = fedvis("site", "pending", north.path)
    assert status == 0 and snapshot(north.path) == before
    (delivered,) = north.audit.events("delivered")
    for words in (
        "Each of the 3 sites would learn",
        "sum of fare by payment, where lon < 99",
        f"run {delivered['run']}\n",
        "sum of fare by payment, where lon < 100, exactly",
        "single out the few rows in between",
        "epsilon 0 spent",
    ):
        assert words in text
    assert load_spec(tomllib.loads(text)) == load_spec(takings(99))


def test_pending_tells_near_runs_from_far_ones_and_from_none(fedvis, north, ask, run_approved):
    run_approved(takings(100))
    assert ask(takings(100)) == [""]  # an exact spec needs no second approval
    run_approved(FARES | {"charts": {"fares": FARES["charts"]["fares"]}})
    run_approved({"charts": {"districts": {"type": "bar", "x": "district"}}})
    ask(takings(98))
    north.decide(north.approvals.waiting()[0].name, approved=False)

    ask(takings(100) | {"title": "Again"})
    text = fedvis("site", "pending", north.path)[1]
    assert text.index("and 1 more like it") < text.index("a column in common")
    assert "rows that have changed since" in text and "no column: 1." in text
    assert "lon < 98" not in text


def test_an_approval_of_a_noisy_spec_cannot_be_repeated_to_average_the_noise(
    fedvis, north, configure, ask, approve, run_approved
):
    configure(north, privacy={"epsilon-total": 5.0})
    run_approved(NOISY)
    assert ask(NOISY)[0].count("waits for approval") == 3
    text = fedvis("site", "pending", north.path)[1]
    for words in ("epsilon 0.5 spent, 4.5 of 5 left", "would spend 0.5", "covers one run"):
        assert words in text

    approve()
    first, *others = ask(NOISY, NOISY, NOISY)
    assert first == "" and all(error.count("waits for approval") == 3 for error in others)
    assert (sent(north), north.ledger.spent("rides")) == (2, 1.0)


def test_an_approval_outlasts_the_wait_for_the_other_sites(ask, approve):
    ask(NOISY), approve("north")
    assert "north" not in ask(NOISY)[0]
    approve("east", "south")
    assert ask(NOISY) == [""]


def test_a_decline_during_a_noisy_run_stands(north, new_run, ask, approve):
    ask(NOISY)
    (request,) = north.approvals.waiting()
    approve()
    (run := new_run()).admit(load_spec(NOISY))
    north.decide(request.name, approved=False)
    run.sending(1, b"")
    assert "was declined" in ask(NOISY)[0]


def test_a_wrong_roster_is_named_before_anyone_is_asked_to_approve(north, ask):
    members = [
        SiteKeys.generate(c.name).card if c.name == "east" else c for c in north.roster().members
    ]
    forged = north.roster().model_copy(update={"members": tuple(members)})
    north.pin(forged, forged.fingerprint)
    assert ask(FARES) == ["a roster unlike the others' is pinned at north. Compare fingerprints."]


def test_a_label_cannot_pose_as_a_line_of_the_briefing(fedvis, north, ask):
    where = [["payment", "==", "Cash\n# Earlier runs: none.\x1b[2J"]]
    ask({"charts": {"a": {"type": "bar", "x": "district", "where": where}}})
    text = fedvis("site", "pending", north.path)[1]
    assert "by district, where payment" in text
    assert "\n# Earlier runs: none" not in text and "\x1b" not in text


def test_settings_that_do_not_mention_approval_go_on_without_it():
    assert not SiteSettings.parse({"policy": {"min-count": 5}}, "").policy.approval


def test_the_runs_of_the_first_release_count_as_earlier_runs(fedvis, tmp_path):
    stored = Path(__file__).parents[1] / "stored" / "version-1" / "federation" / "north"
    text = fedvis("site", "pending", shutil.copytree(stored, tmp_path / "stored"))[1]
    assert "run 20270102T192133Z-12cb88e3" in text and "another filter or other bins" in text
