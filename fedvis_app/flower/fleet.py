"""A site's connection: Flower's Fleet client, made patient, with errors that a person can use."""

import time
from typing import Any

import httpx
from flwr.supernode.fleet_http_client import FleetHttpClient

from fedvis_app.federation.journal import say

RETRY_SECONDS = 0.5
ASK_SECONDS = 12.0  # well above the time for which the coordinator holds a request

_SIGN_IN = "/v1/fleet/activate-node"
_ASK_FOR_WORK = "/v1/fleet/pull-messages"
_NOT_WORTH_WAITING = ("/v1/fleet/send-node-heartbeat", "/v1/fleet/deactivate-node")
_SIGN_IN_ERRORS = {
    401: "the coordinator rejects this site's time of day. Set both machines' clocks by NTP.",
    412: "this site is not on the coordinator's roster. Send it the card, and pin the new roster.",
}


# These two are no Exceptions, so that they pass through the SuperNode's own handlers.
class SignedOut(BaseException):
    """The coordinator no longer knows this connection, as after its restart."""


class TurnedAway(BaseException):
    """Trying again will not help."""


class PatientFleet(FleetHttpClient):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._client.follow_redirects = False  # they could aim this site at its own network

    def _unary_unary(self, *, path: str, **call: Any) -> Any:
        if path == _ASK_FOR_WORK:  # where a site mostly is when a connection dies in silence
            call["timeout"] = ASK_SECONDS
        complained = False
        while True:
            try:
                response = super()._unary_unary(path=path, **call)
            except httpx.HTTPError as error:
                if path in _NOT_WORTH_WAITING:
                    raise httpx.TransportError(str(error)) from None
                self._raise_if_lasting(path, error)
                if not complained:
                    say(f"cannot reach the coordinator at {self._base_url} ({error}); retrying")
                    complained = True
                time.sleep(RETRY_SECONDS)
            else:
                if complained or path == _SIGN_IN:
                    say(f"connected to the coordinator at {self._base_url}")
                return response

    def _raise_if_lasting(self, path: str, error: httpx.HTTPError) -> None:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise TurnedAway(
                f"{self._base_url} does not show the certificate on the pinned roster ({error}). "
                "If the coordinator has a new key, pin its new roster."
            )
        if isinstance(error, httpx.HTTPStatusError):
            status = error.response.status_code
            if path == _SIGN_IN and status in _SIGN_IN_ERRORS:
                raise TurnedAway(_SIGN_IN_ERRORS[status])
            if path != _SIGN_IN and status < httpx.codes.BAD_GATEWAY:
                # Flower takes "forbidden" for the end of a run, and goes on.
                raise error if status == httpx.codes.FORBIDDEN else SignedOut
