"""How a request reaches the coordinator: through its socket, or signed, through the sites' port."""

import base64
import re
import ssl
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import httpx
import msgspec

from fedvis_app.coordinator import control
from fedvis_app.coordinator.control import Event, Unreachable
from fedvis_app.coordinator.coordinator_folder import CoordinatorFolder
from fedvis_app.federation.cards import RosterFile
from fedvis_app.federation.files import DeploymentError
from fedvis_app.federation.proxy import proxy_for
from fedvis_app.federation.signatures import HEADER, sign
from fedvis_app.results.run_file import decode_run
from fedvis_app.site.filing import dated, file_run, hold_room, study_name
from fedvis_app.site.site_folder import SiteFolder
from strategies.inquiry import Inquiry, Statement
from strategies.sealed_output import open_output
from strategies.signed import Signed
from tasks.spec import Spec

Watch = Callable[[Event], None]

_PATIENCE = httpx.Timeout(300, connect=15)  # while it waits, the coordinator says so every 5 s


@dataclass(frozen=True)
class Finished:
    run: str
    sites: list[str]
    folder: Path | None = None  # of the charts, if they are on this machine


class _Answers(msgspec.Struct):
    sites: dict[str, Statement | str]


class Requester(ABC):
    path: Path
    name: str | None = None  # none: the coordinator

    @abstractmethod
    def roster(self) -> RosterFile: ...

    @abstractmethod
    def run(self, spec: Spec, timeout: int, watch: Watch) -> Finished:
        """Returns when every site has its charts. Leaving early cancels the run."""

    def inquire(self, inquiry: Inquiry) -> dict[str, Statement | str]:
        """By site, its statement or why there is none."""
        return msgspec.convert(self._inquire(msgspec.json.encode(inquiry).decode()), _Answers).sites

    @abstractmethod
    def _inquire(self, text: str) -> Event: ...


class AtCoordinator(Requester):
    def __init__(self, path: Path) -> None:
        self._folder, self.path = CoordinatorFolder.open(path), path

    def roster(self) -> RosterFile:
        return self._folder.roster()

    def run(self, spec: Spec, timeout: int, watch: Watch) -> Finished:
        done = control.submit(self.path, spec.to_text(), timeout, watch)
        return Finished(done["run"], done["sites"])

    def _inquire(self, text: str) -> Event:
        return control.inquire(self.path, text)


class AtMember(Requester):
    def __init__(self, path: Path) -> None:
        self.folder = SiteFolder.open(path)
        self.path, self.name = self.folder.path, self.folder.keys().name

    def roster(self) -> RosterFile:
        return self.folder.roster()

    def run(self, spec: Spec, timeout: int, watch: Watch) -> Finished:
        keys, pinned, settings = self.folder.keys(), self.roster(), self.folder.settings()
        sites, basemap = pinned.roster.among(spec.sites), self.folder.basemap(settings)
        study = self.folder.output(settings) / study_name(spec)
        request, once = sign(keys, pinned, "run", text := spec.to_text())
        if keys.name in sites.names:
            done = self.post(request, text, watch, timeout=timeout)
            filed = [path for path in study.glob("*") if path.name.endswith(f"-{done['run']}")]
            if not filed:
                raise DeploymentError(f"run {done['run']} left no charts in {study}. Run again.")
            return Finished(done["run"], sites.names, max(filed))

        with hold_room(study.parent, spec):
            done = self.post(request, text, watch, timeout=timeout)
        sealed = base64.b64decode(done["output"])
        if not (output := open_output(keys.identity, once, sites.members[0], sealed)):
            raise DeploymentError(
                f"the charts were not sealed by {sites.names[0]} for this request. Run again, and "
                "if it recurs, look into the coordinator."
            )
        folder = study / dated(re.sub("[^0-9a-f]", "0", done["run"])[:8])  # another party's text
        file_run(folder, *decode_run(output), basemap)
        self.folder.audit.append("received", request=request.nonce.hex(), folder=str(folder))
        self.folder.remove_old_charts()
        return Finished(done["run"], sites.names, folder)

    def _inquire(self, text: str) -> Event:
        request, _ = sign(self.folder.keys(), self.roster(), "inquire", text)
        return self.post(request, text, lambda _: None)

    def post(self, request: Signed, subject: str, watch: Watch, **parameters: int) -> Event:
        pinned = self.roster()
        url, trust = (
            f"https://{pinned.address}",
            ssl.create_default_context(cadata=pinned.certificate),
        )
        proxy = proxy_for(pinned.address)
        try:
            with (
                httpx.Client(verify=trust, proxy=proxy, trust_env=False, timeout=_PATIENCE) as port,
                port.stream(
                    "POST",
                    f"{url}/v1/fedvis/{request.purpose}",
                    params=parameters,
                    headers={HEADER: msgspec.json.encode(request).decode()},
                    content=subject,
                ) as answer,
            ):
                if answer.status_code == httpx.codes.NOT_FOUND:
                    raise DeploymentError("the coordinator has an older fedvis. Have it upgraded.")
                return control.follow(_lines(answer), watch)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise DeploymentError(
                    f"{url} does not show the certificate on the pinned roster. If the coordinator "
                    "has a new key, pin its new roster."
                ) from None
            raise Unreachable(
                f"cannot reach the coordinator at {url}{' through the proxy' * bool(proxy)} "
                f"({error}). Check that it runs, and the network."
            ) from None
        except httpx.HTTPError:
            raise Unreachable(
                "the coordinator stopped during the run, or the connection to it was lost. "
                "Submit again."
            ) from None


def _lines(answer: httpx.Response) -> Iterator[bytes]:
    """httpx's own also break at characters that a JSON string may hold."""
    start = bytearray()
    for chunk in answer.iter_bytes():
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield bytes(start) + end
            start.clear()
        start += rest
    yield bytes(start)
