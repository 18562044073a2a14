"""Reading several sites at once, in threads that Ctrl-C stops.

Python gives a signal only to the main thread, and an ordinary pool then waits for the others.
"""

import ctypes
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress

from tasks.reading.database import awaited, interrupt_query, querying

_STOP_SECONDS = 0.3


@contextmanager
def in_background(jobs: Sequence[Callable[[], None]], at_once: int) -> Iterator[None]:
    """Run jobs during a block, and wait for them at its end. The first one's error is raised."""
    results: list[Future[None]] = [Future() for _ in jobs]
    waiting = list(zip(jobs, results, strict=True))

    def work() -> None:
        with suppress(IndexError, KeyboardInterrupt):
            while True:
                job, result = waiting.pop(0)
                try:
                    result.set_result(job())
                except Exception as error:
                    result.set_exception(error)

    threads = [threading.Thread(target=work, daemon=True) for _ in jobs[:at_once]]
    try:
        for thread in threads:
            thread.start()
        _give_head_start(threads)
        try:
            yield
            for result in results:
                awaited(result)
        except Exception:
            waiting.clear()
            # Begun jobs may finish, since an interrupt that lands in a finalizer is printed.
            for thread in threads:
                thread.join()
            raise
    except (KeyboardInterrupt, SystemExit):
        waiting.clear()
        _stop(threads)
        raise


def _give_head_start(threads: Sequence[threading.Thread]) -> None:
    """Until DuckDB has their work, the threads need the interpreter, which the block would hog."""
    while not all(each.ident in querying for each in threads if each.is_alive()):
        time.sleep(0.003)


def _stop(threads: Sequence[threading.Thread]) -> None:
    """Each gets a KeyboardInterrupt. One that is deep in a library's call is not waited for."""
    running = {thread.ident: thread for thread in threads if thread.ident and thread.is_alive()}
    for ident in running:
        raised = ctypes.py_object(KeyboardInterrupt)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(ident), raised)
    deadline = time.monotonic() + _STOP_SECONDS
    while any(map(threading.Thread.is_alive, threads)) and time.monotonic() < deadline:
        for ident in running:
            interrupt_query(ident)
        time.sleep(0.01)
