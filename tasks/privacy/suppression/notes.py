"""Says roughly how many rows a chart leaves out."""

from tasks.statistics.features import RowCounts

_STEPS = (1, 2, 5, 10, 20, 50)  # in percent
COARSER = "Coarser bins or fewer categories would hide less."  # for the author: no page has it

_MANY_HIDDEN = 5


def left_out_notes(rows: RowCounts, hidden_rows: float, min_count: int) -> tuple[str, ...]:
    """Sentences that rest only on the shown rows and on counts rounded to twice min-count.

    So none, one and two left-out rows read the same, and no wording marks an exact count. A share
    that rounds to zero is not mentioned, which tells no more than that it rounds to zero.
    """
    block = 2 * max(min_count, 3)
    exact = {"lack a value": rows.missing, "are out of range": rows.outside}
    if min_count > 1 or rows.rare or hidden_rows:
        exact["are hidden"] = round(hidden_rows) + rows.rare
    rounded = {reason: (count + block // 2) // block * block for reason, count in exact.items()}
    shown = max(rows.binned - round(hidden_rows), 0)
    total = shown + sum(rounded.values())
    step = next((step for step in _STEPS if step * total >= 100 * block), None)
    if step is None:
        return ("There are too few rows to say how many are left out.",)
    percents = {
        reason: step * round(100 * count / total / step) for reason, count in rounded.items()
    }
    parts = [f"about {percent}% {reason}" for reason, percent in percents.items() if percent]
    if not parts or 100 * (sum(rounded.values()) + 3 * block // 2) < total:
        return ()
    *others, last = parts
    notes = [f"Of the rows, {' and '.join(filter(None, [', '.join(others), last]))}."]
    if 100 * rounded.get("are hidden", 0) > _MANY_HIDDEN * total:
        notes.append(COARSER)
    return tuple(notes)
