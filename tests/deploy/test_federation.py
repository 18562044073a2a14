"""Real processes and real TLS. Each test leaves the federation for the next to use as it is."""

import json
import re
import shutil
import signal
import ssl
import struct
import sys
import time
from pathlib import Path

import httpx
import msgspec
import pytest
from filelock import FileLock
from flwr.proto.control_pb2 import RegisterNodeRequest
from flwr.proto.fleet_pb2 import ActivateNodeRequest
from flwr.supercore.protobuf.translation import PROTOBUF_REQUEST_TYPES

import fedvis_app
import fedvis_app.express as fx
from fedvis_app.coordinator import control
from fedvis_app.coordinator.fleet_router import FLEET_CALLS, MAX_BODY
from fedvis_app.engines.loopback import COORDINATOR
from fedvis_app.federation.files import DeploymentError
from fedvis_app.federation.keys import SiteKeys, make_certificate
from fedvis_app.federation.signatures import HEADER, sign
from fedvis_app.site.site_folder import SiteFolder
from scripts.deploy_rig import (
    FARES,
    Submission,
    edited_bundle,
    heatmap,
    local_tables,
    loopback,
    open_settings,
    snapshot,
    tables,
    write_spec,
)
from tasks.spec import load_spec

pytestmark = pytest.mark.processes

NAMES = ("east", "north", "south")
MAP = {"charts": {"map": heatmap(8)}}


def variant(name):
    return sys.executable, str(Path(__file__).with_name("variants.py")), name


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with loopback(tmp_path_factory.mktemp("federation"), NAMES) as deployment:
        deployment.start(COORDINATOR, variant("recording"))
        deployment.start_all()
        submit(deployment, MAP)
        yield deployment


@pytest.fixture
def federation(running):
    files = [site.settings_file for site in running.sites.values()] + data(running)
    kept = {file: file.read_bytes() for file in files}
    yield running
    for file, content in kept.items():
        file.write_bytes(content)
    running.pin_everywhere()
    running.start_all()
    submit(running, MAP)  # whatever went wrong, the next run works


def data(federation):
    return [federation.root / f"{name}.csv" for name in NAMES]


def latest(federation):
    return [site.path / "charts" / "latest" for site in federation.sites.values()]


def charts(federation):
    return snapshot(*(site.path / "charts" for site in federation.sites.values()))


def submit(federation, spec, watch=lambda event: None):
    return control.submit(federation.coordinator.path, load_spec(spec).to_text(), 120, watch)


def by_command(federation, spec, *options):
    file = write_spec(federation.root / f"{time.monotonic_ns()}.toml", spec)
    return Submission(file, federation.coordinator.path, *options)


def failure(federation, spec, watch=lambda event: None):
    """The message of a run that must fail, and must leave every site's charts alone."""
    before = charts(federation)
    with pytest.raises(DeploymentError) as error:
        submit(federation, spec, watch)
    assert charts(federation) == before
    return str(error.value)


def at_exchange(number, action):
    return lambda event: action() if event.get("exchange") == number else None


def last_run(site):
    entries = [entry for entry in site.audit.entries() if "run" in entry]
    return [entry for entry in entries if entry["run"] == entries[-1]["run"]]


def test_every_site_gets_the_local_engines_tables_and_an_account(federation):
    ending = by_command(federation, FARES).ending()
    assert ending.status == 0, ending.text
    expected = local_tables(FARES, data(federation))
    assert [tables(folder) for folder in latest(federation)] == [expected] * 3

    north = federation.sites["north"]
    asked, admitted, *sent, delivered = last_run(north)
    assert load_spec(asked["spec"]) == load_spec(FARES)
    assert asked["roster"] == north.roster().fingerprint
    assert (admitted["event"], delivered["event"]) == ("admitted", "delivered")
    report = json.loads((Path(delivered["folder"]) / "report.json").read_text())
    assert [entry["step"] for entry in sent] == list(range(1, report["exchanges"] - 1))


