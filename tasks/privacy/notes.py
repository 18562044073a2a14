"""Says roughly how many rows a chart leaves out."""

from tasks.features import RowCounts


def left_out_notes(rows: RowCounts, hidden_rows: float, min_count: int) -> tuple[str, ...]:
    offered = rows.missing + rows.outside + rows.rare + rows.binned
    parts = {
        "missing": rows.missing,
        "out of range": rows.outside,
        "hidden": hidden_rows + rows.rare,
    }
    return tuple(
        f"About {round(10 * part / offered) * 10}% of the rows are {fate}."
        for fate, part in parts.items()
        if part > offered / 20
    )
