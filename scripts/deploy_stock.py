"""Flower's own programs, on a loopback deployment's port, certificate and node keys."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import tomli_w
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)

from fedvis_app.engines.loopback import COORDINATOR, Loopback, free_port
from fedvis_app.federation.cards import split_address

PROGRAMS = Path(sys.executable).parent


def start_stock_superlink(deployment: Loopback) -> None:
    roster, home = deployment.coordinator.roster(), _home(deployment)
    host, port = split_address(roster.address)
    (certificate := home / "certificate.pem").write_text(roster.certificate)
    link = {"address": roster.address, "root-certificates": str(certificate)}
    (home / "config.toml").write_text(tomli_w.dumps({"superlink": {"stock": link}}))
    options = f"--host {host} --port {port} --enable-supernode-auth".split()
    options += [f"--ssl-{kind}={certificate}" for kind in ("ca-certfile", "certfile")]
    options += [f"--ssl-keyfile={deployment.coordinator.tls_file}"]
    deployment.spawn(COORDINATOR, _command(deployment, "flower-superlink", *options))
    while True:
        with socket.socket() as probe:
            if not probe.connect_ex((host, port)):
                break
        deployment.require_running()
        time.sleep(0.2)
    for name, site in deployment.sites.items():
        key = site.keys().node_key
        secret = key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
        (home / name).write_bytes(secret)
        public = home / f"{name}.pub"
        public.write_bytes(key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH))
        _flwr(deployment, "supernode", "register", str(public), "stock")


def start_stock_supernodes(deployment: Loopback) -> None:
    home = _home(deployment)
    for name in deployment.sites:
        options = [
            f"--superlink={deployment.coordinator.roster().address}",
            f"--root-certificates={home / 'certificate.pem'}",
            f"--auth-supernode-private-key={home / name}",
            "--host=127.0.0.1",
            f"--port={free_port()}",
        ]
        deployment.spawn(name, _command(deployment, "flower-supernode", *options))


def run_stock_app(deployment: Loopback, source: str) -> str:
    """`flwr run` of a module that defines `client` and `server`. Returns what it printed."""
    app = deployment.root / "stock-app"
    app.mkdir()
    (app / "stock_app.py").write_text(source)
    components = {"serverapp": "stock_app:server", "clientapp": "stock_app:client"}
    project = {
        "project": {"name": "stock-app", "version": "1.0.0"},
        "tool": {"flwr": {"app": {"publisher": "fedvis", "components": components}}},
    }
    (app / "pyproject.toml").write_text(tomli_w.dumps(project))
    return _flwr(deployment, "run", str(app), "stock", "--stream")


def _home(deployment: Loopback) -> Path:
    (home := deployment.root / "flower").mkdir(exist_ok=True)
    return home


def _command(deployment: Loopback, program: str, *arguments: str) -> list[str]:
    path = f"PATH={PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    return ["env", path, f"FLWR_HOME={_home(deployment)}", "no_proxy=*", program, *arguments]


def _flwr(deployment: Loopback, *arguments: str) -> str:
    command = _command(deployment, "flwr", *arguments)
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)
    return done.stdout + done.stderr
