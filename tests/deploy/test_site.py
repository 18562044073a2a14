"""A site's records and decisions, without a network."""

import json

import pytest

from fedvis_app.federation.files import DeploymentError
from fedvis_app.federation.server_log import log
from fedvis_app.site.deployed_site import DeployedSite
from fedvis_app.site.interface import Terms
from scripts.deploy_rig import FARES, heatmap, snapshot, write_spec
from tasks.errors import DataError, Refusal
from tasks.spec import load_spec

SPEC = load_spec(FARES)


def noised(epsilon):
    return {"charts": {"map": heatmap(8)}, "privacy": {"epsilon": epsilon}}


def test_the_sites_floors_become_its_terms(north, new_run, configure):
    configure(north, policy={"min-count": 11}, privacy={"coalition": 2})
    assert new_run().admit(SPEC) == Terms(min_count=11, coalition=2, min_sites=3, consents=1)


def test_a_run_with_another_bundle_is_refused(north):
    with pytest.raises(Refusal, match="bundle"):
        DeployedSite(north, 7, "0" * 64).admit(SPEC)


def test_broken_settings_refuse_without_quoting_them(north, new_run):
    north.settings_file.write_text("secret-key = 1")
    with pytest.raises(Refusal, match=r"site\.toml") as refusal:
        new_run().admit(SPEC)
    assert "secret" not in str(refusal.value) and str(north.path) not in str(refusal.value)


def test_approval_covers_one_spec_under_one_roster(fedvis, folders, north, new_run, configure):
    configure(north, policy={"approval": True})
    with pytest.raises(Refusal, match="waits for approval"):
        new_run().admit(SPEC)
    (request,) = north.approvals.waiting()
    shown = fedvis("site", "pending", north.path)[1]
    assert request.name in shown and 'mean = "fare"' in shown

    fedvis("site", "approve", north.path, request.name)
    new_run().admit(SPEC)
    with pytest.raises(Refusal, match="waits for approval"):
        new_run().admit(load_spec(FARES | {"title": "Another"}))

    folders.coordinator.rekey()
    folders.pin_everywhere()
    with pytest.raises(Refusal, match="waits for approval"):
        new_run().admit(SPEC)


def test_an_approval_can_be_withdrawn_and_never_overrides_a_rule(north, new_run, configure):
    configure(north, policy={"approval": True})
    with pytest.raises(Refusal):
        new_run().admit(SPEC)
    (request,) = north.approvals.waiting()
    north.decide(request.name, approved=False)
    with pytest.raises(Refusal, match="declined"):
        new_run().admit(SPEC)
    north.decide(request.name, approved=True)
    configure(north, allow={"values": []})
    with pytest.raises(Refusal, match="rule values"):
        new_run().admit(SPEC)


def test_the_budget_is_charged_once_and_before_sending(fedvis, north, new_run, configure):
    configure(north, privacy={"epsilon-total": 1.0})
    run = new_run()
    run.admit(load_spec(noised(0.75)))
    assert north.ledger.spent("rides") == 0
    run.sending(1, b"first")
    run.sending(2, b"second")
    assert [entry["event"] for entry in north.audit.entries()][-3:] == ["charged", "sent", "sent"]
    assert fedvis("site", "budget", north.path)[1] == "rides: epsilon 0.75 spent, 0.25 of 1 left\n"
    with pytest.raises(Refusal, match="epsilon-total"):
        new_run().admit(load_spec(noised(0.5)))


def test_admitted_runs_share_the_budget_exactly(north, new_run, configure):
    configure(north, privacy={"epsilon-total": 0.3})
    runs = [new_run() for _ in range(3)]
    for run in runs:
        run.admit(load_spec(noised(0.1)))
    with pytest.raises(Refusal, match="runs under way"):
        new_run().admit(load_spec(noised(0.1)))
    for run in runs:
        run.sending(1, b"")
    assert north.ledger.left("rides", 0.3) == 0


def test_nothing_is_sent_that_cannot_be_recorded(north, new_run):
    run = new_run()
    run.admit(SPEC)
    north.audit.path.unlink()
    north.audit.path.mkdir()
    with pytest.raises(DeploymentError, match="audit log"):
        run.sending(1, b"")


def test_the_log_is_strict_json_and_holds_the_whole_spec(north, new_run):
    fares = {"type": "histogram", "x": {"column": "fare", "edges": [0, 10, float("inf")]}}
    new_run().admit(spec := load_spec({"charts": {"fares": fares}}))
    asked = north.audit.path.read_text().splitlines()[-2]
    assert load_spec(json.loads(asked, parse_constant=pytest.fail)["spec"]) == spec


