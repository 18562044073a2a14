"""Which failed calls to the coordinator a site tries again, and what it says of the others."""

import time
from collections.abc import Callable
from typing import TypeVar

import httpx

from fedvis_app.federation.server_log import log

T = TypeVar("T")

RETRY_SECONDS = 0.5

_LOGIN = "activate-node"
_NEVER_RETRIED = ("send-node-heartbeat", "deactivate-node")
_LOGIN_ERRORS = {
    401: "the coordinator rejects this site's time of day. Set both machines' clocks by NTP.",
    412: "this site is not on the coordinator's roster. Send it the card, and pin the new roster.",
}


# These two are no Exceptions, so that they pass through Flower's own handlers.
class SessionLost(BaseException):
    """The coordinator no longer knows this connection, as after its restart."""


class LoginRejected(BaseException):
    """Trying again will not help."""


def call_with_retries(url: str, call: str, attempt: Callable[[], T]) -> T:
    """Goes on for as long as the coordinator cannot be reached."""
    failed = False
    while True:
        try:
            response = attempt()
        except httpx.HTTPError as error:
            if call in _NEVER_RETRIED:
                raise httpx.TransportError(str(error)) from None
            _raise_if_permanent(url, call, error)
            if not failed:
                log(f"cannot reach the coordinator at {url} ({error}); retrying")
                failed = True
            time.sleep(RETRY_SECONDS)
        else:
            if failed or call == _LOGIN:
                log(f"connected to the coordinator at {url}")
            return response


def _raise_if_permanent(url: str, call: str, error: httpx.HTTPError) -> None:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        raise LoginRejected(
            f"{url} does not show the certificate on the pinned roster ({error}). "
            "If the coordinator has a new key, pin its new roster."
        )
    if isinstance(error, httpx.HTTPStatusError):
        status = error.response.status_code
        if call == _LOGIN and status in _LOGIN_ERRORS:
            raise LoginRejected(_LOGIN_ERRORS[status])
        if call != _LOGIN and status < httpx.codes.BAD_GATEWAY:
            # Flower takes "forbidden" for the end of a run, and goes on.
            raise error if status == httpx.codes.FORBIDDEN else SessionLost
