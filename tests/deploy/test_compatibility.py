"""When a part of Flower that we rely on is renamed, fedvis says so and does not start."""

import inspect
import runpy

import pytest
from flwr.server.superlink.linkstate.in_memory_linkstate import InMemoryLinkState
from flwr.supercore import heartbeat
from flwr.supercore.object_store.in_memory_object_store import InMemoryObjectStore
from flwr.supercore.task_identity import TaskIdentity
from flwr.supernode import fleet_http_connection
from flwr.supernode.fleet_http_client import FleetHttpClient

from fedvis_app.flower import superlink, supernode
from fedvis_app.flower.compatibility import IncompatibleFlower
from fedvis_app.flower.envelopes import allow_new_messages
from fedvis_app.flower.fleet_client import RetryingFleetClient
from fedvis_app.flower.link_state import RosterLinkState, _AtomicObjectStore
from fedvis_app.site.retries import LoginRejected

OVERRIDES = [
    pytest.param(ours, name, id=name)
    for ours in (RetryingFleetClient, RosterLinkState, _AtomicObjectStore)
    for name in vars(ours)
    if not name.startswith("__") and callable(getattr(ours.__base__, name, None))
]


def load_again(ours):
    runpy.run_path(inspect.getfile(ours))


def without_attribute(monkeypatch, flowers, name):
    init = flowers.__init__

    def init_without(self, *arguments, **options):
        init(self, *arguments, **options)
        delattr(self, name)

    monkeypatch.setattr(flowers, "__init__", init_without)


@pytest.fixture
def connect(north):
    """Connects as a site does, and stops before the first request."""

    def stop(call, attempt):
        raise LoginRejected

    def run():
        roster = north.roster()
        with supernode.connect(roster.address, roster.certificate, north.keys().node_key, stop):
            pass

    with pytest.raises(LoginRejected):  # so the failures below are the rename's
        run()
    return run


@pytest.mark.parametrize(("ours", "name"), OVERRIDES)
def test_an_overridden_method_must_exist(ours, name, monkeypatch):
    for flowers in ours.__mro__[1:]:
        if name in vars(flowers):
            monkeypatch.delattr(flowers, name)
    with pytest.raises(IncompatibleFlower, match=name):
        load_again(ours)


@pytest.mark.parametrize(("ours", "name"), OVERRIDES)
def test_an_overridden_method_must_have_the_same_parameters(ours, name, monkeypatch):
    monkeypatch.setattr(ours.__base__, name, lambda self, renamed: None)
    with pytest.raises(IncompatibleFlower, match=name):
        load_again(ours)


@pytest.mark.parametrize(
    ("module", "name"),
    [
        (fleet_http_connection, "FleetHttpClient"),
        (fleet_http_connection, "HEARTBEAT_DEFAULT_INTERVAL"),
        (heartbeat, "HEARTBEAT_DEFAULT_INTERVAL"),
    ],
)
def test_a_patched_name_must_exist(connect, module, name, monkeypatch):
    monkeypatch.delattr(module, name)
    with pytest.raises(IncompatibleFlower, match=name):
        connect()


def test_a_site_does_not_start_if_flower_would_bypass_its_client(connect, monkeypatch):
    """The name is still there, but Flower takes another client, which would follow redirects."""
    function = fleet_http_connection.http_request_response.__wrapped__
    names = [name.replace("FleetHttpClient", "NewClient") for name in function.__code__.co_names]
    monkeypatch.setattr(function, "__code__", function.__code__.replace(co_names=tuple(names)))
    with pytest.raises(IncompatibleFlower, match="FleetHttpClient in http_request_response"):
        connect()


def test_a_site_does_not_start_without_its_guard_against_redirects(connect, monkeypatch):
    without_attribute(monkeypatch, FleetHttpClient, "_client")
    with pytest.raises(IncompatibleFlower, match="_client"):
        connect()


@pytest.mark.parametrize(
    ("flowers", "name"),
    [
        (InMemoryObjectStore, "lock_store"),
        (InMemoryLinkState, "lock"),
        (InMemoryLinkState, "message_ins_store"),
        (InMemoryLinkState, "message_ins_id_to_message_res_id"),
        (InMemoryLinkState, "node_public_key_to_node_id"),
    ],
)
def test_the_states_attributes_must_exist(flowers, name, monkeypatch):
    without_attribute(monkeypatch, flowers, name)
    with pytest.raises(IncompatibleFlower, match=name):
        RosterLinkState(dict)


@pytest.mark.parametrize("name", ["run_id", "task_id", "node_id"])
def test_the_task_identity_must_exist(name, monkeypatch):
    monkeypatch.delattr(type(TaskIdentity), name)
    with pytest.raises(IncompatibleFlower, match=name):
        allow_new_messages()


def drop_middleware(app, name):
    app.user_middleware = [layer for layer in app.user_middleware if layer.cls.__name__ != name]


@pytest.mark.parametrize(
    ("name", "remove"),
    [
        ("enable_supernode_auth", lambda app, name: delattr(app.state, name)),
        ("linkstate_factory", lambda app, name: delattr(app.state, name)),
        ("state_instance", lambda app, name: delattr(app.state.linkstate_factory, name)),
        ("NodeAuthMiddleware", drop_middleware),
        ("ControlLicenseMiddleware", drop_middleware),
    ],
)
def test_the_superlinks_parts_must_exist(name, remove, monkeypatch):
    remove(app := superlink.create_app(), name)
    monkeypatch.setattr(superlink, "create_app", lambda: app)
    with pytest.raises(IncompatibleFlower, match=name):
        superlink.SuperLink(RosterLinkState(dict))


def test_authentication_must_read_the_request_that_stands_in_for_the_body(monkeypatch):
    monkeypatch.setattr(superlink, "authenticate_node", lambda request: request.state.renamed)
    with pytest.raises(IncompatibleFlower, match="protobuf_request"):
        superlink.SuperLink(RosterLinkState(dict))
