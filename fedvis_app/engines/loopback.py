"""A whole deployment on this machine: a folder and a process for the coordinator and each site."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from fedvis_app.coordinator import control
from fedvis_app.coordinator.coordinator_folder import CoordinatorFolder
from fedvis_app.federation.files import DeploymentError
from fedvis_app.package_names import OWN_PROCESS
from fedvis_app.site.settings import SiteSettings
from fedvis_app.site.site_folder import SiteFolder

COORDINATOR = "coordinator"
FEDVIS = (sys.executable, "-P", "-m", "fedvis_app.engines.child")
START_SECONDS_EACH = 30


class Loopback:
    """Leaving it as a context ends every process that it started."""

    def __init__(self, root: Path, sites: Mapping[str, SiteSettings]) -> None:
        self.root = root
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.coordinator = CoordinatorFolder.create(root / COORDINATOR, f"127.0.0.1:{free_port()}")
        self.sites = {name: SiteFolder.create(root / name, name) for name in sites}
        for name, settings in sites.items():
            settings.write(self.sites[name].settings_file)
        self.coordinator.add(site.keys().card for site in self.sites.values())
        self.pin_everywhere()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop_all()

    def pin_everywhere(self) -> None:
        roster = self.coordinator.roster()
        for name in roster.names:
            self.sites[name].pin(roster, roster.fingerprint)

    def start_all(self) -> None:
        """Start whatever is not running, and wait until every site is online."""
        for name in (COORDINATOR, *self.sites):
            if name not in self.processes:
                self.start(name)
        self.await_sites()

    def stop_all(self) -> None:
        for name in list(self.processes):
            self.kill(name)

    def start(self, name: str, program: Sequence[str] = FEDVIS) -> None:
        role = COORDINATOR if name == COORDINATOR else "site"
        self.spawn(name, [*program, role, "start", str(self.root / name)])

    def spawn(self, name: str, command: Sequence[str]) -> None:
        # A site's scratch files may hold rows, and a killed one cannot remove them itself.
        scratch = {} if name == COORDINATOR else {"TMPDIR": str(self.root)}
        with self._log_file(name).open("ab") as log:
            self.processes[name] = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=self.root,
                env=os.environ | OWN_PROCESS | {"no_proxy": "*"} | scratch,
                start_new_session=True,  # Ctrl-C is for the parent, which then tidies up
            )

    def kill(self, name: str) -> None:
        with self.processes.pop(name) as process:
            process.kill()

    def log(self, name: str) -> str:
        return self._log_file(name).read_text(encoding="utf-8", errors="replace")

    def await_sites(self) -> None:
        deadline = time.monotonic() + START_SECONDS_EACH * len(self.processes)
        while time.monotonic() < deadline:
            self.require_running()
            with suppress(DeploymentError):
                if all(control.online(self.coordinator.path).values()):
                    return
            time.sleep(0.05)
        raise DeploymentError("the sites did not come online in time. Try with fewer sites.")

    def require_running(self) -> None:
        for name, process in self.processes.items():
            if process.poll() is not None:
                raise DeploymentError(
                    f"{name} ended with status {process.returncode}:\n{self.log(name)[-2000:]}"
                )

    def _log_file(self, name: str) -> Path:
        return self.root / f"{name}.log"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
