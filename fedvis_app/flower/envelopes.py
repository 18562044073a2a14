"""A message's metadata, which Flower fills in from process-wide state, and its header."""

from typing import Any

from flwr.app import Array, ArrayRecord, ConfigRecord, Message, Metadata, RecordDict
from flwr.app.message import make_message
from flwr.common.constant import SUPERLINK_NODE_ID
from flwr.supercore.task_identity import TaskIdentity

from fedvis_app.flower.compatibility import patch, require

# Two travel at once, and Flower gives up on an upload after three minutes without a whole one.
CHUNK_BYTES = 2**20
_WHOLE = "whole"  # an empty record, which marks a header that holds all of its message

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


def use_small_chunks() -> None:
    patch(Array, "FLWR_PRIVATE_MAX_ARRAY_CHUNK_SIZE", CHUNK_BYTES)


def size_of(message: Message) -> int:
    """Without `array_records`, a reference cycle that would keep the message until a collection."""
    records = () if message.has_error() else message.content.values()
    held = (record for record in records if isinstance(record, ArrayRecord))
    return sum(len(array.data) for record in held for array in record.values())


def header_of(message: Message) -> Message:
    """What announces a message. A small one comes along in it, which saves six round trips."""
    if message.has_error():
        return message
    if size_of(message) > CHUNK_BYTES:
        return make_message(message.metadata, RecordDict())
    return make_message(message.metadata, RecordDict({**message.content, _WHOLE: ConfigRecord()}))


def enclosed(header: Message) -> Message | None:
    """The message, if it came along in its header."""
    if header.has_error() or _WHOLE not in header.content:
        return None
    content = {name: record for name, record in header.content.items() if name != _WHOLE}
    return make_message(header.metadata, RecordDict(content))
