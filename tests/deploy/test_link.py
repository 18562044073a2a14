"""What the link between a site and the coordinator does when it is cut, or misused."""

import ssl
import threading
import time
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from flwr.app import Message, Metadata
from flwr.app.message import make_message
from flwr.common.constant import SUPERLINK_NODE_ID
from flwr.supercore.heartbeat import HeartbeatSender
from flwr.supercore.inflatable.inflatable_object import get_all_nested_objects, get_object_tree
from flwr.supercore.run import RunNotRunningException

from fedvis_app.coordinator.coordinator_process import node_keys
from fedvis_app.coordinator.deployed_grid import DeployedGrid
from fedvis_app.federation.cards import split_address
from fedvis_app.flower import link_state
from fedvis_app.flower.bundle import BUNDLE_HASH
from fedvis_app.flower.envelopes import with_id
from fedvis_app.flower.supernode import NodeConnection, connect
from fedvis_app.site.retries import SessionLost, call_with_retries
from fedvis_app.site.site_process import answer_messages
from strategies import wire
from strategies.messages import Abort, Done


def instruction(run_id, node, text="hello"):
    metadata = Metadata(run_id, "", SUPERLINK_NODE_ID, node, "", "", time.time(), 60, "train")
    return make_message(metadata, wire.pack(Abort(text)))


def posted(state, run, node):
    (message_id,) = state.post(run, [instruction(run, node)])
    return state.message_ins_store[message_id]


@pytest.fixture
def state(folders, monkeypatch):
    monkeypatch.setattr(link_state, "LONG_POLL_SECONDS", 0)
    state = link_state.RosterLinkState(partial(node_keys, folders.coordinator))
    for node in state.members().values():
        state.activate_node(node, 15)
    return state


@pytest.fixture
def run(state):
    with state.running() as run:
        yield run


def test_a_message_is_offered_until_the_site_confirms_it(state, run):
    north = state.members()["north"]
    message = posted(state, run, north)
    assert state.get_message_ins(north, 1) == state.get_message_ins(north, 1) == [message]
    assert state.get_message_ins(state.members()["east"], 1) == []
    state.object_store.delete(message.metadata.message_id)
    assert state.get_message_ins(north, 1) == []


def test_a_reply_counts_once_it_is_whole_and_its_parts_may_come_twice(state, run):
    message = posted(state, run, state.members()["north"])
    state.object_store.delete(asked := message.metadata.message_id)
    reply, session = (
        with_id(Message(wire.pack(Done()), reply_to=message)),
        state.start_session(run),
    )
    state.store_message_and_object_tree(reply, get_object_tree(reply), session)
    for name, part in get_all_nested_objects(reply).items():
        assert state.take_reply(asked) is None
        assert all(state.store_object(run, session, name, part.deflate()) for _ in "12")
    assert wire.unpack(state.take_reply(asked).content) == Done()
    assert len(state.object_store) == 0


def test_a_site_cannot_instruct_another(state, run):
    east = state.members()["east"]
    forged, session = with_id(instruction(run, east)), state.start_session(run)
    state.store_message_and_object_tree(forged, get_object_tree(forged), session)
    assert state.get_message_ins(east, 1) == []


def test_a_run_stops_waiting_for_a_site_that_went_offline(state, run):
    north = state.members()["north"]
    grid = DeployedGrid(state, run, state.members(), lambda sites: None)
    state.deactivate_node(north)
    assert grid.send_and_receive([instruction(run, north)], timeout=5) == []
    assert grid.lost == {"north": "went offline"}


def test_a_reply_is_not_whole_by_objects_that_another_site_uploaded(state, run):
    nodes = [state.members()[name] for name in ("east", "north")]
    uploads = []
    for message in [posted(state, run, node) for node in nodes]:
        reply = with_id(Message(wire.pack(Done()), reply_to=message))
        session = state.start_session(run)
        state.store_message_and_object_tree(reply, get_object_tree(reply), session)
        uploads.append((session, reply))
    (session, east), (own_session, north) = uploads
    for name, part in get_all_nested_objects(east).items():
        state.store_object(run, session, name, part.deflate())
    state.store_object(run, own_session, north.object_id, north.deflate())
    assert state.take_reply(east.metadata.reply_to_message_id) is not None
    assert state.take_reply(north.metadata.reply_to_message_id) is None  # it is still uploading


@pytest.mark.parametrize("cause", [RunNotRunningException(), ValueError("damaged")])
def test_a_message_that_is_cut_off_costs_only_itself(north, cause):
    cut_off, current = with_id(instruction(1, 5, "cut off")), with_id(instruction(2, 5))
    offers = [(message, get_object_tree(message)) for message in (cut_off, current)]
    replies = []

    def offer():
        if not offers:
            raise SessionLost
        return offers.pop(0)

    def download(run_id, name):
        if run_id == 1:
            raise cause
        return get_all_nested_objects(current)[name].deflate()

    def announce(reply, tree, seconds):
        replies.append(reply)
        return set(), "session"

    def get_run(run_id):
        return SimpleNamespace(fab_hash=BUNDLE_HASH)

    node = NodeConnection((5, offer, announce, get_run, None, download, None, lambda *_: None))
    with pytest.raises(SessionLost):
        answer_messages(north, node)
    assert [r.metadata.reply_to_message_id for r in replies] == [current.metadata.message_id]


def test_a_site_follows_no_redirect(folders, north, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    roster, asked = north.roster(), []

    class Redirecting(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            asked.append(self.path)
            self.send_response(307 if self.path == "/v1/fleet/pull-messages" else 200)
            self.send_header("location", "/elsewhere")
            self.send_header("content-length", "0")
            self.end_headers()

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folders.coordinator.tls_file)
    with HTTPServer(split_address(roster.address), Redirecting) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(HeartbeatSender, "start", lambda sender: None)
        retry = partial(call_with_retries, roster.address)
        with (
            suppress(SessionLost),
            connect(roster.address, roster.certificate, north.keys().node_key, retry) as node,
        ):
            node.receive()
        server.shutdown()
    assert "/v1/fleet/pull-messages" in asked
    assert "/elsewhere" not in asked
