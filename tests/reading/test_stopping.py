"""A read that is stopped ends at once, and leaves no rows behind."""

import signal
import subprocess
import sys
import threading
import time
import zipfile
from contextlib import closing
from functools import partial

import pytest

from tasks.reading import in_background, threads
from tasks.reading.database import Connection

READER = """
import sys, tempfile
from tasks.reading import Column, Source, open_rows
tempfile.tempdir = sys.argv[2]
with open_rows(Source(sys.argv[1]), [Column("x", "number")]) as rows:
    print(flush=True)
    rows.query("SELECT sum(hash(range)) FROM rows, range(10000000000000)")
"""


def wait_until(holds):
    for _ in range(600):
        if not holds():
            time.sleep(0.05)


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGKILL"])
@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")
def test_a_stopped_process_leaves_no_rows(tmp_path, stop):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "x\n1\n")
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    command = [sys.executable, "-c", READER, tmp_path / "a.zip", temporary]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as reader:
        try:
            reader.stdout.readline()
            assert list(temporary.rglob("a.csv"))
            time.sleep(0.1)  # for the query to start
            reader.send_signal(getattr(signal, stop))
            assert reader.wait(30) == -getattr(signal, stop)
        finally:
            reader.kill()
    wait_until(lambda: not any(temporary.iterdir()))
    assert not any(temporary.iterdir())


@pytest.mark.parametrize("during", ["the head start", "the wait"])
def test_an_interrupt_stops_the_reading_threads(during, monkeypatch):
    if during == "the wait":
        monkeypatch.setattr(threads, "_give_head_start", lambda _: None)
    started, stopped = threading.Barrier(3), []

    def endless(work):
        with closing(Connection()) as connection:
            try:
                started.wait()
                while True:
                    work(connection)
            finally:
                stopped.append(work)

    works = [lambda _: None, lambda c: c.run("SELECT sum(hash(range)) FROM range(10000000000000)")]
    jobs = [*(partial(endless, work) for work in works), partial(stopped.append, "the third")]

    def press_ctrl_c():
        started.wait()
        time.sleep(0.1)  # for the query to start
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=press_ctrl_c).start()
    with pytest.raises(KeyboardInterrupt), in_background(jobs, at_once=2):
        pass
    wait_until(lambda: len(stopped) == 2)
    assert set(stopped) == set(works)


def test_the_first_jobs_error_is_raised_even_if_it_comes_last():
    second_failed = threading.Event()

    def first():
        second_failed.wait()
        raise IndexError("first")

    def second():
        second_failed.set()
        raise ValueError("second")

    with pytest.raises(IndexError, match="first"), in_background([first, second], at_once=2):
        pass