def test_ten_charts_take_the_exchanges_of_two(federation):
    def forget():
        for site in federation.sites.values():
            shutil.rmtree(site.path / "published")

    def exchanges(spec):
        forget()  # comparing with earlier runs takes more
        events = []
        submit(federation, spec, events.append)
        return sum("exchange" in event for event in events)

    ten = {"charts": {f"map{bins}": heatmap(bins) for bins in range(8, 28, 2)}}
    two = {"charts": {f"map{bins}": heatmap(bins) for bins in (8, 10)}}
    assert exchanges(ten) == exchanges(two) <= 5
    forget()  # or later runs would withhold cells beside these maps, which a rehearsal does not


def test_two_specs_submitted_together_both_finish(federation):
    specs = [FARES, {"charts": {"districts": {"type": "bar", "x": "district"}}}]
    east = federation.sites["east"]
    with FileLock(east.path / "audit.lock"):  # holds the first until the second is queued
        runs = [by_command(federation, specs[0]).until("exchange 1")]
        runs.append(by_command(federation, specs[1]).until("waiting for an earlier run"))
    for spec, run in zip(specs, runs, strict=True):
        ending = run.ending()
        assert ending.status == 0, ending.text
        run_name = re.search(r"Run (\w+) is done", ending.text)[1]
        (folder,) = (east.path / "charts").glob(f"*/*-{run_name}")
        assert tables(folder) == local_tables(spec, data(federation))


def test_the_strictest_min_count_holds_at_every_site(federation, configure):
    configure(federation.sites["south"], policy={"min-count": 200})
    loose = {"charts": {"map": heatmap(8, **{"min-count": 0})}}
    submit(federation, loose)
    strict = local_tables({"charts": {"map": heatmap(8, **{"min-count": 200})}}, data(federation))
    assert tables(latest(federation)[0]) == strict != local_tables(loose, data(federation))


def test_nothing_of_the_rows_reaches_the_coordinator(federation):
    label, number, unreadable = "Quokka-Pay", 987654.25, "Wombat-4711"
    file = data(federation)[1]
    with file.open("a") as rows:
        rows.write(f'-30,38.5,"{label}","Harbour",{number}\n' * 4321)
    submit(federation, FARES)
    assert label in tables(latest(federation)[0])["payment"]
    with file.open("a") as rows:
        rows.write(f'-30,38.5,"{label}","Harbour",{unreadable}\n')
    message = failure(federation, FARES)
    assert message.startswith("north could not read its data")
    assert unreadable in federation.sites["north"].error_file.read_text()

    kept = [*federation.coordinator.path.iterdir(), federation.root / "coordinator.log"]
    kept += [federation.root / "received.bin", federation.root / "east.log"]
    seen = message.encode() + b"".join(path.read_bytes() for path in kept if path.is_file())
    assert b"north" in seen and b"Contribution" in seen  # the recording works
    markers = [label.encode(), label.lower().encode(), unreadable.encode(), b"987654.2"]
    for order in "<>":
        markers += [struct.pack(f"{order}d", value) for value in (number, number * 4321)]
        markers += [struct.pack(f"{order}q", value) for value in (4321, int(number * 4321e9))]
    assert [marker for marker in markers if marker in seen] == []


def test_the_sites_port_takes_no_runs_and_no_nodes(federation):
    roster, stranger = federation.coordinator.roster(), SiteKeys.generate("stranger").card
    trust = ssl.create_default_context(cadata=roster.certificate)
    headers = {"content-type": "application/protobuf"}
    with httpx.Client(
        base_url=f"https://{roster.address}", verify=trust, headers=headers, trust_env=False
    ) as port:
        register = RegisterNodeRequest(public_key=stranger.node_pem).SerializeToString()
        paths = {path for _, path in PROTOBUF_REQUEST_TYPES}
        paths -= {f"/v1/fleet/{call}" for call in FLEET_CALLS}
        assert {"/v1/control/start-run", "/v1/fleet/register-node"} < paths
        for path in [*paths, "/docs", "/v1/fleet/%2e%2e/control/register-node"]:
            assert port.post(path, content=register).status_code == 404, path

        member = ActivateNodeRequest(public_key=roster.members[0].node_pem, heartbeat_interval=30)
        unsigned = port.post("/v1/fleet/activate-node", content=member.SerializeToString())
        assert unsigned.status_code == 401
        for body, status in [
            (b"x" * 2**13, 401),
            (b"x" * (MAX_BODY + 1), 413),
            (iter([b"x"]), 411),
        ]:
            assert port.post("/v1/fleet/push-object", content=body).status_code == status
    assert (federation.coordinator.path / control.SOCKET).stat().st_mode & 0o077 == 0


