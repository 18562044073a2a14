import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from fedvis_app.site.ledger import DamagedLedger
from fedvis_app.site.site_folder import SiteFolder
from tasks.errors import FedvisError, Refusal

SPENDER = """
import sys
from pathlib import Path
from fedvis_app.site.site_folder import SiteFolder
from tasks.errors import Refusal
try:
    while True:
        SiteFolder(Path(sys.argv[1]).parent).ledger.charge("rides", 0.1, float(sys.argv[2]), "run")
        print("charged", flush=True)
except Refusal:
    pass
"""


@pytest.fixture
def path(tmp_path):
    return SiteFolder.create(tmp_path / "site", "north").ledger.path


def opened(path):
    return SiteFolder(path.parent).ledger


def spender(path, limit):
    command = [sys.executable, "-c", SPENDER, str(path), str(limit)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_a_spent_budget_refuses_also_after_a_restart(path):
    assert spender(path, 0.3).communicate()[0].count("charged") == 3
    with pytest.raises(Refusal, match="budget"):
        opened(path).charge("rides", 1e-12, 0.3, "another")
    assert (opened(path).spent("rides"), opened(path).left("rides", 0.3)) == (0.3, 0)


def test_data_sets_have_their_own_budgets_and_a_run_without_a_limit_is_recorded(path):
    opened(path).charge("rides", 5, None, "one")
    opened(path).charge("fares", 1, 1, "two")
    assert [opened(path).spent(name) for name in ("rides", "fares", "other")] == [5, 1, 0]
    assert path.stat().st_mode & 0o077 == 0


def test_concurrent_runs_share_the_budget_exactly(path):
    spenders = [spender(path, 6) for _ in range(4)]
    assert sum(each.communicate()[0].count("charged") for each in spenders) == 60
    assert [each.returncode for each in spenders] == [0] * 4


def test_a_kill_loses_no_charge_that_was_granted(path):
    granted = 0
    for kills in range(1, 4):
        with spender(path, 1e6) as process:
            granted += len([process.stdout.readline() for _ in range(5)])
            process.kill()
            granted += process.stdout.read().count("charged")
        assert granted <= round(10 * opened(path).spent("rides")) <= granted + kills


@pytest.mark.parametrize("epsilon", [0, -1, float("nan")])
def test_nothing_is_refunded(path, epsilon):
    with pytest.raises(ValueError, match="above zero"):
        opened(path).charge("rides", epsilon, 1, "run")


def test_a_damaged_or_newer_ledger_is_not_taken_for_an_empty_one(path):
    with closing(sqlite3.connect(path)) as book:
        book.execute("PRAGMA user_version = 2")
    with pytest.raises(FedvisError, match="Upgrade"):
        opened(path).charge("rides", 1, 1, "run")
    path.write_text("not a ledger" * 100)
    with pytest.raises(FedvisError, match="backup"):
        opened(path).charge("rides", 1, 1, "run")


def cut_and_read(path, sizes, spent):
    whole = path.read_bytes()
    for size in sizes:
        path.write_bytes(whole[:size])
        with pytest.raises(DamagedLedger, match="fedvis site repair"):
            opened(path).left("rides", 100)
        assert path.read_bytes() == whole[:size]
    path.write_bytes(whole)
    assert opened(path).spent("rides") == spent


def test_a_ledger_cut_at_any_byte_is_noticed(path):
    for run in "abc":
        opened(path).charge("rides", 0.5, None, run)
    size = path.stat().st_size
    cut_and_read(path, [*range(0, size, 61), 1, *range(size - 150, size)], 1.5)


def test_a_long_ledger_cut_at_a_pages_end_is_noticed(path):
    for run in range(30):
        opened(path).charge("rides", 0.5, None, str(run) * 200)
    assert path.stat().st_size > 4 * 4096
    cut_and_read(path, range(0, path.stat().st_size, 4096), 15)


@pytest.mark.parametrize("size", [None, 0, 1, 100, 4096, 5000, 8100, 8191, "backup"])
def test_repair_restores_every_charge_and_keeps_the_old_file(fedvis, path, size):
    opened(path).charge("rides", 0.1, None, "same")
    backup = path.read_bytes()
    opened(path).charge("rides", 0.1, None, "same")
    opened(path).charge("fares", 2, None, "other")
    damaged = backup if size == "backup" else path.read_bytes()[:size]
    path.unlink() if size is None else path.write_bytes(damaged)
    with pytest.raises(DamagedLedger):
        opened(path).charge("rides", 0.1, 0.2, "over")

    assert fedvis("site", "repair", path.parent)[0] == 0
    assert [opened(path).spent(name) for name in ("rides", "fares")] == [0.2, 2]
    kept = b"".join(file.read_bytes() for file in path.parent.glob("*.old"))
    assert kept == (b"" if size is None else damaged)
    assert path.stat().st_mode & 0o077 == 0


def test_a_cut_audit_log_loses_no_charge_even_in_a_repair(fedvis, path):
    log = opened(path).audit.path
    start = log.read_bytes()
    opened(path).charge("rides", 1, None, "one")
    log.write_bytes(start)
    opened(path).charge("rides", 2, None, "two")
    assert opened(path).spent("rides") == 3
    assert fedvis("site", "repair", path.parent)[0] == 0
    assert opened(path).spent("rides") == 3


@pytest.mark.parametrize("lose", [Path.unlink, lambda file: file.write_bytes(b"")])
def test_losing_both_records_is_not_a_fresh_start_unless_a_person_says_so(fedvis, path, lose):
    opened(path).charge("rides", 1, None, "one")
    lose(path), lose(opened(path).audit.path)
    assert fedvis("site", "repair", path.parent, typed="\n")[0] == 1
    for _ in range(2):
        with pytest.raises(DamagedLedger, match="audit log's start"):
            opened(path).spent("rides")
    assert fedvis("site", "repair", path.parent, typed="y\n")[0] == 0
    assert opened(path).spent("rides") == 0
