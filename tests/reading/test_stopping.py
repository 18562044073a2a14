"""A read that is stopped ends at once, and leaves no rows behind."""

import signal
import subprocess
import sys
import time
import zipfile

import pytest

READER = """
import sys, tempfile
from tasks.reading import Column, Source, open_rows
tempfile.tempdir = sys.argv[2]
with open_rows(Source(sys.argv[1]), [Column("x", "number")]) as rows:
    print(flush=True)
    rows.query("SELECT sum(hash(range)) FROM rows, range(10000000000000)")
"""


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
            assert reader.wait(60) == -getattr(signal, stop)
        finally:
            reader.kill()
    for _ in range(600):
        if any(temporary.iterdir()):
            time.sleep(0.05)
    assert not any(temporary.iterdir())
