"""A coordinator and sites, each in a network namespace that stands for its own machine."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from fedvis_app.coordinator import control
from fedvis_app.federation.files import DeploymentError

HUB, OFFICE = "hub", "office"
SITES = ("east", "north", "south")
_INSIDE = "FEDVIS_DRILLS_ISOLATED"


def isolate() -> None:
    """Start this script again with no network, and mounts and processes that end with it."""
    if _INSIDE not in os.environ:
        unshare = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        # The shell stays as process 1, which is deaf to signals and reaps orphans.
        script = ["bash", "-c", '"$@"; exit $?', "bash", sys.executable, *sys.orig_argv[1:]]
        os.execvpe(unshare[0], unshare + script, os.environ | {_INSIDE: "1"})
    _shell("ip link set lo up")


def _shell(script: str) -> None:
    subprocess.run(["bash", "-ec", script], check=True)


class Machines:
    def __init__(self, root: Path, names: tuple[str, ...]) -> None:
        self.root = root
        self.servers: dict[str, subprocess.Popen[bytes]] = {}
        self._server_commands: dict[str, str] = {}
        (hosts := root / "hosts").write_text("127.0.0.1 localhost\n10.9.0.1 hub.example.org\n")
        _shell(f"mount --bind {hosts} /etc/hosts; mount -t tmpfs none /run")
        _shell("ip link add lan up type bridge")
        for number, name in enumerate(names, 1):
            (root / name).mkdir()
            _shell(
                f"ip netns add {name}\n"
                f"ip link add to-{name} up master lan type veth peer name eth0 netns {name}\n"
                f"ip -n {name} address add 10.9.0.{number}/24 dev eth0\n"
                f"ip -n {name} link set eth0 up; ip -n {name} link set lo up"
            )

    def run(self, name: str, script: str, typed: str = "y\n") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            self._on(name, script), input=typed, capture_output=True, text=True, timeout=600
        )

    def must(self, name: str, script: str) -> str:
        done = self.run(name, script)
        if done.returncode:
            raise SystemExit(f"at {name}:\n{script}\n{done.stdout}{done.stderr}")
        return done.stdout

    def start(self, name: str, command: str | None = None) -> None:
        self._server_commands[name] = command = command or self._server_commands[name]
        with (self.root / f"{name}.log").open("ab") as log:
            self.servers[name] = subprocess.Popen(
                self._on(name, f"exec {command}"), stdout=log, stderr=log
            )

    def stop(self, name: str, how: signal.Signals = signal.SIGKILL) -> None:
        server = self.servers.pop(name)
        server.send_signal(how)
        server.wait(30)

    def await_sites(self) -> None:
        for _ in range(600):
            with suppress(DeploymentError):
                if all(control.online(self.root / HUB / "hub").values()):
                    return
            time.sleep(0.1)
        raise SystemExit("the sites did not come online")

    @contextmanager
    def cut(self, name: str, verdict: str) -> Iterator[None]:
        """`verdict` is what nftables does with the machine's TCP packets, in and out."""
        chains = "".join(
            f"chain {hook} {{ type filter hook {hook} priority 0; "
            f"tcp flags & rst == rst accept; meta l4proto tcp {verdict}; }}\n"
            for hook in ("input", "output")
        )
        nft = ["ip", "netns", "exec", name, "nft"]
        subprocess.run(
            [*nft, "-f", "-"], input=f"table ip cut {{\n{chains}}}\n".encode(), check=True
        )
        try:
            yield
        finally:
            subprocess.run([*nft, "delete table ip cut"], check=True)

    def _on(self, name: str, script: str) -> list[str]:
        """Without root's right to write anywhere, so that permissions count."""
        home, path = self.root / name, f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        return [
            *f"ip netns exec {name} setpriv --bounding-set=-dac_override".split(),
            *("env", f"--chdir={home}", f"HOME={home}", f"PATH={path}", "no_proxy=*"),
            *("bash", "-ec", script),
        ]


def follow_the_docs(machines: Machines, page: Path, sites: tuple[str, ...] = SITES) -> None:
    """Run every block of the page where its first line says, and carry what it says to send."""
    root = machines.root
    submission = None
    places = {
        "# at the coordinator": (HUB,),
        "# at each site": sites,
        "# at one site": ("north",),
        "# at a member with no data": (OFFICE,),
    }
    for language, block in re.findall(r"```(sh|toml)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "toml":
            for name in (HUB, OFFICE, *sites):
                (root / name / "rides.toml").write_text(block)
            continue
        place, _, script = block.partition("\n")
        for name in places[place]:
            *foreground, last = script.replace("north", name).splitlines()
            if last.endswith("--wait"):
                submission = ThreadPoolExecutor().submit(machines.must, name, last)
            elif last.endswith("approve site NAME"):
                machines.must(name, last.replace("NAME", await_spec(machines, name)))
            elif last.endswith("&"):
                machines.must(name, "\n".join(foreground))
                machines.start(name, last.removesuffix("&"))
            else:
                if "fedvis columns" in last:
                    machines.await_sites()
                machines.must(name, "\n".join([*foreground, last]))
        if submission and "site approve" in script:
            submission.result()
        for name in (OFFICE, *sites):
            for card in (root / name / "site").glob("*.card"):
                shutil.copy(card, root / HUB)
            shutil.copy(root / HUB / "hub" / "roster.toml", root / name)


def await_spec(machines: Machines, name: str) -> str:
    """The name that `site pending` gives the spec, once it has reached that site."""
    for _ in range(30):
        if found := re.search(r"# spec (\w+)", machines.must(name, "fedvis site pending site")):
            return found[1]
        time.sleep(1)
    raise SystemExit(f"no spec waits at {name}")
