"""A failure names its true cause."""

import errno
import os
from pathlib import Path

import pytest

from fedvis_app.federation.files import DeploymentError
from fedvis_app.federation.proxy import proxy_for
from scripts.deploy_rig import heatmap

NOISY = {"charts": {"map": heatmap(8)}, "privacy": {"epsilon": 0.5}}
PROXY = "http://127.0.0.1:3128"


@pytest.mark.parametrize("call", ["posix_fallocate", "fsync"])
def test_a_full_disk_is_named_before_epsilon_is_spent(folders, north, ask, monkeypatch, call):
    real = getattr(os, call)

    def full_at_north(descriptor, *arguments):
        if Path(f"/proc/self/fd/{descriptor}").readlink().is_relative_to(north.path):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real(descriptor, *arguments)

    monkeypatch.setattr(os, call, full_at_north)
    assert ask(NOISY) == ["north has a full disk. Free some room there, then run again."]
    assert [site.ledger.spent("rides") for site in folders.sites.values()] == [0, 0, 0]


def test_pending_does_not_pass_over_a_broken_site_toml(fedvis, north):
    north.settings_file.write_text("[policy")
    status, text = fedvis("site", "pending", north.path)
    assert status == 1 and "site.toml is not valid TOML" in text and "0 waiting" not in text


@pytest.fixture
def environment(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return lambda **names: [monkeypatch.setenv(*each) for each in names.items()]


@pytest.mark.parametrize(
    ("address", "exempt", "expected"),
    [
        ("hub.example.org:8443", "fd00::/8,10.0.0.0/8,", PROXY),
        ("hub.example.org:8443", "fd00::/8, .example.org", None),
        ("hub.example.org:8443", "ample.org", PROXY),
        ("hub.example.org:8443", "*", None),
        ("[fd00::1]:8443", "fd00::/8", None),
        ("10.1.2.3:8443", "10.0.0.0/8", None),
    ],
)
def test_only_the_proxy_for_the_coordinator_counts(environment, address, exempt, expected):
    environment(ALL_PROXY="socks5://127.0.0.1:1080", HTTPS_PROXY=PROXY, NO_PROXY=exempt)
    assert proxy_for(address) == expected


def test_a_socks_proxy_is_an_error_with_a_remedy(environment):
    environment(ALL_PROXY="socks5://me:secret@127.0.0.1:1080")
    with pytest.raises(DeploymentError, match=r"ALL_PROXY .* SOCKS. Set HTTPS_PROXY") as error:
        proxy_for("hub.example.org:8443")
    assert "secret" not in str(error.value)
