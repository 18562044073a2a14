"""Setting up: keys stay put, and a roster is trusted only as the members saw it."""

import re
import signal
import tomllib

import pytest

from fedvis_app.federation.files import sole_process
from fedvis_app.federation.keys import SiteKeys, make_certificate
from fedvis_app.site.settings import TEMPLATE, SiteSettings
from fedvis_app.site.site_folder import SiteFolder


def with_swapped(roster, name):
    members = [SiteKeys.generate(name).card if c.name == name else c for c in roster.members]
    return roster.model_copy(update={"members": tuple(members)})


def test_secrets_are_for_the_owner_and_in_no_public_file(folders, north):
    for folder in (north.path, folders.coordinator.path):
        assert folder.stat().st_mode & 0o077 == 0
    for file in (north.keys_file, folders.coordinator.tls_file):
        assert file.stat().st_mode & 0o077 == 0
    files = (north.card_file, folders.coordinator.roster_file, north.audit.path)
    public = "".join(file.read_text() for file in files)
    assert north.keys().card.site_key in public
    for secret in (north.keys().site_secret, north.keys().node_secret, "PRIVATE KEY"):
        assert secret not in public


def test_init_never_overwrites_keys(fedvis, folders, north):
    before = north.keys()
    status, text = fedvis("site", "init", north.path, "--name", "north")
    assert (status, north.keys()) == (1, before) and "not empty" in text
    assert fedvis("coordinator", "init", folders.coordinator.path, "--address", "a:1")[0] == 1


@pytest.mark.parametrize(
    "arguments",
    [
        ("site", "--name", "../up"),
        ("coordinator", "--address", "hub"),
        ("coordinator", "--address", "hub:99999"),
    ],
)
def test_a_bad_name_or_address_leaves_nothing_behind(fedvis, tmp_path, arguments):
    role, *options = arguments
    assert fedvis(role, "init", tmp_path / "new", *options)[0] == 1
    assert not (tmp_path / "new").exists()


def test_the_templates_example_is_valid():
    example = re.sub(r"(?m)^# (?=\[|[\w-]+ = )", "", TEMPLATE)
    assert SiteSettings.parse(tomllib.loads(example), "").datasets["rides"].allow.finest


def test_the_fingerprint_covers_everything_but_the_order(folders):
    roster = folders.coordinator.roster()
    reordered = roster.model_copy(update={"members": roster.members[::-1]})
    others = [
        with_swapped(roster, "east"),
        roster.model_copy(update={"members": roster.members[1:]}),
        roster.model_copy(update={"address": "elsewhere:1"}),
        roster.model_copy(update={"certificate": make_certificate("127.0.0.1")[0]}),
    ]
    assert reordered.fingerprint == roster.fingerprint
    assert len({other.fingerprint for other in [roster, *others]}) == 5


@pytest.mark.parametrize("swapped", ["north", "east"])
def test_a_roster_with_a_swapped_key_is_not_pinned(fedvis, north, tmp_path, swapped):
    true = north.roster()
    with_swapped(true, swapped).write(forged := tmp_path / "forged.toml")
    status, text = fedvis("site", "pin", north.path, forged, "--fingerprint", true.fingerprint)
    assert status == 1 and "swapped" in text
    assert north.roster() == true


def test_a_site_notices_its_own_swapped_key_whatever_is_typed(fedvis, north, tmp_path):
    with_swapped(north.roster(), "north").write(forged := tmp_path / "forged.toml")
    status, text = fedvis("site", "pin", north.path, forged, typed="y\n")
    assert status == 1 and "not this site's" in text


def test_pinning_needs_a_yes(fedvis, folders, north):
    before = north.roster()
    fedvis("coordinator", "remove", folders.coordinator.path, "east")
    pin = ("site", "pin", north.path, folders.coordinator.roster_file)
    assert fedvis(*pin, typed="\n")[0] == 1 and north.roster() == before
    assert fedvis(*pin, typed="y\n")[0] == 0 and north.roster().names == ["north", "south"]


def test_new_keys_replace_a_members_only_when_asked(fedvis, folders, north):
    assert fedvis("site", "rekey", north.path)[0] == 0
    add = ("coordinator", "add", folders.coordinator.path, north.card_file)
    assert "--replace" in fedvis(*add)[1]
    assert north.keys().card not in folders.coordinator.roster().members
    assert fedvis(*add, "--replace")[0] == 0
    assert north.keys().card in folders.coordinator.roster().members


def test_one_key_cannot_count_as_two_sites(fedvis, folders, north, tmp_path):
    north.keys().card.model_copy(update={"name": "copy"}).write(card := tmp_path / "copy.card")
    status, text = fedvis("coordinator", "add", folders.coordinator.path, card)
    assert status == 1 and "share a name or a key" in text


def test_a_running_folder_is_not_started_twice(fedvis, north):
    on_ctrl_c = signal.getsignal(signal.SIGINT)
    with sole_process(north.path):
        assert "running already" in fedvis("site", "start", north.path)[1]
    assert signal.getsignal(signal.SIGINT) is on_ctrl_c


@pytest.mark.parametrize("file", ["keys.toml", "site.toml", "roster.toml"])
def test_a_newer_format_is_refused(fedvis, north, file):
    path = north.path / file
    path.write_text("novelty = 1\n" + path.read_text().replace("version = 1", "version = 2", 1))
    status, text = fedvis("site", "start", north.path)
    assert status == 1 and "version 2" in text and "Upgrade" in text


def test_another_users_folder_is_left_alone(fedvis, north, monkeypatch):
    keys = north.keys()
    monkeypatch.setattr("os.geteuid", lambda: north.path.stat().st_uid + 1)
    assert "sudo -u" in fedvis("site", "rekey", north.path)[1]
    assert north.keys() == keys


def test_commands_say_what_is_not_set_up(fedvis, folders, tmp_path):
    unpinned = SiteFolder.create(tmp_path / "west", "west")
    assert "site pin" in fedvis("site", "start", unpinned.path)[1]
    assert "site init" in fedvis("site", "start", tmp_path / "nowhere")[1]
    assert "not running" in fedvis("coordinator", "status", folders.coordinator.path)[1]