def test_a_member_asks_from_python_and_gets_the_result(federation):
    connection = fedvis_app.connect(federation.sites["south"].path)
    result = connection.run(FARES)
    assert {name: result[name].csv for name in result} == local_tables(FARES, data(federation))
    assert [last_run(site)[0]["by"] for site in federation.sites.values()] == ["south"] * 3
    assert fx.bar(connection, x="payment", value={"mean": "fare"}).csv == result["payment"].csv
    assert connection.columns()["rides"]["fare"] == ["axis", "value", "filter"]


def test_the_coordinator_takes_a_signed_request_once_and_no_forged_one(federation):
    north, text = federation.sites["north"], '{"type": "Inquiry"}'
    roster = north.roster()
    trust = ssl.create_default_context(cadata=roster.certificate)

    def post(request, body=text, ask="inquire"):
        headers = {HEADER: msgspec.json.encode(request).decode()} if request else {}
        url = f"https://{roster.address}/v1/fedvis/{ask}"
        answer = httpx.post(url, content=body, headers=headers, verify=trust, trust_env=False)
        return answer.status_code, answer.json().get("failed", "")

    own, _ = sign(north.keys(), roster, "inquire", text)
    for (status, cause), words in [
        (post(None), "not a signed request"),
        (post(sign(SiteKeys.generate("north"), roster, "inquire", text)[0]), "not signed with"),
        (post(sign(SiteKeys.generate("nobody"), roster, "inquire", text)[0]), "not on the roster"),
        (post(own, text + " "), "signed something else"),
        (post(own, ask="run"), "signed something else"),
    ]:
        assert status == 401 and words in cause
    assert post(own) == (200, "")
    assert "used before" in post(own)[1]


def test_a_member_with_no_data_waits_for_approval_and_gets_the_published_charts(
    fedvis, federation, configure
):
    office, north = federation.root / "office", federation.sites["north"]
    assert fedvis("site", "init", office, "--name", "office", "--no-data")[0] == 0
    fedvis("coordinator", "add", federation.coordinator.path, office / "office.card")
    federation.sites["office"] = SiteFolder.open(office)
    try:
        federation.pin_everywhere()
        del federation.sites["office"]
        assert "nothing to start" in fedvis("site", "start", office)[1]
        configure(north, policy={"approval": True}, allow={"values": ["fare"]})
        assert "value only at east, south" in fedvis("columns", "--site", office)[1]

        spec = write_spec(federation.root / "asked.toml", FARES | {"title": "Fares, 2024"})
        status, text = fedvis("submit", spec, "--site", office)
        assert status == 1 and "add --wait" in text
        assert re.search("north +waiting", fedvis("specs", "--site", office)[1])
        run = Submission(spec, office, "--wait").until("waiting for north (approval)")
        north.decide(north.approvals.waiting()[0].name, approved=True)
        assert run.ending().status == 0
        assert re.search("(?s)done in run.*north +approved", fedvis("specs", "--site", office)[1])
        assert tables(office / "charts/fares-2024/latest") == local_tables(FARES, data(federation))
    finally:
        federation.coordinator.remove("office")


def stop(federation, name):
    federation.processes[name].terminate()
    federation.processes[name].wait(30)
    federation.kill(name)


