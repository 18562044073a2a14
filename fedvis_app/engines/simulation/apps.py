"""The ServerApp and the ClientApp as a simulation loads them.

They are those of every engine, with a query before the run and one after it, in which a node sets
and clears the stage. The ServerApp touches no key and no file.
"""

import os
import sys
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path

from flwr.app import ConfigRecord, Context, Message, RecordDict
from flwr.serverapp import Grid, ServerApp

from fedvis_app import server_app
from fedvis_app.client_app import client_app
from fedvis_app.engines.simulation.seats import Seat, seated
from fedvis_app.engines.simulation.stage import STAGE_VARIABLE, Stage
from fedvis_app.flower import rehearsal_grids as grids
from fedvis_app.flower.quiet import keep_ray_home
from tasks.errors import RunFailed

keep_ray_home()  # Flower imports this module before it starts Ray


def _stage(context: Context) -> Stage:
    if "partition-id" not in context.node_config:
        raise RunFailed("this app only rehearses. To deploy, see docs/deployment.md.")
    folder = os.environ.get(STAGE_VARIABLE) or f"{tempfile.gettempdir()}/fedvis-{context.run_id}"
    return Stage(Path(folder))


def _find(message: Message, context: Context) -> AbstractContextManager[Seat]:
    return seated(_stage(context), int(message.metadata.group_id) - 1)


client = client_app(_find)
server = ServerApp()


@client.query()
def _stagehand(message: Message, context: Context) -> Message:
    from fedvis_app.engines.simulation.flwr_run import clear_stage, fit_for_the_log, set_stage

    answer = ConfigRecord()
    try:
        stage, by_engine = _stage(context), STAGE_VARIABLE in os.environ
        if message.metadata.group_id == "set":
            if not by_engine:
                set_stage(stage, context.run_config)
            answer.update(agenda=stage.plan.agenda, seats=len(stage.plan.seats))
        elif by_engine:
            stage.finished.touch()
        else:
            answer.update(summary=clear_stage(stage, context.run_config))
    except Exception as error:
        answer.update(error=fit_for_the_log(error))
    return Message(RecordDict({"answer": answer}), reply_to=message)


@server.main()
def _rehearse(grid: Grid, context: Context) -> None:
    hosts = server_app.wait_for_nodes(grid, 1)

    def ask(cue: str) -> ConfigRecord:
        (reply,) = grid.send_and_receive([Message(RecordDict(), hosts[0], "query", group_id=cue)])
        if reply.has_error():
            raise RuntimeError(reply.error.reason)
        answer = reply.content.config_records["answer"]
        if "error" in answer:
            sys.tracebacklimit = 0  # Flower prints the traceback, and this process ends with it
            raise RunFailed(answer["error"])
        return answer

    plan = ask("set")
    seats = grids.SeatedGrid(grid, hosts, int(str(plan["seats"])))
    try:
        server_app.app(seats, grids.context(run_config={server_app.AGENDA: str(plan["agenda"])}))
    finally:
        print(ask("clear").get("summary", ""), flush=True)
