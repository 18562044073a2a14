"""What the link between a site and the coordinator does when it is cut, or misused."""

import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from flwr.app import Message, Metadata
from flwr.app.message import make_message
from flwr.common.constant import SUPERLINK_NODE_ID
from flwr.proto.fleet_pb2 import PullMessagesRequest
from flwr.supercore.inflatable.inflatable_object import get_all_nested_objects, get_object_tree
from flwr.supernode.start_client_internal import _insert_message

from fedvis_app.flower import link_state, supernode
from fedvis_app.flower.fleet import PatientFleet, SignedOut
from fedvis_app.flower.link_grid import LinkGrid
from strategies import wire
from strategies.messages import Abort, Done


def instruction(run_id, node, text="hello"):
    metadata = Metadata(run_id, "", SUPERLINK_NODE_ID, node, "", "", time.time(), 60, "train")
    return make_message(metadata, wire.pack(Abort(text)))


def named(message):
    message.metadata.__dict__["_message_id"] = message.object_id
    return message


@pytest.fixture
def state(folders, monkeypatch):
    monkeypatch.setattr(link_state, "HOLD_SECONDS", 0)
    state = link_state.RosterLinkState(folders.coordinator)
    for node in state.members().values():
        state.activate_node(node, 15)
    return state


@pytest.fixture
def run(state):
    with state.running() as run:
        yield run


def test_a_message_is_offered_until_the_site_confirms_it(state, run):
    north = state.members()["north"]
    state.post([message := instruction(run.run_id, north)])
    assert state.get_message_ins(north, 1) == state.get_message_ins(north, 1) == [message]
    assert state.get_message_ins(state.members()["east"], 1) == []
    state.object_store.delete(message.metadata.message_id)
    assert state.get_message_ins(north, 1) == []


def test_a_reply_counts_once_it_is_whole_and_its_parts_may_come_twice(state, run):
    state.post([message := instruction(run.run_id, state.members()["north"])])
    state.object_store.delete(asked := message.metadata.message_id)
    reply, session = (
        named(Message(wire.pack(Done()), reply_to=message)),
        state.start_session(run.run_id),
    )
    state.store_message_and_object_tree(reply, get_object_tree(reply), session)
    for name, part in get_all_nested_objects(reply).items():
        assert state.take_reply(asked) is None
        assert all(state.store_object(run.run_id, session, name, part.deflate()) for _ in "12")
    assert wire.unpack(state.take_reply(asked).content) == Done()
    assert len(state.object_store) == 0


def test_a_site_cannot_instruct_another(state, run):
    east = state.members()["east"]
    forged, session = named(instruction(run.run_id, east)), state.start_session(run.run_id)
    state.store_message_and_object_tree(forged, get_object_tree(forged), session)
    assert state.get_message_ins(east, 1) == []


def test_a_run_stops_waiting_for_a_site_that_went_offline(state, run):
    north = state.members()["north"]
    grid = LinkGrid(state, run, state.members(), lambda sites: None)
    state.deactivate_node(north)
    assert grid.send_and_receive([instruction(run.run_id, north)], timeout=5) == []
    assert grid.lost == {"north": "went offline"}


def test_a_message_cut_off_by_its_runs_end_does_not_shift_later_replies(north, monkeypatch):
    executor = supernode._Executor(north)
    state = executor.factory.state()
    state.set_node_id(5)
    for message in (instruction(1, 5, "cut off"), current := instruction(2, 5)):
        _insert_message(message, state, state.object_store)
    monkeypatch.setattr(supernode, "_push_replies", lambda: None)
    executor.answer_and_push()
    (reply,) = state.get_messages_legacy()
    assert reply.metadata.reply_to_message_id == current.metadata.message_id


def test_a_site_follows_no_redirect(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    asked = []

    class Redirecting(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(self.path)
            self.send_response(200 if self.path == "/elsewhere" else 307)
            self.send_header("location", "/elsewhere")
            self.send_header("content-length", "0")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Redirecting) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with (
            PatientFleet(f"http://127.0.0.1:{server.server_port}") as fleet,
            pytest.raises(SignedOut),
        ):
            fleet.PullMessages(PullMessagesRequest())
        server.shutdown()
    assert asked == ["/v1/fleet/pull-messages"]
