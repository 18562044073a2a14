"""A message's metadata, which Flower fills in from process-wide state and lets nobody change."""

from typing import Any

from flwr.app import Message, Metadata
from flwr.app.message import make_message
from flwr.common.constant import SUPERLINK_NODE_ID
from flwr.supercore.task_identity import TaskIdentity

from fedvis_app.flower.compatibility import require

_FIELDS = (
    "run_id",
    "message_id",
    "src_node_id",
    "dst_node_id",
    "reply_to_message_id",
    "group_id",
    "created_at",
    "ttl",
    "message_type",
)


def allow_new_messages() -> None:
    """Flower builds no `Message` in a process that it has not given a run and a task."""
    require(type(TaskIdentity), "run_id", "task_id", "node_id")
    try:
        _ = TaskIdentity.run_id
    except RuntimeError:
        TaskIdentity.run_id, TaskIdentity.task_id, TaskIdentity.node_id = 1, 1, SUPERLINK_NODE_ID


def with_metadata(message: Message, **changes: Any) -> Message:
    metadata = Metadata(**{name: getattr(message.metadata, name) for name in _FIELDS} | changes)
    if message.has_error():
        return make_message(metadata, error=message.error)
    return make_message(metadata, message.content)


def with_id(message: Message) -> Message:
    """Flower expects a message's id to be the hash of the rest of the message."""
    return with_metadata(message, message_id=message.object_id)
