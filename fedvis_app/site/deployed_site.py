"""One run at a deployed site: judged by its policy, and recorded before anything leaves."""

import hashlib
import json
import shutil
import traceback
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from fedvis_app.federation.files import write_file
from fedvis_app.federation.server_log import log, run_name
from fedvis_app.flower.bundle import BUNDLE_HASH
from fedvis_app.results.output import check_writable, write_output
from fedvis_app.site.approvals import WAITING, ApprovalRequest
from fedvis_app.site.interface import Site, Terms, Traffic
from fedvis_app.site.ledger import LedgerError
from fedvis_app.site.published import PublishedFiles
from fedvis_app.site.reservations import Reservation
from fedvis_app.site.site_folder import SiteFolder
from strategies.messages import ProtocolError
from tasks.binning import SiteRows
from tasks.errors import FedvisError, Refusal, RunFailed
from tasks.pipeline import check_spec
from tasks.publish.chart import Outcome
from tasks.spec import Spec
from tasks.sums.program import Progress

MAX_VIOLATIONS = 10
LATEST = "latest"


class DeployedSite(Site):
    def __init__(self, folder: SiteFolder, run_id: int, bundle_hash: str) -> None:
        self._folder, self._bundle_hash = folder, bundle_hash
        self._run = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{run_name(run_id)}"
        self._pinned = folder.roster()
        self.identity, self.roster = folder.keys().identity, self._pinned.roster
        self._reservation: Reservation | None = None

    def admit(self, spec: Spec) -> Terms:
        roster = {"roster": self._pinned.fingerprint, "members": self._pinned.names}
        self._record("asked", spec=json.loads(spec.to_text()), **roster)
        if self._bundle_hash != BUNDLE_HASH:
            raise Refusal(
                "the run came with an app bundle of its own, which was not run. A site runs only "
                "the fedvis that it installed. Use `fedvis submit`."
            )
        try:
            settings = self._folder.settings()  # once, so that an edit cannot split a run
            self._basemap = self._folder.basemap(settings)
        except FedvisError as error:
            log(str(error))
            raise Refusal("its site.toml has an error. The reason is shown at that site.") from None
        try:
            broken = self._folder.violations(settings, spec, len(self.roster.members))
        except LedgerError as error:
            log(str(error))
            write_file(self._folder.error_file, str(error))
            raise Refusal(
                "its privacy ledger cannot be used. The reason is shown at that site."
            ) from None
        if broken:
            raise Refusal("\n  ".join(broken[:MAX_VIOLATIONS]))
        check_spec(spec)
        approval = ApprovalRequest.of(spec, self._pinned) if settings.policy.approval else None
        if approval:
            self._folder.approvals.require(approval)
        self._output = self._folder.output(settings) / self._run
        check_writable(self._output)
        name = settings.dataset_name(spec)
        self._dataset = settings.datasets[name]
        if spec.privacy:
            self._reserve(Reservation(name, spec.privacy.epsilon, approval))
        else:
            self._folder.reservations.exact_runs[name] = self
            self.memory = PublishedFiles(
                self._folder.path / "published",
                name,
                self.identity.name,
                self.roster.names,
                self._check_turn,
            )
        self._dataset_name, terms = name, settings.terms(name)
        self._record("admitted", dataset=name, **asdict(terms))
        log(f"run {self._run}: answering {spec.title!r}")
        return terms

    def open_rows(self, spec: Spec) -> SiteRows:
        source = self._dataset.source(self._folder.path)
        return SiteRows(self._dataset.counting_people(spec), source, reuse=not spec.privacy)

    def sending(self, step: int, payload: bytes) -> None:
        self._check_turn()
        if reserved := self._reservation:
            total = self._dataset.privacy.epsilon_total
            self._folder.ledger.charge(reserved.dataset, reserved.epsilon, total, self._run)
            if reserved.approval:
                self._folder.approvals.use_up(reserved.approval)
            self._release()
        self._record(
            "sent", step=step, bytes=len(payload), sha256=hashlib.sha256(payload).hexdigest()
        )

    def report(self, progress: Progress) -> None:
        self._record("trained", **asdict(progress))

    def deliver(self, outcome: Outcome, traffic: Traffic) -> None:
        aside = self._output.with_name(f".{self._run}")  # a run's folder is whole, or absent
        try:
            write_output(aside, outcome, traffic, self._basemap)
            aside.rename(self._output)
        finally:
            shutil.rmtree(aside, ignore_errors=True)
        with suppress(OSError):  # a convenience, which a network share may not offer
            link = self._output.with_name(f".{LATEST}-{self._run}")
            link.symlink_to(self._run)
            link.replace(link.with_name(LATEST))
        self._record("delivered", folder=str(self._output), charts=list(outcome.charts))
        log(f"run {self._run}: the charts are in {self._output}")

    def fail(self, error: Exception) -> None:
        self._release()
        foreseen = isinstance(error, FedvisError | ProtocolError)
        text = str(error) if foreseen else "".join(traceback.format_exception(error))
        ending = "refused" if isinstance(error, Refusal) else "failed"
        log(f"run {self._run} {ending}: {text}")
        try:
            # An error may quote rows, which must stay out of a log that is never erased.
            about_rows = not isinstance(error, Refusal | ProtocolError | RunFailed)
            self._record(ending, cause=type(error).__name__ if about_rows else text)
            if about_rows:
                write_file(self._folder.error_file, text)
        except FedvisError as unrecorded:
            log(str(unrecorded))

    def _reserve(self, wanted: Reservation) -> None:
        if wanted.approval and self._folder.reservations.has_taken(wanted.approval):
            raise Refusal(
                f"rule approval: {WAITING} as {wanted.approval.name}. An approval of a noisy "
                "spec covers one run, and another run has taken this one."
            )
        total = self._dataset.privacy.epsilon_total
        others = self._folder.reservations.epsilons(wanted.dataset)
        if total and wanted.epsilon > self._folder.ledger.left(wanted.dataset, total, others):
            raise Refusal(
                f"rule epsilon-total: {wanted.epsilon:g} is more than the runs under way leave of "
                "its privacy budget. If one of them fails, submit again."
            )
        self._folder.reservations.hold(wanted)
        self._reservation = wanted

    def _check_turn(self) -> None:
        if self.memory and self._folder.reservations.exact_runs[self._dataset_name] is not self:
            raise Refusal(
                "a later exact run on the same data set has begun. Submit this one again."
            )

    def _release(self) -> None:
        if self._reservation:
            self._folder.reservations.release(self._reservation)
            self._reservation = None

    def _record(self, event: str, **facts: Any) -> None:
        self._folder.audit.append(event, run=self._run, **facts)
