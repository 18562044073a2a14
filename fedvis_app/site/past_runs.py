"""The runs in which a site has sent anything, as its audit log has them."""

import json
from dataclasses import dataclass

from fedvis_app.site.audit_log import AuditLog


@dataclass
class PastRun:
    name: str
    spec_text: str
    sites: frozenset[str]
    sat_out: frozenset[str]  # the other sites on the roster at the time
    has_sent: bool = False
    opened_a_sum: bool = False


def past_runs(audit: AuditLog, dataset: str) -> list[PastRun]:
    """On one data set, oldest first."""
    asked: dict[str, PastRun] = {}
    runs: list[PastRun] = []
    for entry in audit.events("asked", "admitted", "sent", "delivered"):
        name, event = entry["run"], entry["event"]
        if event == "asked":  # the coordinator names runs, and could use a name again
            sites, others = frozenset(entry["members"]), frozenset(entry.get("sat_out", ()))
            asked[name] = PastRun(name, json.dumps(entry["spec"]), sites, others)
        elif run := asked.get(name):
            if event == "admitted":
                runs += [run] * (entry["dataset"] == dataset)
            else:
                run.has_sent = True
                run.opened_a_sum |= event == "delivered" or entry["step"] > 1
    return [run for run in runs if run.has_sent]
