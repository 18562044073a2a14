import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from fedvis_app.site.ledger import Ledger
from tasks.errors import FedvisError, Refusal

SPENDER = """
import sys
from pathlib import Path
from fedvis_app.site.ledger import Ledger, Refusal
try:
    while True:
        Ledger(Path(sys.argv[1])).charge("rides", 0.1, float(sys.argv[2]), "run")
        print("charged", flush=True)
except Refusal:
    pass
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ledger"


def spender(path, limit):
    command = [sys.executable, "-c", SPENDER, str(path), str(limit)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_a_spent_budget_refuses_also_after_a_restart(path):
    assert spender(path, 0.3).communicate()[0].count("charged") == 3
    with pytest.raises(Refusal, match="budget"):
        Ledger(path).charge("rides", 1e-12, 0.3, "another")
    assert (Ledger(path).spent("rides"), Ledger(path).left("rides", 0.3)) == (0.3, 0)


def test_data_sets_have_their_own_budgets_and_a_run_without_a_limit_is_recorded(path):
    Ledger(path).charge("rides", 5, None, "one")
    Ledger(path).charge("fares", 1, 1, "two")
    assert [Ledger(path).spent(name) for name in ("rides", "fares", "other")] == [5, 1, 0]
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
        assert granted <= round(10 * Ledger(path).spent("rides")) <= granted + kills


@pytest.mark.parametrize("epsilon", [0, -1, float("nan")])
def test_nothing_is_refunded(path, epsilon):
    with pytest.raises(ValueError, match="above zero"):
        Ledger(path).charge("rides", epsilon, 1, "run")


def test_a_damaged_or_newer_ledger_is_not_taken_for_an_empty_one(path):
    with closing(sqlite3.connect(path)) as book:
        book.execute("PRAGMA user_version = 2")
    with pytest.raises(FedvisError, match="Upgrade"):
        Ledger(path).charge("rides", 1, 1, "run")
    path.write_text("not a ledger" * 100)
    with pytest.raises(FedvisError, match="backup"):
        Ledger(path).charge("rides", 1, 1, "run")
