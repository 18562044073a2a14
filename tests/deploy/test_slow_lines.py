"""How messages cross a site's line: in few requests, or in small chunks."""

import asyncio
import os
from collections import Counter
from contextlib import closing
from functools import partial

import httpx
import pytest
from flwr.app import Message
from flwr.proto.message_pb2 import PushObjectRequest

from fedvis_app.coordinator.coordinator_process import node_keys
from fedvis_app.flower.envelopes import CHUNK_BYTES
from fedvis_app.flower.fleet_client import client_class
from fedvis_app.flower.link_state import RosterLinkState
from fedvis_app.flower.superlink import SuperLink
from fedvis_app.flower.supernode import connect
from strategies import wire
from strategies.messages import Abort
from tests.deploy.test_link import instruction


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def echo(folders, north, monkeypatch):
    """Sends a text to a site and back, through Flower on both sides. Gives the calls' sizes.

    Of several texts, it gives the last one's. A reply that is `lost` is never sent.
    """
    state = RosterLinkState(partial(node_keys, folders.coordinator))
    port, calls = httpx.ASGITransport(SuperLink(state).app), []

    async def served(request):
        answer = await port.handle_async_request(request)
        await answer.aread()
        return answer

    def handle(transport, request):
        answer = asyncio.run(served(request))
        if "heartbeat" not in (call := request.url.path.rpartition("/")[2]):
            calls.append((call, len(request.content), len(answer.content)))
        return httpx.Response(answer.status_code, headers=answer.headers, content=answer.content)

    def run(*texts, lost=False):
        roster, key = north.roster(), north.keys().node_key
        with (
            state.running() as run_id,
            connect(roster.address, roster.certificate, key, lambda _, call: call()) as node,
        ):
            for text in texts:
                calls.clear()
                (asked,) = state.post(run_id, [instruction(run_id, node.node_id, text)])
                message = node.receive()
                if lost and text is texts[-1]:
                    assert node.receive() is None
                else:
                    node.send(Message(message.content, reply_to=message))
                    assert state.is_received(asked)
                    assert wire.unpack(state.take_reply(asked).content) == Abort(text)
                assert len(state.object_store) == 0
            return list(calls)

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", handle)
    return run


def test_a_small_exchange_after_the_first_takes_two_requests(echo):
    calls = [call for call, *_ in echo("first", "small" * 20_000)]
    assert calls == ["pull-messages", "push-messages"]


def test_a_message_whose_reply_is_lost_is_not_answered_twice(echo):
    calls = [call for call, *_ in echo("first", "second", lost=True)]
    assert calls == ["pull-messages", "pull-messages", "confirm-message-received"]


def test_a_large_message_travels_once_each_way_in_small_chunks(echo):
    text = os.urandom(3 * CHUNK_BYTES // 2).hex()
    calls, up, down = zip(*echo(text), strict=True)
    assert Counter(calls)["push-object"] > 3
    assert max(*up, *down) < 1.1e6
    assert len(text) < min(sum(up), sum(down)) <= max(sum(up), sum(down)) < 1.01 * len(text)


def test_an_upload_is_given_time_for_its_size(monkeypatch):
    allowed = []

    def handle(transport, request):
        allowed.append(request.extensions["timeout"])
        return httpx.Response(200)

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", handle)
    with closing(client_class(lambda _, call: call())("https://127.0.0.1:9")) as client:
        client.PushObject(PushObjectRequest(object_content=bytes(CHUNK_BYTES)))
    two_chunks_at_200_kbit = 2 * 8 * CHUNK_BYTES / 200_000
    assert min(allowed[0]["write"], allowed[0]["read"]) > two_chunks_at_200_kbit
