"""What the command line says after a run whose charts are estimates from a linked page's model."""

from pathlib import Path
from typing import Any

from fedvis_app.cli.terminal import summary


def run_summary(report: dict[str, Any], folder: Path) -> str:
    """The usual summary, in which an estimate does not pass for a noised count."""
    if all(chart["model"] != "mixture" for chart in report["charts"].values()):
        return summary(report, folder)
    from tasks.linked.accuracy import TOO_SMALL_NOTE

    charts = {
        name: chart | {"epsilon": None, "notes": [n for n in chart["notes"] if n != TOO_SMALL_NOTE]}
        if chart["model"] == "mixture"
        else chart
        for name, chart in report["charts"].items()
    }
    *lines, traffic, last = summary(report | {"charts": charts}, folder).split("\n")
    if not report["exchanges"]:
        traffic = "Estimated from the model: no site was asked, and no privacy budget was spent."
    if linked := report.get("linked"):
        errors = (
            f"{e:.1%} {name.replace('_', ' ')}" for name, e in linked["typical_error"].items()
        )
        lines.append(f"These are estimates. Typical error: {', '.join(errors)}.")
    if any(TOO_SMALL_NOTE in chart["notes"] for chart in report["charts"].values()):
        lines.append(TOO_SMALL_NOTE)
    return "\n".join([*lines, traffic, last])
