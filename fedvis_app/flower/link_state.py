"""The SuperLink's state: Flower's own, in memory, with its nodes taken from the roster.

Flower moves a message as a tree of objects, each named by its hash. One exchange with one site:

    coordinator   post(run, [message])               stores the tree, and wakes the site's long poll
    site          get_message_ins                    is offered it until it confirms or answers it
    site          store_message_and_object_tree      announces its reply, and is told what to upload
    site          store_object, for each object      the last one completes the reply
    coordinator   take_reply(message_id)             puts it together, and forgets both messages

A message of up to one chunk travels whole in its offer or announcement, and no object follows.

The site's steps are overrides, which Flower's Fleet API calls once it has authenticated the node.
"""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import cast

from flwr.app import Message
from flwr.common.constant import NOOP_FLWR_AID
from flwr.proto.message_pb2 import ObjectTree
from flwr.server.superlink.linkstate.in_memory_linkstate import InMemoryLinkState
from flwr.supercore.constant import NOOP_FEDERATION_ID, NodeStatus, TaskType
from flwr.supercore.fab import Fab
from flwr.supercore.inflatable.inflatable_object import (
    get_all_nested_objects,
    get_object_tree,
    iterate_object_tree,
    no_object_id_recompute,
)
from flwr.supercore.inflatable.inflatable_utils import inflate_object_from_contents
from flwr.supercore.object_store.in_memory_object_store import InMemoryObjectStore
from flwr.superlink.federation import NoOpFederationManager

from fedvis_app.flower.bundle import BUNDLE
from fedvis_app.flower.compatibility import overrides, require
from fedvis_app.flower.envelopes import (
    allow_new_messages,
    enclosed,
    header_of,
    use_small_chunks,
    with_id,
    with_metadata,
)
from fedvis_app.flower.garbage import Garbage

LONG_POLL_SECONDS = 5.0  # a site's request for a message is held this long, or until one comes


class _AtomicObjectStore(InMemoryObjectStore):
    def __init__(self) -> None:
        super().__init__()
        require(self, "lock_store")

    @overrides(InMemoryObjectStore)
    def preregister(self, run_id: int, object_tree: ObjectTree) -> list[str]:
        # Messages share equal objects. Flower locks one at a time, so one can vanish meanwhile.
        with self.lock_store:
            return super().preregister(run_id, object_tree)


