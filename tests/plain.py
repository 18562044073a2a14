"""Drives site programs with a plain sum, to test `tasks` apart from Flower and encryption."""

import os

import numpy as np

from tasks.binning import SiteRows
from tasks.page import chart_csv
from tasks.pipeline import analyse
from tasks.privacy.memory.records import Record
from tasks.publish.chart import merge_outcomes
from tasks.reading import Source
from tasks.spec import load_spec
from tasks.sums.program import SUM_LIMIT


class PlainPeers:
    def __init__(self, sites, secret):
        self.sites, self.secret, self.progress = sites, secret, []

    def share_of_zero(self, length, modulus):
        return np.zeros(length, np.int64)

    def report(self, progress):
        self.progress.append(progress)


def run_plain(make_program, sites, sums=None):
    """Each site's result of `make_program(site, peers)`. Appends every pooled sum to `sums`."""
    secret = os.urandom(32)
    programs = [make_program(site, PlainPeers(len(sites), secret)) for site in sites]
    pooled = None
    while True:
        asks, results = [], []
        for program in programs:
            try:
                asks.append(program.send(pooled))
            except StopIteration as stop:
                results.append(stop.value)
        if results:
            assert not asks, "the sites disagree on when to stop"
            return results
        vectors = [ask.compute() for ask in asks]
        assert {(v.shape, v.dtype.name) for v in vectors} == {((asks[0].length,), "int64")}
        pooled = np.sum(vectors, axis=0)
        assert np.abs(pooled).max(initial=0) < SUM_LIMIT
        if sums is not None:
            sums.append(pooled)


class PlainMemory:
    """A site's records, in a dictionary."""

    def __init__(self, site):
        self.site, self.members, self.kept = site, [], {}

    def records(self):
        return [Record(content) for content in self.kept]

    def fingerprints(self, record):
        return self.kept[record.content]

    def keep(self, record, fingerprints):
        self.kept[record.content] = fingerprints


class PlainFederation:
    """Sites that remember what they have published. `sums` has all that the last run pooled."""

    def __init__(self, remembers=True):
        self.remembers, self.memories, self.sums = remembers, {}, []

    def run(self, spec, frames):
        """The outcome, with a view for each frame. A site is known by its frame's position."""
        spec, names = load_spec(spec), [f"site{at}" for at in range(len(frames))]

        def program(site, peers):
            name, frame = site
            memory = self.memories.setdefault(name, PlainMemory(name))
            memory.members = names
            rows = SiteRows(spec, Source(frame), reuse=True)
            rules = {"min_count": 0, "coalition": 1, "resume": {}}
            return analyse(rows, name, peers, **rules, memory=memory if self.remembers else None)

        self.sums = []
        outcomes = run_plain(program, list(zip(names, frames, strict=True)), self.sums)
        tables = [{name: chart_csv(c) for name, c in each.charts.items()} for each in outcomes]
        assert all(each == tables[0] for each in tables), "the sites show different cells"
        return merge_outcomes(outcomes)


def shown(chart):
    """A chart's cells as {key: value}, with a tuple of keys for a place on several axes."""
    keys = [
        np.array(chart.grid.axes[channel].keys(), object)[positions].tolist()
        for channel, positions in chart.grid.positions(chart.cells).items()
    ]
    places = keys[0] if len(keys) == 1 else zip(*keys, strict=True)
    return dict(zip(places, chart.values.tolist(), strict=True))
