"""site.toml: the only source of a deployed site's paths and rules."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from fedvis_app.federation.files import VERSION, VersionedFile
from fedvis_app.site.interface import Consent, Terms
from fedvis_app.site.policy import Allow, Policy, PrivacyRules
from tasks.errors import Refusal
from tasks.reading import ReadOptions, Source
from tasks.spec import Spec

TEMPLATE = f"""\
# This site's settings. They are read anew for each run. Paths start at this folder.
version = {VERSION}
output = "charts"
# keep-days = 365             # then a run's charts are deleted; never, by default

[policy]
min-count = 3                 # the strictest site's floor applies to all
min-sites = 3
models = ["table", "field"]
approval = true               # each new spec waits for `fedvis site approve`
# requesters = ["north", "the coordinator"]     # who may ask; any member, by default

# The site answers nothing until it names a data set and allows some of its columns.
#
# [datasets.rides]
# path = "/srv/data/rides.csv"          # a file, a folder or a glob
# columns = {{ fare = "Fahrpreis" }}      # agreed name = this site's name
# formulas = {{ km = "miles * 1.609" }}   # agreed name = how this site computes it
# mixed-by = ["test"]                   # in a long table, what says which kind of value a row has
#
# [datasets.rides.allow]
# person = "rider"                      # who a row is of; false if no one has two rows
# axes = ["lon", "lat", "time"]
# values = ["fare"]
# filters = ["time"]
# finest = {{ lon = 0.001, lat = 0.001, time = "day" }}
# smallest-region = 0.5                 # square kilometres, where `finest` leaves lon and lat free
# with-and-without = "row-count"        # studies without this site may reveal its number of rows;
#                                       # with true, any of its figures; with false, nothing
#
# [datasets.rides.privacy]
# epsilon-per-run = 1.0
# epsilon-total = 10.0
"""

TEMPLATE_WITHOUT_DATA = f"""\
# This member has no data. It asks with `fedvis submit`, and gets the published charts.
version = {VERSION}
output = "charts"
"""


class Dataset(ReadOptions):
    path: str = ""
    only: tuple[str, str] | None = None  # a column, and the label of the rows to keep
    mixed_by: tuple[str, ...] = ()  # filters on these may leave out rows with unreadable values
    allow: Allow = Field(default_factory=lambda: Allow())
    privacy: PrivacyRules = Field(default_factory=lambda: PrivacyRules())

    @model_validator(mode="after")
    def _names_its_data(self) -> Self:
        if not (self.path or self.postgres):
            raise ValueError("add the key 'path', or 'postgres' for a table on a server.")
        return self

    @model_validator(mode="after")
    def _person_is_named(self) -> Self:
        if self.privacy.require_person and not self.allow.person:
            raise ValueError('require-person needs a column. Add person = "COLUMN" under allow.')
        return self

    def counting_people(self, spec: Spec) -> Spec:
        """The spec as this site answers it. Under noise, the spec alone says what the unit is."""
        person = None if spec.privacy else self.allow.person
        return spec.model_copy(update={"person": person}) if person else spec

    def source(self, site_folder: Path) -> Source:
        reading = self.model_dump(include=set(ReadOptions.model_fields), exclude_unset=True)
        path = site_folder / Path(self.path or "postgres").expanduser()
        return Source(path, ReadOptions(**reading), self.only, mixed_by=self.mixed_by)


class SiteSettings(VersionedFile):
    output: str = Field("charts", min_length=1)
    keep_days: float | None = Field(None, gt=0, le=100_000)
    outline: str | None = None
    tiles: str | None = None
    policy: Policy = Field(default_factory=lambda: Policy())
    datasets: dict[str, Dataset] = Field(default_factory=dict)

    def terms(self, dataset: str) -> Terms:
        rules, policy = self.datasets[dataset], self.policy
        by_people = int(bool(rules.allow.person))
        consents = Consent.of(rules.allow.with_and_without).value
        return Terms(
            policy.min_count, rules.privacy.coalition, policy.min_sites, by_people, consents
        )

    def dataset_name(self, spec: Spec) -> str:
        return self.dataset_named(spec.dataset)

    def dataset_named(self, name: str | None) -> str:
        if name in self.datasets:
            return str(name)
        if name is not None:
            raise Refusal(f"rule datasets: it has no data set {name!r}.")
        if not self.datasets:
            raise Refusal("rule datasets: it has no data set yet. Its site.toml must name one.")
        if len(self.datasets) > 1:
            raise Refusal('rule datasets: it has several. Add dataset = "NAME" to the spec.')
        return next(iter(self.datasets))
