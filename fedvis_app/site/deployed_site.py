"""One run at a deployed site: judged by its policy, and recorded before anything leaves."""

import hashlib
import json
import traceback
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict, replace
from typing import Any

from fedvis_app.federation.files import write_file
from fedvis_app.federation.rules import WAITING
from fedvis_app.federation.server_log import log, run_name
from fedvis_app.federation.signatures import REPLAYED, THE_COORDINATOR, verify
from fedvis_app.flower.bundle import BUNDLE_HASH
from fedvis_app.results.run_file import encode_run
from fedvis_app.site.approvals import ApprovalRequest
from fedvis_app.site.consents import note_consents, signed_consents
from fedvis_app.site.filing import dated, file_run, hold_room, study_name
from fedvis_app.site.interface import Consent, Site, Terms, Traffic
from fedvis_app.site.ledger import LedgerError
from fedvis_app.site.published import PublishedFiles
from fedvis_app.site.reservations import Reservation
from fedvis_app.site.settings import SiteSettings
from fedvis_app.site.site_folder import SiteFolder
from fedvis_app.site.statement import statement
from fedvis_app.site.with_and_without import exposures, refusal_text
from strategies.inquiry import Inquiry, Statement
from strategies.messages import Hello, ProtocolError
from strategies.sealed_output import seal_output
from tasks.binning import SiteRows
from tasks.errors import FedvisError, Refusal, RunFailed
from tasks.publish.chart import Outcome
from tasks.spec import Spec
from tasks.spec_checks import check_spec
from tasks.sums.program import Progress

MAX_VIOLATIONS = 10


