"""What a site has promised to the noisy runs that it has admitted, and not yet charged.

Every site reserves at the hello, and none sends until all have admitted the run. So no site spends
its budget on a run for which another has none. Reservations are kept in memory, as runs are, so a
site that is killed comes back with none.

An exact run is checked against all that was published before it, so a data set has one at a time.
The coordinator queues them; if it does not, a site ends the earlier one.
"""

from dataclasses import dataclass

from fedvis_app.site.approvals import ApprovalRequest


@dataclass(frozen=True, eq=False)  # two runs of one spec hold two
class Reservation:
    dataset: str
    epsilon: float
    approval: ApprovalRequest | None  # the one that the run will use up, if the site needs one


class Reservations:
    def __init__(self) -> None:
        self._held: set[Reservation] = set()
        self.exact_runs: dict[str, object] = {}  # by data set, the one run that may go on

    def hold(self, reservation: Reservation) -> None:
        self._held.add(reservation)

    def release(self, reservation: Reservation) -> None:
        self._held.discard(reservation)

    def has_taken(self, approval: ApprovalRequest) -> bool:
        return any(held.approval == approval for held in self._held)

    def epsilons(self, dataset: str) -> list[float]:
        return [held.epsilon for held in self._held if held.dataset == dataset]
