"""`fedvis site start`: stays connected, and answers every message with the installed ClientApp."""

import gc
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from flwr.app import Context, Error, Message, RecordDict
from flwr.clientapp import ClientApp

from fedvis_app.client_app import LiveRuns
from fedvis_app.federation.files import DeploymentError, sole_process
from fedvis_app.federation.proxy import proxy_for
from fedvis_app.federation.server_log import log
from fedvis_app.flower.supernode import NodeConnection, connect
from fedvis_app.site.deployed_site import DeployedSite
from fedvis_app.site.light_pages import packed_library
from fedvis_app.site.retries import RETRY_SECONDS, LoginRejected, SessionLost, call_with_retries
from fedvis_app.site.site_folder import SiteFolder

PAUSE_SECONDS = 0.05  # between long polls, in case a SuperLink answers them at once
EXIT_SECONDS = 5.0
SWEEP_SECONDS = 3600


def serve(folder: SiteFolder) -> None:
    """Answer runs until a signal ends the process."""
    logging.getLogger("flwr").setLevel(logging.WARNING)
    with _exiting_on_signals(), sole_process(folder.path):
        gc.freeze()  # so that a collection does not walk the libraries
        folder.audit.close_open_runs("the site was stopped during the run.")
        _reach_through(proxy_for(folder.roster().address))
        threading.Thread(target=_sweep, args=[folder], daemon=True).start()
        threading.Thread(target=packed_library, daemon=True).start()  # before a run waits for it
        while True:
            roster = folder.roster()
            retry = partial(call_with_retries, f"https://{roster.address}")
            try:
                with connect(
                    roster.address, roster.certificate, folder.keys().node_key, retry
                ) as node:
                    answer_messages(folder, node)
            except LoginRejected as reason:
                raise DeploymentError(str(reason)) from None
            except SessionLost:
                log("the coordinator has restarted or dropped this site; signing in again")
            time.sleep(RETRY_SECONDS)


def answer_messages(folder: SiteFolder, node: NodeConnection) -> None:
    """Until the connection is lost, which ends its runs."""
    runs = LiveRuns(lambda run: DeployedSite(folder, run.run_id, node.bundle_hashes[run.run_id]))
    try:
        while True:
            if message := node.receive():
                node.send(_answer(runs.app, message, node.node_id))
                del message
                node.garbage.collect_if_large()
            else:
                runs.abandon_idle()
                time.sleep(PAUSE_SECONDS)
    except (SessionLost, Exception):
        runs.abandon(0, "the connection to the coordinator was lost.")
        raise


def _reach_through(proxy: str | None) -> None:
    """Flower's client takes its proxy from the environment, so that is left with only this one."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    if proxy:
        os.environ["https_proxy"] = proxy


def _sweep(folder: SiteFolder) -> None:
    while True:
        folder.remove_old_charts()
        time.sleep(SWEEP_SECONDS)


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """A caller that outlives a failed start gets its own handlers back."""
    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT)
    handlers = {stop: signal.signal(stop, _exit) for stop in stops}
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)


def _exit(*_signal: object) -> None:
    """Logs out on the way, but does not wait for long on a coordinator that is out of reach."""
    deadline = threading.Timer(EXIT_SECONDS, os._exit, [0])
    deadline.daemon = True
    deadline.start()
    sys.exit()


def _answer(app: ClientApp, message: Message, node_id: int) -> Message:
    # The run's config comes from the coordinator and is not trusted, so the app gets none of it.
    context = Context(message.metadata.run_id, node_id, {}, RecordDict(), {})
    try:
        return app(message, context)
    except Exception as error:
        log(f"cannot answer a message: {error}")
        return Message(Error(code=0), reply_to=message)  # with no text
