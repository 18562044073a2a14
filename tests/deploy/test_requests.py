"""Who asks, as each site finds out for itself from what the coordinator passes on."""

import shutil
import time
from unittest.mock import patch

import pytest
from msgspec.structs import replace

from fedvis_app.client_app import LiveRuns
from fedvis_app.federation.keys import SiteKeys
from fedvis_app.federation.signatures import sign
from fedvis_app.flower.bundle import BUNDLE_HASH
from fedvis_app.flower.grids import LocalGrid
from fedvis_app.results.result import Result
from fedvis_app.results.run_file import decode_run
from fedvis_app.site.deployed_site import DeployedSite
from fedvis_app.site.site_folder import SiteFolder
from scripts.deploy_rig import heatmap, tables
from strategies import wire
from strategies.fedavg import EncryptedFedAvg, Stopped
from strategies.messages import Hello
from strategies.sealed_output import open_output
from tasks.spec import load_spec
from tests.stored.test_version_1 import SAMPLES

MAP = {"charts": {"map": heatmap(8)}}
TEXT = load_spec(MAP).to_text()


def asked_by(member, spec=MAP):
    text = load_spec(spec).to_text()
    return Hello(text, sign(member.keys(), member.roster(), "run", text)[0])


def names_in_logs(folders):
    return [[each["by"] for each in site.audit.events("asked")] for site in folders.sites.values()]


def test_every_log_names_who_asked_and_a_request_serves_once(folders, north, ask):
    hello = asked_by(north)
    assert ask(hello) + ask(MAP) == ["", ""]
    assert ask(hello)[0].count("used before") == 3
    assert names_in_logs(folders) == [["north", "the coordinator", None]] * 3


def test_no_site_answers_a_request_that_is_not_the_members_own(folders, north, ask):
    keys, roster, real = north.keys(), north.roster(), asked_by(north).request
    with patch.object(time, "time", lambda: real.time - 3700):
        old, _ = sign(keys, roster, "run", TEXT)
    elsewhere = roster.model_copy(update={"address": "127.0.0.1:1"})
    for request, words in [
        (sign(SiteKeys.generate("north"), roster, "run", TEXT)[0], "not signed with the key"),
        (sign(SiteKeys.generate("nobody"), roster, "run", TEXT)[0], "not on the roster"),
        (replace(real, signer="east"), "not signed with the key"),
        (replace(real, nonce=bytes(32)), "not signed with the key"),
        (replace(old, time=real.time), "not signed with the key"),
        (old, "over an hour"),
        (asked_by(north, MAP | {"title": "Another"}).request, "signed something else"),
        (sign(keys, roster, "inquire", TEXT)[0], "signed something else"),
        (sign(keys, elsewhere, "run", TEXT)[0], "another roster"),
    ]:
        assert ask(Hello(TEXT, request))[0].count(words) == 3
    assert {name for log in names_in_logs(folders) for name in log} == {None}
    assert ask(Hello(TEXT, real)) == [""]  # none of those has used it up


def test_sites_that_are_told_of_different_requesters_send_nothing(folders, north):
    sites = list(folders.sites.values())

    class Grid(LocalGrid):
        def send_and_receive(self, messages, *, timeout=None):
            first, *rest = messages
            if isinstance(wire.unpack(first.content), Hello):
                first.content = wire.pack(Hello(TEXT))
            return super().send_and_receive([first, *rest])

    runs = LiveRuns(lambda node: DeployedSite(sites[node.node_id - 1], 1, BUNDLE_HASH))
    with pytest.raises(Stopped, match="failed its checks"):
        EncryptedFedAvg(asked_by(north), [1, 2, 3]).run(Grid(runs.app, 3), 60, lambda _: None)
    assert not any(list(site.audit.events("sent")) for site in sites)


def test_a_policy_limits_who_may_ask(folders, north, ask, configure):
    configure(north, policy={"requesters": ["east"]})
    assert "north refused: rule requesters: it takes no spec from the coordinator" in ask(MAP)[0]
    assert "takes no spec from south" in ask(asked_by(folders.sites["south"]))[0]
    assert ask(asked_by(folders.sites["east"])) == [""]


def test_an_approval_names_one_requester(fedvis, folders, north, ask, configure):
    configure(north, policy={"approval": True})
    ask(asked_by(folders.sites["east"]))
    assert "# asked by east" in fedvis("site", "pending", north.path)[1]
    north.decide(north.approvals.waiting()[0].name, approved=True)
    assert [each["by"] for each in north.audit.events("approved")] == ["east"]
    assert "waits for approval" in ask(asked_by(folders.sites["south"]))[0]
    assert ask(asked_by(folders.sites["east"])) == [""]


def test_a_member_with_no_data_gets_what_is_published_and_no_more(folders, north, ask, join):
    office, east = join("office", has_data=False), folders.sites["east"]
    spec = {"charts": {"map": heatmap(8), "field": heatmap(16, model="field", rounds=2)}}
    text, keys = load_spec(spec).to_text(), office.keys()
    request, once = sign(keys, office.roster(), "run", text)
    assert ask(Hello(text, request)) == [""]
    sealed, first = ask.sealed_output, east.keys().card.member
    assert len(sealed) == 32 + 2**16 + 16

    outcome, traffic = decode_run(open_output(keys.identity, once, first, sealed))
    assert (outcome.views, outcome.models, outcome.errors) == ([], {}, {})
    result = Result(outcome, traffic)
    assert {name: result[name].csv for name in result} == tables(north.path / "charts/latest")
    assert (result.report["sites"], result.report["members"]) == (3, list(folders.sites))
    assert outcome.fingerprint == outcome.of_spec(load_spec(spec)).fingerprint
    assert [each["to"] for each in east.audit.events("released")] == ["office"]

    assert open_output(north.keys().identity, once, first, sealed) is None
    assert open_output(keys.identity, keys.identity, first, sealed) is None
    assert open_output(keys.identity, once, north.keys().card.member, sealed) is None
    assert ask(asked_by(north)) == [""] and ask.sealed_output == b""


def test_a_member_with_no_data_is_no_site(north, ask, join, configure):
    join("office", has_data=False)
    configure(north, policy={"min-sites": 4})
    assert "it needs 4 sites, and the roster has 3" in ask(MAP)[0]
    roster = north.roster()
    assert "office (no data)" in roster.summary and "office" not in roster.roster.names
    promoted = tuple(card.model_copy(update={"data": None}) for card in roster.members)
    assert roster.model_copy(update={"members": promoted}).fingerprint != roster.fingerprint


def test_the_first_releases_keys_and_roster_sign_requests(folders, ask, tmp_path):
    stored = shutil.copytree(SAMPLES / "federation", tmp_path / "stored")
    folders.sites = {name: SiteFolder.open(stored / name) for name in folders.sites}
    spec = load_spec(stored / "exact.toml")
    assert ask(spec) == [""]  # as it was approved then
    assert ask(asked_by(folders.sites["north"], spec))[0].count("waits for approval") == 3
    for site in folders.sites.values():
        (request,) = (each for each in site.approvals.waiting() if each.requester == "north")
        site.decide(request.name, approved=True)
    assert ask(asked_by(folders.sites["north"], spec)) == [""]
