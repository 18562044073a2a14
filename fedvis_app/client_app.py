"""The ClientApp of every engine. Engines differ only in how they open a site."""

import logging
import threading
import time
from collections.abc import Callable

from flwr.app import Context, Message, RecordDict
from flwr.clientapp import ClientApp

from fedvis_app.site.interface import Site
from fedvis_app.site.participant import Participant, failure
from strategies import wire
from tasks.errors import RunFailed

IDLE_SECONDS = 2 * 3600


class LiveRuns:
    """Runs in this process's memory, which is where their keys stay. `app` answers for them."""

    def __init__(self, open_site: Callable[[Context], Site]) -> None:
        self._open_site = open_site
        self._idle: dict[tuple[int, int], tuple[Participant, float]] = {}
        self._lock = threading.Lock()
        self.app = ClientApp()
        self.app.train()(self._train)

    def abandon_idle(self) -> None:
        self.abandon(IDLE_SECONDS, "the coordinator fell silent.")

    def abandon(self, idle_seconds: float, reason: str) -> None:
        """End the runs that have waited so long for their next message."""
        with self._lock:
            cutoff = time.monotonic() - idle_seconds
            stale = [key for key, (_, since) in self._idle.items() if since <= cutoff]
            participants = [self._idle.pop(key)[0] for key in stale]
        for participant in participants:
            participant.abandon(RunFailed(reason))

    def _train(self, message: Message, context: Context) -> Message:
        try:
            content = self._answer(message.content, context)
        except Exception as error:  # Flower would send its text to the coordinator
            logging.getLogger("fedvis").error("cannot open this site: %s", error)
            content = wire.pack(failure(error, f"node {context.node_id}"))
        return Message(content, reply_to=message)

    def _answer(self, content: RecordDict, context: Context) -> RecordDict:
        self.abandon_idle()
        key = context.run_id, context.node_id
        with self._lock:
            # Taken out while it works, so that no step can be answered twice at once.
            waiting = self._idle.pop(key, None)
        participant = waiting[0] if waiting else Participant(self._open_site(context))
        reply = participant.answer(content)
        if not participant.ended:
            with self._lock:
                self._idle[key] = participant, time.monotonic()
        return reply
