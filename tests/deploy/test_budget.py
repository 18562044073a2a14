"""A member tries to get more than a site's privacy budget, or to waste it."""

import pytest

from scripts.deploy_rig import heatmap


def noised(epsilon, bins=8):
    return {"charts": {"map": heatmap(bins)}, "privacy": {"epsilon": epsilon}}


def spent(folders):
    return [site.ledger.spent("rides") for site in folders.sites.values()]


@pytest.mark.parametrize("size", [5000, 0, None])
@pytest.mark.parametrize("rules", [{"epsilon-total": 1.0}, {}])
def test_a_cut_ledger_gives_no_second_budget(fedvis, folders, north, configure, ask, size, rules):
    configure(north, privacy=rules)
    assert ask(noised(1.0)) == [""]
    file = north.ledger.path
    file.unlink() if size is None else file.write_bytes(file.read_bytes()[:size])

    (refusal,) = ask(noised(1.0))
    assert refusal.startswith("north refused: its privacy ledger")
    assert str(north.path) not in refusal
    status, text = fedvis("site", "budget", north.path)
    assert status == 1 and f"fedvis site repair {north.path}" in text
    assert text == north.error_file.read_text()

    assert "rides: epsilon 1 spent" in fedvis("site", "repair", north.path)[1]
    assert spent(folders) == [1, 1, 1]
    assert ("rule epsilon-total" in ask(noised(1.0))[0]) == bool(rules)


def test_specs_submitted_together_cost_only_the_charts_that_they_give(folders, configure, ask):
    for site, total in zip(folders.sites.values(), (4.0, 1.0, 4.0), strict=True):
        configure(site, privacy={"epsilon-total": total})
    first, *others = ask(*(noised(1.0, bins) for bins in (4, 6, 8, 10)))
    assert first == ""
    assert all(error.startswith("north refused: rule epsilon-total") for error in others)
    assert spent(folders) == [1, 1, 1]

    configure(folders.sites["north"], privacy={"epsilon-total": 4.0})
    assert ask(noised(3.0)) == [""]  # so the refused runs hold nothing anywhere


def test_a_run_that_fails_before_it_sends_frees_its_budget(north, configure, ask, tmp_path):
    configure(north, privacy={"epsilon-total": 1.0})
    rows = (tmp_path / "north.csv").rename(tmp_path / "away.csv")
    assert ask(noised(1.0))[0].startswith("north could not read its data")
    rows.rename(tmp_path / "north.csv")
    assert ask(noised(1.0)) == [""]