def test_approvers_see_a_spec_while_another_site_is_offline(federation, configure):
    east, south = federation.sites["east"], federation.sites["south"]
    for site in (east, south):
        configure(site, policy={"approval": True})
    stop(federation, "north"), stop(federation, "south")
    run = by_command(federation, MAP | {"title": "Early"}, "--wait").until("east (approval)")
    east.decide(east.approvals.waiting()[0].name, approved=True)
    federation.start("south")
    run.until("north (offline), south (approval)")
    assert [entry["event"] for entry in last_run(east)] == ["asked", "postponed"]
    south.decide(south.approvals.waiting()[0].name, approved=False)
    ending = run.ending()
    assert ending.status == 1 and re.search("offline: north.*\nsouth .* was declined", ending.text)


def test_waiting_outlasts_a_site_that_is_offline(federation):
    stop(federation, "north")
    spec = write_spec(federation.root / "noised.toml", MAP | {"privacy": {"epsilon": 0.01}})
    run = Submission(spec, federation.sites["east"].path, "--wait").until("north (offline)")
    federation.start("north")
    ending = run.ending()
    assert ending.status == 0 and 'sites = ["east", "south"]' in ending.text


def test_a_member_that_hangs_up_cancels_its_run(federation):
    spec = write_spec(federation.root / "left.toml", FARES)
    with FileLock(federation.sites["east"].path / "audit.lock"):
        run = Submission(spec, federation.sites["north"].path).until("waiting for east")
        run.process.kill()
        run.ending()
    submit(federation, MAP)
    *_, ending = federation.sites["north"].audit.events("failed")
    assert "the requester cancelled" in ending["cause"]


def test_a_refusal_names_the_site_and_the_rule(federation, configure):
    configure(federation.sites["north"], allow={"values": []})
    before = charts(federation)
    ending = by_command(federation, FARES).ending()
    assert ending.status == 1 and "north refused: rule values: column 'fare'" in ending.text
    assert charts(federation) == before
    assert [entry["event"] for entry in last_run(federation.sites["north"])] == ["asked", "refused"]
    assert "north refused" in last_run(federation.sites["east"])[-1]["cause"]


def test_a_spec_runs_once_it_is_approved(federation, configure):
    configure(north := federation.sites["north"], policy={"approval": True})
    run = by_command(federation, FARES, "--wait").until("north refused: rule approval")
    north.decide(north.approvals.waiting()[0].name, approved=True)
    assert run.ending().status == 0


def test_an_unwritable_output_folder_stops_the_run_before_anything_is_sent(federation):
    north = federation.sites["north"]
    north.settings().model_copy(update={"output": "keys.toml/charts"}).write(north.settings_file)
    assert "north cannot write to its output folder" in failure(federation, MAP)
    assert "sent" not in [entry["event"] for entry in last_run(federation.sites["east"])]


def test_a_spent_budget_refuses_also_after_a_restart(federation, configure):
    configure(federation.sites["north"], privacy={"epsilon-total": 1.0})
    noised = MAP | {"privacy": {"epsilon": 0.6}}
    before = federation.sites["east"].ledger.spent("rides")
    submit(federation, noised)
    assert "north refused: rule epsilon-total" in failure(federation, noised)
    federation.kill("north")
    federation.start("north")  # while the coordinator still takes it for online
    assert "north refused: rule epsilon-total" in failure(federation, noised)
    assert federation.sites["east"].ledger.spent("rides") == pytest.approx(before + 0.6)


def test_a_site_that_was_too_busy_for_the_abort_still_frees_its_budget(federation, configure):
    east, south = federation.sites["east"], federation.sites["south"]
    configure(east, privacy={"epsilon-total": east.ledger.spent("rides") + 1.5})
    configure(south, privacy={"epsilon-per-run": 0.5})
    noised = MAP | {"privacy": {"epsilon": 1.0}}
    earlier = last_run(east)
    with FileLock(south.path / "audit.lock"):  # holds the refusal back
        run = by_command(federation, noised).until("waiting for south")
        assert last_run(east) != earlier
        federation.processes["east"].send_signal(signal.SIGSTOP)
    try:
        assert "south refused" in run.ending().text
    finally:
        federation.processes["east"].send_signal(signal.SIGCONT)
    configure(south, privacy={"epsilon-per-run": 1.0})
    submit(federation, noised)


