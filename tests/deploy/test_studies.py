"""Studies among some of the sites, and what two of them would say of a third."""

import re

import pytest

import fedvis_app
from fedvis_app.coordinator.study import Study
from fedvis_app.federation.keys import SiteKeys
from fedvis_app.federation.signatures import sign
from fedvis_app.site.audit_log import AuditLog
from fedvis_app.site.disclosure import who_learns_what
from fedvis_app.site.interface import Consent, Terms
from fedvis_app.site.overlaps import overlaps_in_words
from fedvis_app.site.statement import statement
from fedvis_app.site.with_and_without import exposures, refusal_text
from scripts.deploy_rig import local_tables, tables, write_spec
from strategies.fedavg import Stopped
from strategies.inquiry import Inquiry
from strategies.messages import Hello
from tasks.spec import load_spec

THREE = ["east", "north", "south"]
PAYMENT = {"type": "bar", "x": {"column": "payment", "categories": ["cash", "card"]}}
ALL = {"charts": {"takings": PAYMENT | {"value": {"sum": "fare"}}}}
SOME = ALL | {"sites": THREE}
REFUSED = "rule with-and-without: charts with and without west"
CONSENT = {"with-and-without": True}


@pytest.fixture
def west(join):
    return join("west")


def is_pooled_from(folders, names):
    expected = local_tables(ALL, [folders.root / f"{name}.csv" for name in names])
    return all(tables(folders.sites[name].path / "charts/latest") == expected for name in names)


def with_word_of(site):
    word = statement(site, site.settings(), Inquiry()).consent
    return Hello(load_spec(SOME).to_text(), consents=[word])


def test_a_study_is_of_its_own_sites_alone(folders, west, ask):
    assert ask(SOME) == [""] and is_pooled_from(folders, THREE)
    assert not list(west.audit.events("asked"))
    files = [folders.root / f"{name}.csv" for name in folders.sites]
    assert local_tables(SOME, files) == local_tables(ALL, files[:3])
    with pytest.raises(fedvis_app.FedvisError, match="no data is given for 'nort'"):
        fedvis_app.run(ALL | {"sites": ["east", "nort", "south"]}, files)


@pytest.mark.parametrize("specs", [(ALL, SOME), (SOME, ALL)])
def test_the_second_of_with_and_without_is_refused(fedvis, folders, north, west, ask, specs):
    assert ask(specs[0]) == [""]
    (failure,) = ask(specs[1])
    assert failure.count(REFUSED) == 3 and "takings (beside takings of run" in failure
    assert len({entry["run"] for entry in north.audit.events("sent")}) == 1
    file = write_spec(folders.root / "second.toml", specs[1])
    assert REFUSED in fedvis("check", file, "--site", north.path)[1]
    assert (
        ask(specs[0]) + ask(specs[1] | {"privacy": {"epsilon": 1}, "charts": {"n": PAYMENT}})
        == [""] * 2
    )


def test_charts_with_no_column_in_common_give_away_a_sites_number_of_rows(west, ask, configure):
    other = SOME | {"charts": {"rides": {"type": "bar", "x": "district"}}}
    configure(west, allow={"with-and-without": False})
    assert ask(ALL) == [""]
    assert ask(other)[0].count(f"{REFUSED} would give away its number of rows: rides (beside") == 3
    configure(west, allow={"with-and-without": "row-count"})
    assert f"{REFUSED} would give away its own figures" in ask(with_word_of(west))[0]
    assert ask(other) == [""]


def test_by_default_a_study_of_other_columns_goes_on_without_a_site(west, ask):
    other = SOME | {"charts": {"rides": {"type": "bar", "x": "district"}}}
    assert ask(ALL) + ask(other) == [""] * 2


