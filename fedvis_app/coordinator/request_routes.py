"""Passes a member's signed request from the sites' port to the control socket, and relays the rest.

    POST /v1/fedvis/run?timeout=3600       the body is the spec
    POST /v1/fedvis/inquire                the body is an `Inquiry`

A header has the signature, so a stranger's body is never read. The answer is the control socket's
lines of JSON, as they come. A member that hangs up cancels its run.
"""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import closing

import msgspec
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from fedvis_app.coordinator.control import Event, socket_path
from fedvis_app.coordinator.coordinator_folder import CoordinatorFolder
from fedvis_app.coordinator.fleet_router import MAX_BODY
from fedvis_app.federation import signatures
from fedvis_app.federation.server_log import log
from strategies.signed import Signed
from tasks.errors import Refusal

LONGEST_TIMEOUT = 7000


class MemberRequests:
    def __init__(self, folder: CoordinatorFolder) -> None:
        self._folder = folder
        self._seen: dict[bytes, int] = {}  # sites keep theirs on disk, and so past a restart

    @property
    def routes(self) -> list[Route]:
        return [
            Route(f"/v1/fedvis/{ask}", self._take, methods=["POST"]) for ask in ("run", "inquire")
        ]

    async def _take(self, request: Request) -> Response:
        ask = request.url.path.rpartition("/")[2]
        try:
            signed = msgspec.json.decode(request.headers[signatures.HEADER], type=Signed)
            signatures.check_signature(signed, self._folder.roster())
            if "transfer-encoding" in request.headers or (
                int(request.headers["content-length"]) > MAX_BODY
            ):
                raise Refusal(f"a spec may have up to {MAX_BODY // 2**20} MB. Split it.")
            subject = (await request.body()).decode()
            signatures.check_subject(signed, ask, subject)
            self._use_up(signed)
            timeout = min(int(request.query_params.get("timeout", 3600)), LONGEST_TIMEOUT)
        except (KeyError, ValueError, msgspec.DecodeError):
            return JSONResponse({"failed": "this is not a signed request."}, 401)
        except Refusal as refusal:
            log(f"a request was refused: {refusal}")
            return JSONResponse({"failed": f"the coordinator refused: {refusal}"}, 401)
        passed = {"ask": ask, "subject": subject, "timeout": timeout}
        return StreamingResponse(self._relay(passed | {"request": msgspec.to_builtins(signed)}))

    def _use_up(self, signed: Signed) -> None:
        if signed.nonce in self._seen:
            raise Refusal(signatures.REPLAYED)
        oldest = time.time() - signatures.LIFE_SECONDS
        self._seen = {nonce: made for nonce, made in self._seen.items() if made >= oldest}
        self._seen[signed.nonce] = signed.time

    async def _relay(self, request: Event) -> AsyncIterator[bytes]:
        with socket_path(self._folder.path) as path:
            reader, writer = await asyncio.open_unix_connection(path)
        with closing(writer):
            writer.write(json.dumps(request).encode() + b"\n")
            while lines := await reader.read(2**20):
                yield lines
