"""Flower stores a message as a tree of objects."""

from typing import cast

from flwr.app import Message
from flwr.supercore.inflatable.inflatable_object import iterate_object_tree
from flwr.supercore.inflatable.inflatable_utils import inflate_object_from_contents
from flwr.supercore.object_store import ObjectStore


def assemble(store: ObjectStore, message_id: str) -> Message:
    """Take a whole message out of the store."""
    tree = iterate_object_tree(store.get_object_tree(message_id))
    parts = {part.object_id: store.get(part.object_id) or b"" for part in tree}
    store.delete(message_id)
    message = cast(Message, inflate_object_from_contents(message_id, parts))
    message.metadata.__dict__["_message_id"] = message_id
    return message
