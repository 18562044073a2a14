"""Typed messages to and from Flower's records."""

from typing import Any, TypeVar, cast

import msgspec
from flwr.app import Array, ArrayRecord, ConfigRecord, RecordDict

from strategies.messages import PROTOCOL, Instruction, ProtocolError, Reply

R = TypeVar("R", ArrayRecord, ConfigRecord)

_DECODER = msgspec.msgpack.Decoder(Instruction | Reply)


class VersionError(ProtocolError):
    def __init__(self, theirs: object) -> None:
        self.theirs = theirs
        super().__init__(
            f"this side speaks protocol {PROTOCOL} and the other speaks protocol {theirs}. "
            "Install the same release of fedvis everywhere."
        )


def to_arrays(message: Instruction | Reply) -> ArrayRecord:
    """As an Array, which Flower sends in chunks however large it is."""
    body = msgspec.msgpack.encode(message)
    return ArrayRecord({"body": Array("uint8", (len(body),), "fedvis.msgpack", body)})


def to_content(arrays: ArrayRecord) -> RecordDict:
    # The version stands outside the body, so that every release can read it.
    return RecordDict({"arrays": arrays, "config": ConfigRecord({"protocol": PROTOCOL})})


def pack(message: Instruction | Reply) -> RecordDict:
    return to_content(to_arrays(message))


def body(content: RecordDict) -> bytes:
    return _record(content, "arrays", ArrayRecord)["body"].data


def _record(content: RecordDict, key: str, kind: type[R]) -> R:
    """Flower's typed views are reference cycles, which would keep a message until a collection."""
    if not isinstance(record := content[key], kind):
        raise KeyError(key)
    return record


def unpack(content: RecordDict) -> Instruction | Reply:
    try:
        version: Any = _record(content, "config", ConfigRecord)["protocol"]
        if version != PROTOCOL:
            raise VersionError(version if isinstance(version, int) else "unknown")
        return cast(Instruction | Reply, _DECODER.decode(body(content)))
    except (KeyError, msgspec.DecodeError):
        raise ProtocolError("a message was not one of fedvis's.") from None
