"""An analysis at deployed sites: policy, approval and memory see its parts."""

import pandas as pd
import pytest

from fedvis_app.federation.signatures import sign
from fedvis_app.results.result import Result
from fedvis_app.results.run_file import decode_run
from fedvis_app.site.disclosure import who_learns_what
from fedvis_app.site.interface import Terms
from fedvis_app.site.policy import Allow
from strategies.messages import Hello
from strategies.sealed_output import open_output
from tasks.spec import load_spec
from tests.analyses.table_one import figures
from tests.deploy.test_memory import add_rides, pages

TABLE = {"charts": {"table1": {"type": "summary", "by": "payment", "columns": ["fare"]}}}


def latest(site):
    return Result.load(site.path / "charts" / "latest")["table1"].chart


def test_a_table_stands_with_its_date_after_one_new_ride(folders, north, ask):
    assert ask(TABLE) == [""]
    first = pages(folders)
    rides = pd.concat(pd.read_csv(folders.root / f"{name}.csv") for name in folders.sites)
    mean = figures(latest(north))["fare", "", "Overall", "mean"]
    assert mean == pytest.approx(rides.fare.mean())
    assert latest(north).dates is None
    add_rides(folders, "north", 1)
    assert ask(TABLE) == [""]
    assert pages(folders) == first
    page = (north.path / "charts" / "latest" / "index.html").read_text(encoding="utf-8")
    assert "All figures are as of" in page


def test_a_column_that_turns_out_numeric_must_be_allowed_as_a_value(folders, north, ask, configure):
    configure(north, allow={"axes": ["payment", "fare"], "values": [], "filters": []})
    assert "rule values: column 'fare' is not allowed as value" in ask(TABLE)[0]
    assert not list(north.path.glob("published/*/*"))
    configure(north, allow={"values": ["fare"]})
    assert ask(TABLE) == [""]


def test_policy_holds_each_part_and_names_the_analysis():
    allow = Allow(axes=("payment", "fare"), values=("fare",), person=False, finest={"fare": 5})

    def violations(column, **keys):
        table = TABLE["charts"]["table1"] | {"columns": [column], **keys}
        return " ".join(allow.violations(load_spec({"charts": {"table1": table}})))

    coarse = {"column": "fare", "edges": [0, 10, 20, float("inf")]}
    assert violations(coarse) == ""
    assert "rule finest (fare = 5): table1 (" in violations("fare")
    assert "rule axes: column 'tip'" in violations("tip")
    assert "rule filters: column 'payment'" in violations(coarse, where=[["payment", "==", "cash"]])


def test_an_approver_reads_of_it_under_its_own_name():
    words = "\n".join(who_learns_what(load_spec(TABLE), 3, Terms()))
    assert "table1, a summary" in words
    assert "by payment and fare" in words
    assert "table1 (" not in words


def test_a_requester_without_data_gets_the_table_and_none_of_its_parts(
    folders, ask, join, tmp_path
):
    office, text = join("office", has_data=False), load_spec(TABLE).to_text()
    request, once = sign(office.keys(), office.roster(), "run", text)
    assert ask(Hello(text, request)) == [""]
    first = folders.sites["east"].keys().card.member
    result = Result(
        *decode_run(open_output(office.keys().identity, once, first, ask.sealed_output))
    )
    assert {name: result[name].csv for name in result} == pages(folders)
    result.save(tmp_path / "sent")
    assert result["table1"].html in (tmp_path / "sent" / "index.html").read_text(encoding="utf-8")


def test_a_table_without_a_site_is_refused_beside_a_chart_with_it(folders, ask, join):
    three = list(folders.sites)
    join("west")
    assert ask({"charts": {"rides": {"type": "bar", "x": "payment"}}}) == [""]
    (refusal,) = ask(TABLE | {"sites": three})
    assert "with and without west would give away its own figures: table1" in refusal
