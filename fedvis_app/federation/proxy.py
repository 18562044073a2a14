"""The proxy through which a member reaches the coordinator.

httpx would read every proxy variable, and fails on some that do not concern this address.
"""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies_environment

import httpx

from fedvis_app.federation.cards import split_address
from fedvis_app.federation.files import DeploymentError


def proxy_for(address: str) -> str | None:
    proxies, (host, _) = getproxies_environment(), split_address(address)
    scheme = "https" if "https" in proxies else "all"
    exempt = (entry.strip().lower() for entry in proxies.get("no", "").split(","))
    if scheme not in proxies or any(e == address.lower() or _covers(e, host) for e in exempt):
        return None
    proxy = proxies[scheme] if "://" in proxies[scheme] else f"http://{proxies[scheme]}"
    with suppress(httpx.InvalidURL):
        if (url := httpx.URL(proxy)).scheme in ("http", "https") and url.host:
            return proxy
    raise DeploymentError(  # without the value, which may hold a password
        f"{scheme.upper()}_PROXY does not name an HTTP proxy, and fedvis uses no other kind, such "
        f"as SOCKS. Set HTTPS_PROXY to http://HOST:PORT, or add {host} to NO_PROXY."
    )


def _covers(entry: str, host: str) -> bool:
    try:
        return ip_address(host) in ip_network(entry.replace("[", "").replace("]", ""), strict=False)
    except ValueError:
        return entry == "*" or f".{host}".endswith(f".{entry.lstrip('*.')}")