@pytest.mark.parametrize(
    ("allow", "spec", "told"),
    [
        ({}, ALL, ["its number of rows"]),
        (CONSENT, ALL, ["its own figures"]),
        ({"with-and-without": False}, ALL, []),
        ({}, {"privacy": {"epsilon": 1}, "charts": {"n": PAYMENT}}, []),
    ],
)
def test_an_approver_is_told_what_its_site_consents_to(
    fedvis, west, ask, configure, allow, spec, told
):
    configure(west, allow=allow, policy={"approval": True})
    ask(spec)
    briefing = fedvis("site", "pending", west.path)[1]
    assert "would learn" in briefing and re.findall(r"may give away (.+?)\.", briefing) == told


def test_consent_in_advance_holds_while_the_site_is_away(folders, west, ask, configure):
    configure(west, allow=CONSENT)
    for spec in (ALL, SOME, ALL, SOME):
        assert ask(spec) == [""] and is_pooled_from(folders, spec.get("sites", folders.sites))


def test_a_box_of_three_sites_does_not_keep_the_figures_of_four(
    folders, north, west, ask, configure
):
    configure(west, allow=CONSENT)
    box = {"charts": {"it": PAYMENT | {"type": "box", "y": "fare"}}}
    assert ask(box) + ask(box | {"sites": THREE}) == [""] * 2
    expected = local_tables(box, [folders.root / f"{name}.csv" for name in THREE])
    assert tables(north.path / "charts/latest") == expected


def test_a_site_that_sits_out_can_consent_and_withdraw(folders, west, ask, configure):
    ask(ALL)
    forged, _ = sign(SiteKeys.generate("west"), west.roster(), "consent", "null")
    of_other_data, _ = sign(west.keys(), west.roster(), "consent", '"trams"')
    assert REFUSED in ask(Hello(load_spec(SOME).to_text(), consents=[forged, of_other_data]))[0]
    configure(west, allow=CONSENT)
    assert ask(with_word_of(west)) == [""] and is_pooled_from(folders, THREE)
    configure(west, allow={"with-and-without": False})
    assert REFUSED in ask(with_word_of(west))[0] and REFUSED in ask(SOME)[0]


def test_a_site_that_has_joined_since_needs_no_consent(folders, ask, join):
    ask(ALL), join("west")
    assert ask(ALL) == [""] and is_pooled_from(folders, folders.sites)


def test_a_site_that_could_not_read_its_data_can_be_left_out(folders, west, ask):
    (folders.root / "west.csv").unlink()
    assert "west could not read" in ask(ALL)[0]
    assert ask(SOME) == [""]


def test_a_site_is_sent_only_the_figures_of_a_study_that_bear_on_its_run(west, ask, configure):
    configure(west, allow=CONSENT)

    def holds_the_study():
        return any(b"takings" in file.read_bytes() for file in west.path.glob("published/*/*"))

    assert ask(SOME) + ask({"charts": {"other": {"type": "bar", "x": "district"}}}) == [""] * 2
    assert not holds_the_study()
    assert ask({"charts": {"other": PAYMENT}}) == [""] and holds_the_study()


def bars(column="sex", **keys):
    return {"charts": {"it": {"type": "bar", "x": column, **keys}}}


def log_of(folder, spec, studies):
    log = AuditLog(folder / "audit.jsonl")
    for run in studies:
        others = sorted(set(ROSTER) - set(run))
        log.append("asked", run=run, spec=spec, members=list(run), sat_out=others)
        log.append("admitted", run=run, dataset="d")
        log.append("delivered", run=run)
    return log


ROSTER = "abcdefg"
JANUARY = [["day", ">=", "2024-01-01"], ["day", "<", "2024-02-01"]]
FEBRUARY = [["day", ">=", "2024-02-01"], ["day", "<", "2024-03-01"]]


