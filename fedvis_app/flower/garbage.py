"""HTTP bodies end in reference cycles, which are too few objects to set off a collection."""

import gc

from flwr.app import Message

from fedvis_app.flower.envelopes import size_of

_MOST_BYTES = 4 * 2**20  # a collection after every small message would slow a question by a tenth


class Garbage:
    def __init__(self) -> None:
        self._bytes = 0

    def add(self, message: Message) -> None:
        self._bytes += size_of(message)

    def collect_if_large(self) -> None:
        if self._bytes > _MOST_BYTES:
            self._bytes = 0
            gc.collect()
