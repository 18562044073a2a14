"""A regression at deployed sites: their policy, their folders and the encrypted sum."""

import pandas as pd

from tests.deploy.test_memory import pages

FIT = {"charts": {"it": {"type": "forest", "outcome": "fare", "terms": ["payment"]}}}


def correct_fares(folders, site, count):
    file = folders.sites[site].path.parent / f"{site}.csv"
    rows = pd.read_csv(file)
    rows.loc[: count - 1, "fare"] += 1
    rows.to_csv(file, index=False)


def test_a_fit_stands_until_enough_values_are_corrected(folders, ask):
    assert ask(FIT) == [""]
    first = pages(folders)
    assert "payment: " in str(first)
    correct_fares(folders, "north", 1)
    assert ask(FIT) == [""]
    assert pages(folders) == first
    for site in folders.sites:
        correct_fares(folders, site, 1000)
    assert ask(FIT) == [""]
    assert pages(folders) != first


def test_a_site_refuses_a_fit_of_a_column_that_it_does_not_allow(north, ask, configure):
    configure(north, allow={"values": []})
    assert "column 'fare' is not allowed as value" in ask(FIT)[0]
