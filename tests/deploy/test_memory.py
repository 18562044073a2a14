"""What deployed sites remember, through their folders and the encrypted sum."""

import shutil

import pandas as pd
import pytest

from scripts.deploy_rig import tables

PAYMENT = {"column": "payment", "categories": ["cash", "card"]}
REPORT = {"charts": {"it": {"type": "bar", "x": PAYMENT, "value": {"sum": "fare"}}}}


def pages(folders):
    found = [tables(site.path / "charts" / "latest") for site in folders.sites.values()]
    assert found[0] == found[1] == found[2]
    return found[0]


def add_rides(folders, site, count):
    file = folders.sites[site].path.parent / f"{site}.csv"
    rows = pd.read_csv(file)
    pd.concat([rows, rows[:count].assign(payment="cash", fare=12.34)]).to_csv(file, index=False)


def test_a_report_stands_until_enough_rides_are_new(folders, ask):
    assert ask(REPORT) == [""]
    first = pages(folders)
    add_rides(folders, "north", 1)
    assert ask(REPORT) == [""]
    assert pages(folders) == first
    for site in folders.sites:
        add_rides(folders, site, 2)
    assert ask(REPORT) == [""]
    assert pages(folders) != first


@pytest.mark.parametrize("damage", ["lost", "cut short"])
def test_a_site_gets_its_records_back_from_the_others(folders, north, ask, damage):
    ask(REPORT)
    first, folder = pages(folders), north.path / "published"
    (record,) = folder.glob("*/*.figures")
    content = record.read_bytes()
    if damage == "lost":
        shutil.rmtree(folder)
    else:
        for file in folder.glob("*/*"):
            file.write_bytes(file.read_bytes()[:40])
    add_rides(folders, "north", 1)
    assert ask(REPORT) == [""]
    assert (pages(folders), record.read_bytes()) == (first, content)


def test_two_exact_runs_cannot_pass_each_other_unseen(folders, ask):
    nested = [
        {"charts": {"it": {**REPORT["charts"]["it"], "where": [["fare", "<", n]]}}}
        for n in (90, 91)
    ]
    first, second = ask(*nested)
    assert ("a later exact run" in first, second) == (True, "")


def test_one_sites_person_column_counts_for_all_without_leaving_it(folders, north, ask, configure):
    file = north.path.parent / "north.csv"
    rows = pd.read_csv(file).assign(rider=lambda rows: "rider-" + rows.index.astype(str))
    pd.concat([rows, rows[:8].assign(payment="gold", rider="one")]).to_csv(file, index=False)
    configure(north, allow={"person": "rider"})
    kinds = {**PAYMENT, "categories": ["cash", "card", "gold"]}
    assert ask({"charts": {"it": {"type": "bar", "x": kinds}}}) == [""]
    assert "cash" in pages(folders)["it"]
    assert "gold" not in pages(folders)["it"]
    kept = [
        path for site in folders.sites.values() for path in site.path.rglob("*") if path.is_file()
    ]
    assert not any(b"rider-" in path.read_bytes() for path in kept)


def test_the_strictest_min_sites_counts_sites_with_rows(folders, north, ask):
    file = north.path.parent / "north.csv"
    file.write_text(file.read_text().splitlines()[0])
    assert "needs 3 sites with rows, and too few of the 3" in ask(REPORT)[0]
    assert not (folders.sites["east"].path / "charts" / "latest").exists()
