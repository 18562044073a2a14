"""The error of a run as a whole."""

from tasks.errors import FedvisError


class RunFailed(FedvisError):
    """A run ended with no charts. The text holds only what the coordinator may know."""
