"""The ServerApp and the ClientApp as a simulation loads them.

The ClientApp passes every message to the worker that holds the sites. The ServerApp is that of
every engine, between two queries: "start", which returns the spec and the number of sites, and
"finish". It touches no key and no file.
"""

import os
import sys
import tempfile
from pathlib import Path
from typing import cast

from flwr.app import ConfigRecord, Context, Message, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import Grid, ServerApp

from fedvis_app.engines.simulation.relay import FOLDER_VARIABLE, ask_worker
from fedvis_app.flower import grids
from fedvis_app.flower.telemetry import disable_cloud_probe
from fedvis_app.package_names import OWN_PROCESS
from tasks.errors import RunFailed

# Flower imports this module before it starts Ray, whose actors inherit the environment.
disable_cloud_probe()
os.environ.update(OWN_PROCESS)

client = ClientApp()
server = ServerApp()


def _worker_folder(context: Context) -> Path:
    if "partition-id" not in context.node_config:
        raise RunFailed("this app only rehearses. To deploy, see docs/deployment.md.")
    default = f"{tempfile.gettempdir()}/fedvis-{context.run_id}"
    return Path(os.environ.get(FOLDER_VARIABLE, default))


@client.train()
def _relay(message: Message, context: Context) -> Message:
    return cast(Message, ask_worker(_worker_folder(context), message))


@client.query()
def _query(message: Message, context: Context) -> Message:
    query = message.metadata.group_id
    try:
        folder = _worker_folder(context)
        if query == "start" and FOLDER_VARIABLE not in os.environ:
            from fedvis_app.engines.simulation.flwr_run import start_worker

            start_worker(folder, context.run_config)
        answer = ask_worker(folder, query)
    except Exception as error:
        from fedvis_app.engines.simulation.flwr_run import redacted

        answer = {"error": redacted(error)}
    return Message(RecordDict({"answer": ConfigRecord(answer)}), reply_to=message)


@server.main()
def _rehearse(grid: Grid, context: Context) -> None:
    from fedvis_app import server_app  # here, so that it loads while Ray starts, and in no actor

    nodes = server_app.wait_for_nodes(grid, 1)

    def ask(query: str) -> ConfigRecord:
        (reply,) = grid.send_and_receive([Message(RecordDict(), nodes[0], "query", group_id=query)])
        if reply.has_error():
            raise RuntimeError(reply.error.reason)
        answer = reply.content.config_records["answer"]
        if "error" in answer:
            sys.tracebacklimit = 0  # Flower prints the traceback, and this process ends with it
            raise RunFailed(answer["error"])
        return answer

    plan = ask("start")
    sites = grids.MultiplexGrid(grid, nodes, int(str(plan["sites"])))
    try:
        server_app.app(sites, grids.context(run_config={server_app.SPEC_TEXT: str(plan["spec"])}))
    finally:
        print(ask("finish").get("summary", ""), flush=True)
