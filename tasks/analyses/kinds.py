"""Decides, in one vote of the sites, which of the analyses' bare columns are numbers.

    column   the sites hold        with most_codes = 5
    sex      "f", "m"              labels: some site has text
    stage    1, 2 and 2, 3, 4      labels: four whole numbers between them
    age      19, 20, 21, ...       a number

A site marks its whole numbers in a row of buckets. With text, fractions or many numbers it marks
them all, so that the vote tells nothing of a measurement's values.
"""

import numpy as np

from tasks.arrays import Bools
from tasks.binning import SiteRows
from tasks.binning.columns import axis_column
from tasks.discovery.label_counts import is_quantity
from tasks.reading.cell_text import is_missing
from tasks.spec import Spec
from tasks.spec.analysis_spec import AnalysisSpec
from tasks.spec.spelling import TRUTHS, label_key
from tasks.spec.variable import Variable
from tasks.sums.program import Peers, Program
from tasks.sums.wide import any_site

_BUCKETS = 61
_MOST_READ = 20_000  # of a column's spellings


def decide_kinds(rows: SiteRows, peers: Peers) -> Program[Spec]:
    """The spec with no variable left undecided."""
    spec = rows.spec
    asked = [
        (analysis, variable)
        for analysis in spec.analyses.values()
        for variable in analysis.variables
        if variable.is_undecided
    ]
    if not asked:
        return spec
    own = np.concatenate([_marks(rows, *each) for each in asked])
    votes = (yield from any_site(own, peers)).reshape(len(asked), -1)
    numbers = [
        (analysis, variable)
        for (analysis, variable), (has_text, *marks) in zip(asked, votes, strict=True)
        if not has_text and sum(marks) > analysis.most_codes
    ]
    decided = {
        name: analysis.with_kinds([variable for its, variable in numbers if its is analysis])
        for name, analysis in spec.analyses.items()
    }
    return spec.with_analyses(decided)


def _marks(rows: SiteRows, analysis: AnalysisSpec, variable: Variable) -> Bools:
    """Whether this site has text in the column, and then the buckets."""
    column = rows.name(axis_column(rows.spec, analysis.part(x=variable.axis()), "x"))
    found = rows.query(
        f"SELECT v, try_cast(v AS DOUBLE) AS x FROM (SELECT DISTINCT {column} AS v FROM rows) "
        f"WHERE v NOTNULL ORDER BY x NULLS FIRST, v LIMIT {_MOST_READ}"
    )
    labels = found["v"].tolist()
    has_text = not all(is_quantity(each) and label_key(each) not in TRUTHS for each in labels)
    stated = np.array([not is_missing(label) for label in labels], bool)
    numbers = np.unique(np.ma.filled(found["x"], np.nan)[stated])
    is_whole = np.isfinite(numbers) & (numbers == np.floor(numbers))
    if has_text or len(numbers) > analysis.most_codes or not is_whole.all():
        return np.append(has_text, np.ones(_BUCKETS, bool))
    return np.append(False, np.isin(np.arange(_BUCKETS), numbers % _BUCKETS))