@pytest.mark.parametrize(
    ("earlier", "sites", "spec", "exposed"),
    [
        (["abcdefg"], "abcdef", bars(), "g"),
        (["abcdefg"], "abcde", bars(), "fg"),
        (["abcdefg"], "abcd", bars(), ""),
        (["abc"], "abd", bars(), "cd"),
        (["abcdefg", "abc"], "def", bars(), "g"),
        (["abcdefg"], "abcdef", bars("ward", color="sex", value={"mean": "age"}), "g"),
        (["abcdefg"], "abcdef", bars(where=[["day", ">=", "2024-01-31"]]), "g"),
        (["abcdefg"], "abcdef", bars(where=[["day", ">=", "2024-02-01"]]), ""),
        (["abcdefg"], "abcdef", bars("ward"), "g"),
        (["abcdefg"], "abcdef", bars("ward", value={"sum": "cost"}), "g"),
        (["abcdefg"], "abcdef", bars("ward", where=FEBRUARY), ""),
        (["abcdefg"], "abcdef", bars(where=FEBRUARY) | {"timezone": "Asia/Tokyo"}, "g"),
        (["abcdefg"], "abcdef", bars(where=FEBRUARY) | {"columns": {"day": {"title": "D"}}}, ""),
    ],
)
def test_which_sites_a_difference_gives_away(tmp_path, earlier, sites, spec, exposed):
    log = log_of(tmp_path, bars(where=JANUARY), earlier)
    found = exposures(load_spec(spec), sites, ROSTER, "d", log)
    assert "".join(sorted({each.site for each in found})) == exposed
    assert not exposures(load_spec(spec), sites, ROSTER, "another", log)


def computed(formula, spec):
    return spec | {"columns": {"f": {"formula": formula}}}


LINEAR = {"type": "forest", "outcome": "cost", "terms": ["age"]}
ONE, TWO = (bars(where=[["f", "==", n]]) for n in (1, 2))


@pytest.mark.parametrize(
    ("then", "now", "needs"),
    [
        (bars(), bars("ward"), Consent.ROW_COUNT),
        (bars(value={"sum": "cost"}), bars("ward", value={"sum": "cost"}), Consent.ANY_FIGURE),
        (bars("cost"), bars("ward", value={"mean": "cost"}), Consent.ANY_FIGURE),
        (bars(), bars("ward", where=[["sex", "==", "F"]]), Consent.ANY_FIGURE),
        (bars("age"), computed("age > 60", bars("f")), Consent.ANY_FIGURE),
        (bars("cost"), {"charts": {"it": LINEAR}}, Consent.ANY_FIGURE),
        (bars("sex"), {"charts": {"it": LINEAR}}, Consent.ROW_COUNT),
        (computed("age", ONE), computed("age", TWO), Consent.NOTHING),
        (computed("age", ONE), computed("age + 1", TWO), Consent.ANY_FIGURE),
        (bars(type="of a later release"), bars("ward"), Consent.ANY_FIGURE),
    ],
)
def test_what_a_difference_gives_away(tmp_path, then, now, needs):
    found = exposures(load_spec(now), "abcdef", ROSTER, "d", log_of(tmp_path, then, [ROSTER]))
    assert min(each for each in Consent if not refusal_text(found, {"g": each})) == needs


def test_a_decline_gives_the_line_to_run_without_the_site(folders, west, ask, configure):
    def explained():
        (cause,) = ask(ALL)
        return Study().explain(Stopped(cause, {"west": cause}), folders.sites, {})

    configure(west, policy={"approval": True})
    text, waits = explained()
    assert waits and "sites =" not in text
    west.decide(west.approvals.waiting()[0].name, approved=False)
    text, waits = explained()
    assert not waits and text.endswith('\nsites = ["east", "north", "south"]')
    assert Study().line_without(["south"], THREE) == ""


def test_an_approver_sees_the_formulas_and_that_an_earlier_one_was_close(tmp_path):
    then, now = (computed(f"age < {age}", bars(where=[["f", "==", True]])) for age in (44, 45))
    assert "  - f = 'age < 45'" in who_learns_what(load_spec(now), 3, Terms())
    words = "\n".join(overlaps_in_words(load_spec(now), "d", log_of(tmp_path, then, [ROSTER])))
    assert "the same figure under another filter" in words


def test_the_coordinator_reads_a_spec_with_an_open_edge():
    chart = {"type": "bar", "x": {"column": "fare", "edges": [-float("inf"), 10, float("inf")]}}
    assert Study.of(load_spec(SOME | {"charts": {"it": chart}}).to_text()).sites == THREE
