"""Opens a page in the Chromium on PATH, and records what it does."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from playwright.sync_api import Browser, BrowserContext, Page, sync_playwright

TELEMETRY_OFF = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--disable-quic",
    "--disable-gpu",
    "--no-first-run",
]


@dataclass
class Visit:
    page: Page
    errors: list[str] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)  # all but the page itself

    @property
    def drawn_after(self) -> float:
        """Seconds from the start of loading until the last chart was drawn."""
        return float(self.page.evaluate("document.body.dataset.drawn")) / 1000

    @property
    def cpu_seconds(self) -> float:
        """What the page's process has used so far, which a busy machine hardly changes."""
        tools = self.page.context.new_cdp_session(self.page)
        tools.send("Performance.enable")
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return float(next(m["value"] for m in metrics if m["name"] == "ProcessTime"))


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        path = shutil.which("chromium")
        with playwright.chromium.launch(executable_path=path, args=TELEMETRY_OFF) as browser:
            yield browser


def visit(
    browser: Browser | BrowserContext, path: Path, width: int = 1000, wait: bool = True
) -> Visit:
    """Open a file, and wait until its charts are drawn."""
    address = path.resolve().as_uri()
    page = browser.new_page()
    page.set_viewport_size({"width": width, "height": 900})
    seen = Visit(page)

    def requested(url: str) -> None:
        if url != address and not url.startswith(("data:", "blob:")):
            seen.requests.append(url)

    page.on("request", lambda request: requested(request.url))
    page.on("pageerror", lambda error: seen.errors.append(str(error)))
    page.on("console", lambda line: seen.errors.append(line.text) if line.type == "error" else None)
    page.goto(address)
    if wait:
        page.wait_for_selector("body[data-drawn]", state="attached", timeout=120_000)
    return seen
