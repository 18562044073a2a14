"""The SuperLink's state: Flower's own, in memory, with its nodes taken from the roster."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from flwr.app import Message
from flwr.common.constant import NOOP_ACCOUNT_NAME, NOOP_FLWR_AID, SubStatus
from flwr.proto.message_pb2 import ObjectTree
from flwr.server.superlink.linkstate.in_memory_linkstate import InMemoryLinkState
from flwr.supercore.constant import NOOP_FEDERATION_ID, NodeStatus, TaskType
from flwr.supercore.fab import Fab
from flwr.supercore.inflatable.inflatable_object import (
    get_all_nested_objects,
    get_object_tree,
    no_object_id_recompute,
)
from flwr.supercore.object_store.in_memory_object_store import InMemoryObjectStore
from flwr.supercore.run import Run
from flwr.superlink.federation import NoOpFederationManager

from fedvis_app.coordinator.coordinator_folder import CoordinatorFolder
from fedvis_app.flower.bundle import BUNDLE
from fedvis_app.flower.objects import assemble

HOLD_SECONDS = 5.0  # a site's request for work is held this long, and answered when work comes


class _Objects(InMemoryObjectStore):
    def preregister(self, run_id: int, object_tree: ObjectTree) -> list[str]:
        # Messages share equal parts. Flower locks part by part, so one can vanish meanwhile.
        with self.lock_store:
            return super().preregister(run_id, object_tree)


class RosterLinkState(InMemoryLinkState):
    def __init__(self, folder: CoordinatorFolder) -> None:
        super().__init__(NoOpFederationManager(), _Objects())
        self.sign_ins: Counter[int] = Counter()
        self.news = threading.Condition()  # a reply grew, or a site signed in
        self.closing = False
        self._work = threading.Condition(self.lock)
        self._folder = folder
        self._roster_seen: tuple[int, int] | None = None
        self._members: dict[str, int] = {}

    def members(self) -> dict[str, int]:
        """Node ids by name. A change to the roster file takes effect at once."""
        with self.lock:
            file = self._folder.roster_file.stat()
            if (file.st_ino, file.st_mtime_ns) != self._roster_seen:
                self._enrol({card.node_pem: card.name for card in self._folder.roster().members})
                self._roster_seen = file.st_ino, file.st_mtime_ns
            return self._members

    def online(self) -> set[int]:
        return {node.node_id for node in self.get_node_info(statuses=[NodeStatus.ONLINE])}

    @contextmanager
    def running(self) -> Iterator[Run]:
        bundle = self.store_fab(Fab("", BUNDLE, {}))
        owner = NOOP_FEDERATION_ID, None, NOOP_FLWR_AID
        run_id = self.create_run("fedvis/fedvis", "1.0.0", bundle, {}, *owner, TaskType.SERVER_APP)
        (run,) = self.get_run_info(run_ids=[run_id])
        assert run.primary_task_id is not None
        self.claim_task(run.primary_task_id)
        self.activate_task(run.primary_task_id)
        try:
            yield run
        finally:
            self.finish_task(run.primary_task_id, SubStatus.COMPLETED, "")
            self.cleanup_run(run_id)

    def post(self, messages: Sequence[Message]) -> None:
        with self._work, no_object_id_recompute():
            for message in messages:
                message.metadata.__dict__["_message_id"] = message.object_id
                parts = get_all_nested_objects(message)
                tree = get_object_tree(message)
                for part in self.object_store.preregister(message.metadata.run_id, tree):
                    self.object_store.put(part, parts[part].deflate())
                self.store_message_ins(message)
            self._work.notify_all()

    def is_received(self, message_id: str) -> bool:
        return message_id not in self.object_store

    def take_reply(self, message_id: str) -> Message | None:
        """The reply to a message, once all of it has come."""
        with self.lock:
            if not (reply_id := self.message_ins_id_to_message_res_id.get(message_id)):
                return None
            with self._lock_object_push_sessions:
                session = self._object_push_session_by_root.get(reply_id)
                if session and self._object_push_sessions[session].pending_object_ids:
                    return None
            self.delete_messages({message_id})
        return assemble(self.object_store, reply_id)

    def close(self) -> None:
        with self._work:
            self.closing = True
            self._work.notify_all()

    # Flower's Fleet API calls the rest, after it has authenticated the node.

    def get_node_id_by_public_key(self, public_key: bytes) -> int | None:
        self.members()
        return super().get_node_id_by_public_key(public_key)

    def activate_node(self, node_id: int, heartbeat_interval: float) -> bool:
        # Flower would lock a site that was killed out until its last heartbeat expires.
        self.deactivate_node(node_id)
        self.sign_ins[node_id] += 1
        activated = super().activate_node(node_id, heartbeat_interval)
        self._announce()
        return activated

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

        with self._work:
            self._work.wait_for(lambda: self.closing or unreceived(), HOLD_SECONDS)
            return unreceived()[:limit]

    def store_message_and_object_tree(
        self, message: Message, object_tree: ObjectTree, session_id: str
    ) -> tuple[bool, list[str]]:
        if not message.metadata.reply_to_message_id:
            return False, []  # Flower would let one site instruct another
        return super().store_message_and_object_tree(message, object_tree, session_id)

    def store_object(
        self, run_id: int, session_id: str, object_id: str, object_content: bytes
    ) -> bool:
        stored = super().store_object(run_id, session_id, object_id, object_content)
        self._announce()
        return stored or self.object_store.get(object_id) == object_content  # sent twice

    def _announce(self) -> None:
        with self.news:
            self.news.notify_all()

    def _enrol(self, names: dict[bytes, str]) -> None:
        nodes = self.node_public_key_to_node_id
        for key in nodes.keys() - names.keys():
            self.delete_node(NOOP_FLWR_AID, nodes.pop(key))
        for key in names.keys() - nodes.keys():
            self.create_node(NOOP_FLWR_AID, NOOP_ACCOUNT_NAME, key, 0)
        self._members = dict(sorted((name, nodes[key]) for key, name in names.items()))
