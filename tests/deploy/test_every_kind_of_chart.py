"""What a deployment adds to a run holds for analyses, regions and formulas too."""

from pathlib import Path

import pytest

from fedvis_app.federation.signatures import sign
from fedvis_app.results.result import Result
from fedvis_app.results.run_file import decode_run
from fedvis_app.site.filing import file_run
from scripts.deploy_rig import local_tables, tables, write_rides
from strategies.messages import Hello
from strategies.sealed_output import open_output
from tasks.spec import load_spec
from tasks.spec.analysis_spec import analysis_names

WARDS = str(Path(__file__).parents[2] / "examples" / "charts" / "wards.geojson")
CASH = [["payment", "==", "cash"]]
CHARTS = {
    "summary": {"type": "summary", "columns": ["fare", "district"], "by": "payment"},
    "survival": {"type": "survival", "time": "fare", "event": CASH, "color": "district"},
    "forest": {"type": "forest", "outcome": CASH, "terms": ["fare"]},
    "correlation": {"type": "correlation", "columns": ["fare", "lon", "lat"]},
    "trend": {"type": "scatter", "x": "lon", "y": "fare", "trend": True},
    "regions": {
        "type": "bar",
        "x": {"regions": WARDS, "name": "name", "lon": "lon", "lat": "lat"},
        "value": {"sum": "fare"},
    },
    "formula": {"type": "bar", "x": "dear"},
    "number": {"type": "number", "value": {"median": "fare"}},
}
COLUMNS = {"dear": {"formula": "fare > 20"}}
TAKINGS = {"charts": {"takings": {"type": "histogram", "x": "fare"}}}
THREE = ["east", "north", "south"]

each_kind = pytest.mark.parametrize(
    "spec",
    [{"columns": COLUMNS, "charts": {"it": chart}} for chart in CHARTS.values()],
    ids=list(CHARTS),
)


def test_no_analysis_is_left_out_here():
    assert set(analysis_names()) <= set(CHARTS)


@each_kind
def test_it_is_approved_sent_to_a_requester_and_then_refused_without_a_site(
    fedvis, folders, north, join, ask, configure, spec
):
    configure(join("west"), allow={"with-and-without": False})
    office, files = join("office", has_data=False), sorted(folders.root.glob("*.csv"))
    write_rides(files, 2000)
    configure(north, policy={"approval": True})
    text, keys = load_spec(spec).to_text(), office.keys()

    ask(Hello(text, sign(keys, office.roster(), "run", text)[0]))
    lines = fedvis("site", "pending", north.path)[1].splitlines()
    words = "\n".join(line for line in lines if line.startswith("#"))
    assert "fare" in words and "An approval covers" in words
    north.decide(north.approvals.waiting()[0].name, approved=True)

    request, once = sign(keys, office.roster(), "run", text)
    assert ask(Hello(text, request)) == [""]
    first = folders.sites["east"].keys().card.member
    outcome, traffic = decode_run(open_output(keys.identity, once, first, ask.sealed_output))
    file_run(filed := office.path / "charts" / "study" / "run", outcome, traffic, None)
    assert not outcome.views and len(outcome.charts["it"].cells)
    assert tables(filed) == tables(north.path / "charts/latest") == local_tables(spec, files)
    sent, own = (Result.load(each).report for each in (filed, north.path / "charts/latest"))
    assert sent["charts"] == own["charts"]

    for later in (spec, TAKINGS):
        (failure,) = ask(later | {"sites": THREE})
        assert failure.count("without west would give away its own figures") == 3
    other = {"sites": THREE, "charts": {"n": {"type": "number"}}}
    assert ask(other)[0].count("without west would give away its number of rows") == 3
