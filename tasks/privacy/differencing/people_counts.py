"""Two numbers of people may differ by a small group, though many have rows between them.

Of 100 patients, 99 have a visit to some other clinic than this one. Fifty have been here, but the
two figures tell of the one who has been nowhere else.
"""

from collections.abc import Sequence

import numpy as np

from tasks.arrays import looked_up, sums_by
from tasks.privacy.differencing.cuts import closing_cells, parts_of
from tasks.privacy.differencing.pairs import Pair
from tasks.privacy.members import is_small


def close_gaps_in_people(pairs: Sequence[Pair]) -> None:
    for pair in pairs:
        if all(side.chart.statistic.counts_people for side in pair.sides):
            graph = pair.graph()
            part = parts_of(graph.links, graph.size)
            people = [side.displayed(side.fixed).people.astype(np.int64) for side in pair.sides]
            one, other = (
                sums_by(looked_up(part, nodes, -1), each, graph.size)
                for nodes, each in zip(graph.nodes, people, strict=True)
            )
            gap = np.abs(one - other)
            needed = is_small(gap, pair.min_count) * (pair.min_count + gap)
            closing = closing_cells(graph, part, needed, people, whole_nodes=True)
            for side, cells in zip(pair.sides, closing, strict=True):
                side.withhold(cells)
