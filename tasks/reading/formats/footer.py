"""What stands below a table without being part of it: totals and notes."""

import math
import re
from collections.abc import Iterable, Sequence

from tasks.reading.cell_text import StoredNumber
from tasks.reading.numbers import read_number

# Patterns for a row's first cell, read by both Python and DuckDB.
TOTAL = (
    r"\s*(?i:(?:grand |sub-? ?)?totals?|total g[eé]n[eé]ral|totaal|totale|sum|summe|gesamt"
    r"|insgesamt|gesamtergebnis|итого|всего|合计|总计|小计|合計|總計|総計|小計|합계)\s*[:：]?\s*"
)
CREDIT = r"\s*(?i:sources?|notes?|quelle|fuente|(?:数据|资料|資料)?[来來]源|注|备注)\s*[:：].*"
REMARK = r"\s*(?:[*#]+ .*|©.*|```|\x1a|\(\d+ rows?(?: affected)?\))\s*"
PROSE = r"\s*[^\d\s].*(?:[:：]| .* ).*"
is_total, is_credit, is_remark, is_prose = (
    re.compile(pattern).fullmatch for pattern in (TOTAL, CREDIT, REMARK, PROSE)
)


def adds_up(cells: Sequence[str], above: Iterable[Sequence[str]], tolerance: float) -> list[bool]:
    """For each number in a row but 0, whether it is the sum of several rows above it."""
    stated = {(i, mark): _number(cell, mark) for i, cell in enumerate(cells) for mark in ".,"}
    sums = {place: 0.0 for place, number in stated.items() if number}
    count = 0
    for row in above:
        count += 1
        for i, mark in sums:
            sums[i, mark] += _number(row[i], mark) if i < len(row) else 0
    agreeing = {p[0] for p in sums if math.isclose(sums[p], stated[p], rel_tol=tolerance)}
    return [count > 1 and i in agreeing for i in {i for i, _ in sums}]


def _number(cell: str, mark: str) -> float:
    return read_number(cell, "." if isinstance(cell, StoredNumber) else mark) or 0.0