def test_a_site_killed_mid_run_fails_it_when_it_returns(federation):
    def restart():
        federation.kill("north")
        federation.start("north")

    assert "north was restarted during the run" in failure(
        federation, FARES, at_exchange(3, restart)
    )
    assert [last_run(site)[-1]["event"] for site in federation.sites.values()] == ["failed"] * 3


def test_a_site_that_is_stopped_logs_out_and_exits_cleanly(federation):
    federation.processes["north"].terminate()
    assert federation.processes["north"].wait(30) == 0
    assert not control.online(federation.coordinator.path)["north"]
    federation.kill("north")


def test_leaving_cancels_the_run(federation):
    before = charts(federation)
    with FileLock(federation.sites["east"].path / "audit.lock"):
        run = by_command(federation, FARES).until("exchange 1")
        run.process.send_signal(signal.SIGINT)
        assert run.ending().status != 0
    submit(federation, {"charts": {"other": heatmap(4)}})
    assert not any(path.name == "payment.csv" for path in charts(federation).keys() - before.keys())
    assert "the requester cancelled" in federation.sites["north"].audit.path.read_text()


def test_a_swapped_key_in_one_sites_roster_stops_the_run(federation):
    north = federation.sites["north"]
    members = [
        SiteKeys.generate(c.name).card if c.name == "east" else c for c in north.roster().members
    ]
    forged = north.roster().model_copy(update={"members": tuple(members)})
    north.pin(forged, forged.fingerprint)
    assert "a roster unlike the others' is pinned at north" in failure(federation, MAP)


def test_a_node_takes_part_only_when_everyone_has_pinned_it(federation):
    west = SiteFolder.create(federation.root / "west", "west")
    open_settings(data(federation)[0]).write(west.settings_file)
    roster = federation.coordinator.roster()
    own = roster.model_copy(update={"members": (*roster.members, west.keys().card)})
    west.pin(own, own.fingerprint)
    federation.coordinator.add([west.keys().card])
    federation.start("west")
    federation.await_sites()
    assert "not on the roster: west" in failure(federation, MAP)

    federation.sites["west"] = west
    federation.pin_everywhere()
    assert submit(federation, MAP)["sites"] == [*NAMES, "west"]

    del federation.sites["west"]
    federation.coordinator.remove("west")
    assert federation.processes["west"].wait(60) == 1
    assert "not on the coordinator's roster" in federation.log("west")
    assert "the coordinator has removed west" in failure(federation, MAP)
    federation.kill("west")


def test_a_site_does_not_speak_to_another_certificate(federation):
    federation.kill("north")
    north = federation.sites["north"]
    other = north.roster().model_copy(update={"certificate": make_certificate("127.0.0.1")[0]})
    north.pin(other, other.fingerprint)
    federation.start("north")
    assert federation.processes["north"].wait(60) == 1
    assert "does not show the certificate" in federation.log("north")
    federation.kill("north")


def test_a_site_of_another_protocol_is_told_so(federation):
    federation.kill("north")
    federation.start("north", variant("next_protocol"))
    assert "north cannot take part: it speaks protocol" in failure(federation, MAP)
    assert "Install the same release" in federation.log("north")
    federation.kill("north")


def test_a_coordinator_killed_mid_run_fails_it_and_the_sites_come_back(federation):
    kill = at_exchange(3, lambda: federation.kill(COORDINATOR))
    assert "the coordinator stopped during the run" in failure(federation, FARES, kill)
    federation.start_all()
    assert (
        "connection to the coordinator was lost" in last_run(federation.sites["east"])[-1]["cause"]
    )


def test_an_edited_bundle_is_refused_and_its_code_does_not_run(federation):
    trace = federation.root / "the-bundle-ran"
    (federation.root / "edited.fab").write_bytes(edited_bundle(trace))
    federation.kill(COORDINATOR)
    federation.start(COORDINATOR, variant("edited_bundle"))
    federation.await_sites()
    assert "north refused: the run came with an app bundle" in failure(federation, MAP)
    assert not trace.exists()
    federation.kill(COORDINATOR)