def test_an_error_about_rows_stays_out_of_the_audit_log(north, new_run):
    new_run().fail(DataError("cannot read 'Ada'"))
    assert "Ada" in north.error_file.read_text()
    assert "Ada" not in north.audit.path.read_text()


@pytest.mark.parametrize(
    "tamper",
    [lambda lines: lines[1:], lambda lines: [lines[0].replace("north", "other"), *lines[1:]]],
)
def test_a_changed_or_removed_line_is_noticed(fedvis, north, tamper):
    assert fedvis("site", "audit", north.path)[0] == 0
    north.audit.path.write_text("".join(tamper(north.audit.path.read_text().splitlines(True))))
    status, text = fedvis("site", "audit", north.path)
    assert status == 1 and "was altered" in text


def test_the_log_goes_on_after_a_crash_and_ends_the_open_run(fedvis, north, new_run):
    new_run().admit(SPEC)
    with north.audit.path.open("a") as log:
        log.write('{"version": 1, "ti')
    for _ in range(2):
        north.audit.close_open_runs("stopped")
    assert [entry["event"] for entry in north.audit.entries()][-2:] == ["admitted", "failed"]
    assert fedvis("site", "audit", north.path)[0] == 0


def test_another_partys_text_cannot_steer_the_terminal(capsys):
    log("a\x1b[2Jb\n2026-01-01 00:00:00 forged")
    said = capsys.readouterr().err
    assert "\x1b" not in said and "\n2026" not in said


def test_check_says_who_learns_what_and_changes_nothing(fedvis, north, configure, tmp_path):
    configure(north, policy={"min-count": 7, "approval": True})
    spec, before = write_spec(tmp_path / "spec.toml", FARES), snapshot(north.path)
    status, text = fedvis("check", spec, "--site", north.path)
    assert status == 0 and snapshot(north.path) == before
    for words in ("sum of fare by payment", "labels in payment", "7 rows", "approve"):
        assert words in text


def test_check_tells_can_from_may(fedvis, north, configure, tmp_path):
    spec = write_spec(tmp_path / "spec.toml", {"charts": {"a": {"type": "bar", "x": "driver"}}})
    configure(north, allow={"axes": ["driver"]})
    status, text = fedvis("check", spec, "--site", north.path)
    assert status == 1 and "Can it answer? No" in text and "May it answer? Yes" in text

    status, text = fedvis("check", write_spec(spec, FARES), "--site", north.path)
    assert status == 1 and "Can it answer? Yes" in text and "rule axes" in text
    assert fedvis("check", spec, "--site", tmp_path / "north.csv")[0] == 0


def test_check_finds_the_cell_that_would_fail_the_run(fedvis, north, tmp_path):
    with (tmp_path / "north.csv").open("a") as rows:
        rows.write('-30,38.5,"Cash","Harbour",twelve\n')
    status, text = fedvis("check", write_spec(tmp_path / "spec.toml", FARES), "--site", north.path)
    assert status == 1 and "twelve" in text


def test_check_and_pending_say_what_a_linked_page_needs(fedvis, north, ask, configure, tmp_path):
    configure(north, policy={"approval": True})
    charts = {"a": {"type": "bar", "x": "payment"}, "b": {"type": "histogram", "x": "fare"}}
    linked = {"linked": True, "privacy": {"epsilon": 1}, "charts": charts}
    rows = len((tmp_path / "north.csv").read_text().splitlines()) - 1
    checked = fedvis("check", write_spec(tmp_path / "spec.toml", linked), "--site", north.path)[1]
    assert f"this one's {rows} rows, the data is too small" in checked
    ask(linked)
    for text in (checked, fedvis("site", "pending", north.path)[1]):
        assert "One model of payment, fare" in text and "A label of payment" in text
        assert "noisy count at one site" in text and "labels in payment" not in text


def test_check_shows_the_noise_before_any_budget_is_spent(fedvis, north, configure, tmp_path):
    configure(north, privacy={"epsilon-total": 2.0})
    spec = write_spec(tmp_path / "spec.toml", noised(0.5))
    status, text = fedvis("check", spec, "--site", north.path)
    assert status == 0 and "The noise:" in text and "0.5 of the 2 left" in text
    assert north.ledger.spent("rides") == 0
