"""Shrinks a run's two pages, each of which is nearly all plotly.js, for a site that keeps many.

The public page stays one file that can be sent on: it holds the library compressed, and unpacks it
when it opens. The private page never leaves the site, so it loads a copy that all runs share.
"""

import base64
import hashlib
import os
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from fedvis_app.federation.files import write_file
from fedvis_app.results.output_folder import PRIVATE
from tasks.page.html_file import plotly_js_path

# The page's policy knows both scripts by their hashes, so it lets them run when they are added.
_LOADER = b"""(async () => {
  const [packed, own] = document.querySelectorAll("script[type='text/plain']");
  const text = atob(packed.textContent), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  for (const textContent of [await new Response(stream).text(), own.textContent])
    document.body.append(Object.assign(document.createElement("script"), { textContent }));
})();"""
_INERT = b'<script type="text/plain">'
_POLICY, _END = b"script-src ", b"</body>"


def with_packed_library(page: bytes) -> bytes:
    if not (parts := _around_library(page)):
        return page
    head, rest = parts
    loader = base64.b64encode(hashlib.sha256(_LOADER).digest())
    own, _, end = rest.rpartition(_END)
    scripts = [
        _INERT,
        packed_library()[1],
        b"</script>",
        _INERT,
        own,
        b"<script>",
        _LOADER,
        b"</script>",
    ]
    return b"".join([_allowing(head, b"'sha256-" + loader + b"'"), *scripts, _END, end])


def with_shared_library(page: bytes, run: Path, output: Path) -> bytes:
    """For the private page of `run`. The shared copy goes in `output`."""
    if not (parts := _around_library(page)):
        return page
    (head, rest), (library, _, name) = parts, packed_library()
    if not (shared := output / name).exists():
        output.mkdir(parents=True, exist_ok=True)
        write_file(shared, library, public=True)
    # A browser does not resolve `latest`, and so looks two folders up: in the study's, or `output`.
    with suppress(OSError):  # where there are no links, there is no `latest` either
        run.parent.mkdir(exist_ok=True)
        (run.parent / name).symlink_to(Path("..", name))
    nearest = run.parent / name if (run.parent / name).exists() else shared
    link = f'<script src="{os.path.relpath(nearest, run / PRIVATE)}"></script>\n<script>'
    return _allowing(head, b"'self' file:") + link.encode() + rest


def _around_library(page: bytes) -> tuple[bytes, bytes] | None:
    """What is before its script, and after the next one's tag. A linked page has no plotly.js."""
    library, before, after = packed_library()[0], b"<script>", b"</script>\n<script>"
    start = page.find(before + library[:100])
    if start < 0 or not page.startswith(after, end := start + len(before) + len(library)):
        return None
    return page[:start], page[end + len(after) :]


def _allowing(head: bytes, source: bytes) -> bytes:
    return head.replace(_POLICY, _POLICY + source + b" ", 1)


@cache
def packed_library() -> tuple[bytes, bytes, str]:
    """plotly.js, its packed text, and a name for this version of it."""
    library = plotly_js_path().read_bytes()
    name = f".plotly-{hashlib.sha256(library).hexdigest()[:12]}.js"
    return library, base64.b64encode(zlib.compress(library)), name
