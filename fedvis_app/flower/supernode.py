"""A site's process: Flower's SuperNode, with the installed ClientApp as its only executor.

In `process` isolation a SuperNode starts nothing: it queues each message, and waits until an
executor has answered. Here the answer is made in place of that wait. So the SuperNode's own
API is never served, no port is opened, and no bundle is unpacked, whatever task is asked for.
"""

import gc
import logging
import time
from types import SimpleNamespace
from typing import Any

from flwr.app import Context, Error, Message, RecordDict
from flwr.common.constant import ISOLATION_MODE_PROCESS, ErrorCode
from flwr.supercore import heartbeat
from flwr.supercore.object_store import ObjectStoreFactory
from flwr.supernode import fleet_http_connection, start_client_internal
from flwr.supernode.nodestate import NodeStateFactory

from fedvis_app.client_app import IDLE_SECONDS, LiveRuns, client_app
from fedvis_app.federation.files import DeploymentError, sole_process
from fedvis_app.federation.journal import say
from fedvis_app.flower.fleet import RETRY_SECONDS, PatientFleet, SignedOut, TurnedAway
from fedvis_app.flower.objects import assemble
from fedvis_app.site.deployed_site import DeployedSite
from fedvis_app.site.site_folder import SiteFolder

HEARTBEAT_SECONDS = 15  # a site counts as offline after twice this
PAUSE_SECONDS = 0.05  # in place of 3; the coordinator holds a request until there is work

_push_replies = start_client_internal._push_messages


class _Executor:
    def __init__(
        self,
        folder: SiteFolder,
    ) -> None:
        self.factory = NodeStateFactory(ObjectStoreFactory())
        self.runs = LiveRuns(self._open_site)
        self._folder, self._state = folder, self.factory.state()
        self._app = client_app(self.runs.find)

    def answer_and_push(self, **connection: Any) -> None:
        queued = self._state.get_messages_legacy(is_reply=False)
        *cut_off, newest = (message.metadata.message_id for message in queued)
        for message_id in cut_off:  # their runs ended while they were coming in
            self._state.object_store.delete(message_id)
        self._state.delete_messages(message_ids=cut_off)
        self._answer(newest)
        _push_replies(**connection)
        gc.collect()  # HTTP bodies end in reference cycles, too few to set off a collection

    def pause(self, _seconds: float) -> None:
        self.runs.abandon(IDLE_SECONDS, "the coordinator fell silent.")
        time.sleep(PAUSE_SECONDS)

    def _answer(self, message_id: str) -> None:
        state = self._state
        state.record_message_processing_start(message_id)
        message = assemble(state.object_store, message_id)
        # The run's config is the coordinator's word, so the app is shown none of it.
        context = Context(message.metadata.run_id, state.get_node_id(), {}, RecordDict(), {})
        try:
            reply = self._app(message, context)
        except Exception as error:
            say(f"cannot answer a message: {error}")
            reply = Message(Error(ErrorCode.CLIENT_APP_RAISED_EXCEPTION), reply_to=message)
        state.record_message_processing_end(message_id)
        start_client_internal._insert_message(reply, state, state.object_store)

    def _open_site(self, context: Context) -> DeployedSite:
        run = self._state.get_run(context.run_id)
        return DeployedSite(self._folder, context.run_id, run.fab_hash if run else "")


def serve(folder: SiteFolder) -> None:
    """Answer runs until a signal ends the process."""
    logging.getLogger("flwr").setLevel(logging.WARNING)
    gc.freeze()  # so that a collection does not walk the libraries
    with sole_process(folder.path):
        folder.audit.close_open_runs("the site was stopped during the run.")
        while True:
            executor = _Executor(folder)
            try:
                _stay_connected(folder, executor)
            except TurnedAway as reason:
                raise DeploymentError(str(reason)) from None
            except SignedOut:
                say("the coordinator has restarted or dropped this site; signing in again")
            executor.runs.abandon(0, "the connection to the coordinator was lost.")
            time.sleep(RETRY_SECONDS)


def _stay_connected(folder: SiteFolder, executor: _Executor) -> None:
    roster, key = folder.roster(), folder.keys().node_key
    # Flower has no setting for any of these.
    vars(start_client_internal).update(
        _push_messages=executor.answer_and_push,
        time=SimpleNamespace(sleep=executor.pause),
    )
    vars(fleet_http_connection)["FleetHttpClient"] = PatientFleet
    for module in (fleet_http_connection, heartbeat):
        vars(module)["HEARTBEAT_DEFAULT_INTERVAL"] = HEARTBEAT_SECONDS
    start_client_internal.start_client_internal(
        state_factory=executor.factory,
        server_address=roster.address,
        node_config={},
        root_certificates=roster.certificate.encode(),
        insecure=False,
        authentication_keys=(key, key.public_key()),
        isolation=ISOLATION_MODE_PROCESS,
    )
