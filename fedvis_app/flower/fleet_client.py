"""Flower's HTTP client for a site, with no redirects and with the site's own rule for retries."""

from collections.abc import Callable
from functools import partial
from typing import Any

import httpx
from flwr.supernode.fleet_http_client import FleetHttpClient

from fedvis_app.flower.compatibility import IncompatibleFlower, overrides

PULL_TIMEOUT_SECONDS = 12.0  # well above the time for which the coordinator holds a long poll
_TIMEOUT_SECONDS, _SLOWEST_BYTES_A_SECOND = 30.0, 8000

# Gets the name of a Fleet call, such as "pull-messages", and a function that attempts it once.
Retry = Callable[[str, Callable[[], Any]], Any]


class RetryingFleetClient(FleetHttpClient):
    retry: Retry

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if not isinstance(getattr(self, "_client", None), httpx.Client):
            raise IncompatibleFlower("httpx client in FleetHttpClient._client")
        # A hook, since a single request can overrule the client's `follow_redirects`.
        self._client.event_hooks["response"].append(_refuse_redirect)

    @overrides(FleetHttpClient)
    def _unary_unary(
        self, *, path: str, request: Any, timeout: float | None = None, **rest: Any
    ) -> Any:
        call = path.rpartition("/")[2]
        if call == "pull-messages":  # the long poll, in which a dead connection could go unnoticed
            timeout = PULL_TIMEOUT_SECONDS
        elif timeout is None:  # httpx allows this long for a whole body, however it progresses
            timeout = _TIMEOUT_SECONDS + request.ByteSize() / _SLOWEST_BYTES_A_SECOND
        attempt = partial(super()._unary_unary, path=path, request=request, timeout=timeout, **rest)
        return self.retry(call, attempt)


def client_class(retry: Retry) -> type[RetryingFleetClient]:
    """Flower makes the client itself, from a class."""
    return type("RetryingFleetClient", (RetryingFleetClient,), {"retry": staticmethod(retry)})


def _refuse_redirect(response: httpx.Response) -> None:
    """A coordinator could otherwise aim a site's requests at the site's own network."""
    if response.is_redirect:
        response.raise_for_status()
