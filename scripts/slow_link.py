"""A site's slow line to its coordinator, as an HTTPS proxy on loopback that leads nowhere else."""

import asyncio
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from fedvis_app.engines.loopback import COORDINATOR, FEDVIS, Loopback
from fedvis_app.federation.cards import split_address

_PIECE = 2**14


@dataclass
class Direction:
    """Shared by all of a site's connections."""

    delay: float
    bits_per_second: float
    carried: int = 0  # bytes
    free_at: float = 0.0

    async def carry(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        flying: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

        async def deliver() -> None:
            while True:
                due, piece = await flying.get()
                await asyncio.sleep(due - time.monotonic())
                if not piece or sink.is_closing():
                    return sink.close()
                sink.write(piece)

        delivery = asyncio.create_task(deliver())
        with suppress(OSError):
            while not delivery.done() and (piece := await source.read(_PIECE)):
                self.carried += len(piece)
                start = max(self.free_at, time.monotonic())
                self.free_at = start + 8 * len(piece) / self.bits_per_second
                flying.put_nowait((self.free_at + self.delay, piece))
                await asyncio.sleep(start - time.monotonic())
        flying.put_nowait((0, b""))
        await delivery


@dataclass
class Line:
    coordinator: str
    up: Direction
    down: Direction

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.IncompleteReadError):
            await reader.readuntil(b"\r\n\r\n")
            far_reader, far_writer = await asyncio.open_connection(*split_address(self.coordinator))
            await asyncio.sleep(self.up.delay + self.down.delay)  # TCP's handshake
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await asyncio.gather(
                self.up.carry(reader, far_writer), self.down.carry(far_reader, writer)
            )
        writer.close()


@contextmanager
def started_behind_lines(deployment: Loopback, delay: float, rate: float) -> Iterator[list[Line]]:
    """Each site gets a line of its own, with `delay` seconds and `rate` bits a second each way."""
    loop, lines, servers = asyncio.new_event_loop(), [], []
    deployment.start(COORDINATOR)
    for name in deployment.sites:
        address = deployment.coordinator.roster().address
        lines.append(line := Line(address, Direction(delay, rate), Direction(delay, rate)))
        servers.append(loop.run_until_complete(asyncio.start_server(line.serve, "127.0.0.1", 0)))
        proxy = f"https_proxy=http://127.0.0.1:{servers[-1].sockets[0].getsockname()[1]}"
        deployment.start(name, ("env", "-u", "NO_PROXY", "-u", "no_proxy", proxy, *FEDVIS))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        deployment.await_sites()
        yield lines
    finally:
        deployment.stop_all()
        for server in servers:
            loop.call_soon_threadsafe(server.close)