class DeployedSite(Site):
    def __init__(self, folder: SiteFolder, run_id: int, bundle_hash: str) -> None:
        self._folder, self._bundle_hash = folder, bundle_hash
        self._run = dated(run_name(run_id))
        self._pinned = folder.roster()
        self.identity, self.roster = folder.keys().identity, self._pinned.roster
        self._hello = Hello("")
        self._is_inquiry = False
        self._reservation: Reservation | None = None
        self._room = ExitStack()  # on disk, for the output

    def answer(self, inquiry: Inquiry) -> Statement:
        self._is_inquiry = True
        return statement(self._folder, self._settings(), inquiry)

    def receive(self, hello: Hello) -> None:
        self._hello = hello

    def consider(self, spec: Spec) -> None:
        self._judge(spec)
        self._record("postponed")

    def admit(self, spec: Spec) -> Terms:
        settings, approval, asked_by = self._judge(spec)
        name = self._dataset_name
        self._output = self._folder.output(settings) / study_name(spec) / self._run
        self._room.enter_context(hold_room(self._folder.output(settings), spec))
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
                spec,
                self._check_turn,
            )
        terms = settings.terms(name)
        self._record("admitted", dataset=name, **asdict(terms))
        log(f"run {self._run}: answering {spec.title!r} for {asked_by}")
        return terms

    def agree(self, terms: Mapping[str, Terms]) -> None:
        self._require_consent({site: each.consents for site, each in terms.items()}, [])

    def confirm(self, spec: Spec) -> None:
        if broken := self._folder.violations(self._settings(), spec, len(self.roster.members)):
            raise Refusal("\n  ".join(broken[:MAX_VIOLATIONS]))

    def open_rows(self, spec: Spec) -> SiteRows:
        source = self._dataset.source(self._folder.path)
        own = self._dataset.counting_people(spec)
        return SiteRows(own, source, reuse=not spec.privacy, earlier=self._published_specs)

    def sending(self, step: int, payload: bytes) -> None:
        self._check_turn()
        if reserved := self._reservation:
            total = self._dataset.privacy.epsilon_total
            self._folder.ledger.charge(reserved.dataset, reserved.epsilon, total, self._run)
            if reserved.approval:
                self._folder.approvals.use_up(reserved.approval)
            self._free_reservation()
        self._record(
            "sent", step=step, bytes=len(payload), sha256=hashlib.sha256(payload).hexdigest()
        )

    def report(self, progress: Progress) -> None:
        self._record("trained", **asdict(progress))

    def deliver(self, outcome: Outcome, traffic: Traffic) -> None:
        self._room.close()
        file_run(self._output, outcome, traffic, self._basemap)
        self._record("delivered", folder=str(self._output), charts=list(outcome.charts))
        log(f"run {self._run}: the charts are in {self._output}")

    def release(self, outcome: Outcome, traffic: Traffic) -> bytes:
        request, sites = self._hello.request, self.roster.names
        if not request or request.signer in sites or self.identity.name != sites[0]:
            return b""
        published = replace(outcome, views=[], errors={}, models={})  # all that `private/` adds
        requester = self._pinned.card(request.signer).member
        sealed = seal_output(
            self.identity, requester, request.nonce, encode_run(published, traffic)
        )
        self._record("released", to=request.signer, sha256=hashlib.sha256(sealed).hexdigest())
        return sealed

    def fail(self, error: Exception) -> None:
        if self._is_inquiry:
            log(f"cannot answer an inquiry: {error}")
            return
        self._room.close()
        self._free_reservation()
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

    def _judge(self, spec: Spec) -> tuple[SiteSettings, ApprovalRequest | None, str]:
        """Gives the settings that allow it, its approval if it needs one, and who asks."""
        self.roster = self._pinned.roster.among(spec.sites)
        requester = self._record_request(spec)
        if self._bundle_hash != BUNDLE_HASH:
            raise Refusal(
                "the run came with an app bundle of its own, which was not run. A site runs only "
                "the fedvis that it installed. Use `fedvis submit`."
            )
        if self.identity.name not in self.roster.names:
            raise Refusal("rule sites: it is not among the spec's `sites`.")
        settings = self._settings()  # once, so that an edit cannot split a run
        allowed, asked_by = settings.policy.requesters, requester or THE_COORDINATOR
        if allowed is not None and asked_by not in allowed:
            raise Refusal(f"rule requesters: it takes no spec from {asked_by}. Ask the site why.")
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
        name = self._dataset_name = settings.dataset_name(spec)
        self._exposures = exposures(
            spec, self.roster.names, self._pinned.roster.names, name, self._folder.audit
        )
        said = signed_consents(self._hello.consents, self._pinned, spec.dataset)
        self._require_consent(said, undecided=self.roster.names)
        approval = None
        if settings.policy.approval:
            approval = ApprovalRequest.of(spec, self._pinned, requester)
            self._folder.approvals.require(approval)
        return settings, approval, asked_by

    def _published_specs(self) -> list[Spec]:
        return [record.spec for record in self.memory.records()] if self.memory else []

    def _record_request(self, spec: Spec) -> str | None:
        """Gives the member who asks. Only a signature that holds puts a name in the log."""
        request, sites = self._hello.request, self.roster.names
        facts = {
            "spec": json.loads(spec.to_text(with_shapes=False)),
            "roster": self._pinned.fingerprint,
        }
        facts["members"] = sites
        if others := sorted(set(self._pinned.roster.names) - set(sites)):
            facts["sat_out"] = others
        if not request:
            self._record("asked", by=THE_COORDINATOR, **facts)
            return None
        try:
            verify(request, self._pinned, "run", self._hello.spec_text)
            if self._folder.audit.mentions(f'"request": "{request.nonce.hex()}"'):
                raise Refusal(REPLAYED)
        except Refusal:
            self._record("asked", by=None, **facts)
            raise
        self._record("asked", by=request.signer, request=request.nonce.hex(), **facts)
        return request.signer

    def _settings(self) -> SiteSettings:
        try:
            settings = self._folder.settings()
            self._basemap = self._folder.basemap(settings)
        except FedvisError as error:
            log(str(error))
            raise Refusal("its site.toml has an error. The reason is shown at that site.") from None
        return settings

    def _require_consent(self, said: Mapping[str, int], undecided: list[str]) -> None:
        """The sites of this run are `undecided` until their greetings have come."""
        given = note_consents(self._folder, self._dataset_name, said)
        given |= dict.fromkeys(undecided, Consent.ANY_FIGURE)
        if text := refusal_text(self._exposures, given):
            raise Refusal(text)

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

    def _free_reservation(self) -> None:
        if self._reservation:
            self._folder.reservations.release(self._reservation)
            self._reservation = None

    def _record(self, event: str, **facts: Any) -> None:
        self._folder.audit.append(event, run=self._run, **facts)