class RosterLinkState(InMemoryLinkState):
    """`node_keys` gives the public key of each site on the present roster, by name."""

    def __init__(self, node_keys: Callable[[], dict[str, bytes]]) -> None:
        super().__init__(NoOpFederationManager(), _AtomicObjectStore())
        require(self, "lock", "message_ins_store", "message_ins_id_to_message_res_id")
        require(self, "message_res_store", "node_public_key_to_node_id")
        allow_new_messages()
        use_small_chunks()
        self.logins: Counter[int] = Counter()
        self.changed = threading.Condition()  # a reply grew, or a site logged in
        self.closing = False
        self.garbage = Garbage()
        self._posted = threading.Condition(self.lock)
        self._node_keys = node_keys
        self._main_tasks: dict[int, int] = {}  # by run
        # By the message that is answered: the reply's upload session, and the objects it lacks.
        self._uploads: dict[str, tuple[str, set[str]]] = {}

    def members(self) -> dict[str, int]:
        """Node ids by name, after registering new members and deleting former ones."""
        with self.lock:
            keys, nodes = self._node_keys(), self.node_public_key_to_node_id
            for key in nodes.keys() - keys.values():
                self.delete_node(NOOP_FLWR_AID, nodes.pop(key))
            for key in keys.values() - nodes.keys():
                self.create_node(NOOP_FLWR_AID, "fedvis", key, 0)
            return {name: nodes[key] for name, key in sorted(keys.items())}

    def online(self) -> set[int]:
        return {node.node_id for node in self.get_node_info(statuses=[NodeStatus.ONLINE])}

    @contextmanager
    def running(self) -> Iterator[int]:
        """Yields the id of a new run, which `keep_alive` must keep from expiring."""
        bundle = self.store_fab(Fab("", BUNDLE, {}))
        owner = NOOP_FEDERATION_ID, None, NOOP_FLWR_AID
        run_id = self.create_run("fedvis/fedvis", "1.0.0", bundle, {}, *owner, TaskType.SERVER_APP)
        (run,) = self.get_run_info(run_ids=[run_id])
        assert run.primary_task_id is not None
        self._main_tasks[run_id] = run.primary_task_id
        self.claim_task(run.primary_task_id)
        self.activate_task(run.primary_task_id)
        try:
            yield run_id
        finally:
            if not self.stop_run(run_id):  # it has expired
                self.cleanup_run(run_id)
            with self.lock:
                del self._main_tasks[run_id]
                for message_id in self._uploads.keys() - self.message_ins_store.keys():
                    del self._uploads[message_id]

    def keep_alive(self, run_id: int) -> None:
        self.acknowledge_task_heartbeat(self._main_tasks[run_id])

    def post(self, run_id: int, messages: Iterable[Message]) -> list[str]:
        """Returns their ids. Sets each one's run, since Flower assumes one run per process."""
        with self._posted, no_object_id_recompute():
            own = [with_id(with_metadata(message, run_id=run_id)) for message in messages]
            for message in own:
                objects = get_all_nested_objects(message)
                for name in self.object_store.preregister(run_id, get_object_tree(message)):
                    self.object_store.put(name, objects[name].deflate())
                self.store_message_ins(header_of(message))
            self._posted.notify_all()
        return [message.metadata.message_id for message in own]

    def is_received(self, message_id: str) -> bool:
        return message_id not in self.object_store

    def take_reply(self, message_id: str) -> Message | None:
        """The reply to a message, once all of it has come."""
        with self.lock:
            reply_id = self.message_ins_id_to_message_res_id.get(message_id)
            if not reply_id or self._uploads[message_id][1]:
                return None
            del self._uploads[message_id]
            header = self.message_res_store[reply_id]
            self.delete_messages({message_id})
        if whole := enclosed(header):
            return whole
        store = self.object_store
        tree = iterate_object_tree(store.get_object_tree(reply_id))
        objects = {part.object_id: store.get(part.object_id) or b"" for part in tree}
        store.delete(reply_id)
        self.garbage.add(reply := cast(Message, inflate_object_from_contents(reply_id, objects)))
        return reply

    def close(self) -> None:
        with self._posted:
            self.closing = True
            self._posted.notify_all()

    @overrides(InMemoryLinkState)
    def get_node_id_by_public_key(self, public_key: bytes) -> int | None:
        self.members()
        return super().get_node_id_by_public_key(public_key)

    @overrides(InMemoryLinkState)
    def activate_node(self, node_id: int, heartbeat_interval: float) -> bool:
        # Flower would lock a site that was killed out until its last heartbeat expires.
        self.deactivate_node(node_id)
        self.logins[node_id] += 1
        activated = super().activate_node(node_id, heartbeat_interval)
        self._notify()
        return activated

    @overrides(InMemoryLinkState)
    def get_message_ins(
        self, node_id: int, limit: int | None, *, run_id: int | None = None
    ) -> list[Message]:
        """Offers a message until the site confirms it, so a broken connection loses none."""

        def unreceived() -> list[Message]:
            return [
                message
                for name, message in self.message_ins_store.items()
                if message.metadata.dst_node_id == node_id and not self.is_received(name)
            ]

        with self._posted:
            self._posted.wait_for(lambda: self.closing or unreceived(), LONG_POLL_SECONDS)
            return unreceived()[:limit]

    @overrides(InMemoryLinkState)
    def store_message_and_object_tree(
        self, message: Message, object_tree: ObjectTree, session_id: str
    ) -> tuple[bool, list[str]]:
        if not (answered := message.metadata.reply_to_message_id):
            return False, []  # Flower would let one site instruct another
        wanted: list[str] = []
        with self.lock:
            if enclosed(message):
                stored = self.store_message_res(message) is not None
            else:
                store = super().store_message_and_object_tree
                stored, wanted = store(message, object_tree, session_id)
            if stored:
                self._uploads[answered] = session_id, set(wanted)
                self.object_store.delete(answered)  # as a confirmation would
                self.garbage.add(message)
        self._notify()
        return stored, wanted

    @overrides(InMemoryLinkState)
    def store_object(
        self, run_id: int, session_id: str, object_id: str, object_content: bytes
    ) -> bool:
        if not super().store_object(run_id, session_id, object_id, object_content):
            return self.object_store.get(object_id) == object_content  # sent twice
        with self.lock:
            for session, lacking in self._uploads.values():
                if session == session_id:
                    lacking.discard(object_id)
        self._notify()
        return True

    def _notify(self) -> None:
        with self.changed:
            self.changed.notify_all()
