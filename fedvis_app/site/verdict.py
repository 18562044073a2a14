"""`fedvis check`: a site's verdict on a spec, with nothing sent, spent or recorded."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from fedvis_app.federation.rules import FEWEST_WITHOUT_NOISE
from fedvis_app.site.approvals import ApprovalRequest
from fedvis_app.site.briefing import unconsented
from fedvis_app.site.disclosure import who_learns_what
from fedvis_app.site.filing import hold_room
from fedvis_app.site.interface import Terms
from fedvis_app.site.site_folder import SiteFolder
from tasks.binning import SiteRows
from tasks.errors import FedvisError, Refusal
from tasks.reading import Source
from tasks.spec import Spec
from tasks.spec_checks import check_spec


@dataclass(frozen=True)
class Verdict:
    answers: bool
    text: str


def check_site(spec: Spec, path: Path) -> Verdict:
    """`path` is a site's folder, or else bare data, which has no policy."""
    check_spec(spec)
    if SiteFolder(path).is_one():
        return _check_folder(spec, SiteFolder.open(path))
    rows, faults = _read(spec, Source(path))
    lines = [
        *_answer("Can it answer?", faults),
        "May it answer? This is bare data, with no policy. Name a site's folder to check one.",
    ]
    disclosure = who_learns_what(spec, FEWEST_WITHOUT_NOISE, Terms(), rows)
    return _verdict(not faults, lines, disclosure)


def _check_folder(spec: Spec, folder: SiteFolder) -> Verdict:
    settings = folder.settings()
    roster = folder.roster() if folder.roster_file.exists() else None
    assumed = max(settings.policy.min_sites, FEWEST_WITHOUT_NOISE)
    sites = len(spec.sites or (roster.roster.names if roster else range(assumed)))
    try:
        name = settings.dataset_name(spec)
    except Refusal as refusal:
        return Verdict(False, "\n".join(_answer("May it answer?", [str(refusal)])))
    dataset = settings.datasets[name]
    rows, faults = _read(dataset.counting_people(spec), dataset.source(folder.path))
    faults += [
        *_failure(lambda: folder.basemap(settings)),
        *_failure(lambda: hold_room(folder.output(settings), spec).close()),
    ]
    broken = folder.violations(settings, spec, sites)
    broken += unconsented(folder, spec, name) if roster else []
    notes = [] if roster else [f"No roster is pinned yet, so this assumes {sites} sites."]
    if settings.policy.approval:
        own = [ApprovalRequest.of(spec, roster, by) for by in (folder.keys().name, None) if roster]
        request = next(filter(None, map(folder.approvals.find, own)), None)
        if request is None or request.approved is None:
            notes.append("The spec will wait for `fedvis site approve`.")
        elif not request.approved:
            broken.append(f"rule approval: spec {request.name} was declined.")
    if spec.privacy and (total := dataset.privacy.epsilon_total):
        left = folder.ledger.left(name, total)
        notes.append(f"It costs epsilon {spec.privacy.epsilon:g} of the {left:g} left for {name}.")
    lines = [*_answer("Can it answer?", faults), *_answer("May it answer?", broken), *notes]
    terms = settings.terms(name)
    return _verdict(not faults and not broken, lines, who_learns_what(spec, sites, terms, rows))


def _read(spec: Spec, source: Source) -> tuple[int | None, list[str]]:
    """The number of rows, or the fault. Reads every value, as one bad cell would fail the run."""
    try:
        with closing(SiteRows(spec, source)) as rows:
            counts = rows.query("SELECT count(*) AS n, count(COLUMNS(*)) FROM rows")
    except FedvisError as error:
        return None, [str(error)]
    return int(counts["n"][0]), []


def _verdict(answers: bool, lines: list[str], disclosure: Iterator[str]) -> Verdict:
    return Verdict(answers, "\n".join([*lines, "", *disclosure]))


def _failure(attempt: Callable[[], object]) -> list[str]:
    try:
        attempt()
    except FedvisError as error:
        return [str(error)]
    return []


def _answer(question: str, reasons: list[str]) -> list[str]:
    return [f"{question} {'No' if reasons else 'Yes'}.", *(f"  - {reason}" for reason in reasons)]
