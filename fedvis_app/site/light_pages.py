"""Shrinks a run's two pages, each of which is nearly all plotly.js, for a site that keeps many.

The public page stays one file that can be sent on: it holds the library compressed, and unpacks it
when it opens. The private page never leaves the site, so it loads a copy that all runs share.
"""

import base64
import hashlib
import os
import zlib
from functools import cache
from pathlib import Path

from fedvis_app.federation.files import write_file
from fedvis_app.results.output import PAGE, PRIVATE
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


def lighten(run: Path, output: Path) -> None:
    """`output` is where the shared copy goes. A linked page has no plotly.js, and stays."""
    library, packed, name = _library()
    inline = b"<script>" + library + b"</script>\n<script>"
    public, private = run / PAGE, run / PRIVATE / PAGE

    head, found, rest = public.read_bytes().partition(inline)
    if found:
        loader = base64.b64encode(hashlib.sha256(_LOADER).digest())
        head = _allowing(head, b"'sha256-" + loader + b"'")
        own, _, end = rest.rpartition(_END)
        scripts = [_INERT, packed, b"</script>", _INERT, own, b"<script>", _LOADER, b"</script>"]
        public.write_bytes(b"".join([head, *scripts, _END, end]))

    head, found, rest = private.read_bytes().partition(inline)
    if found:
        if not (shared := output / name).exists():
            write_file(shared, library, public=True)
        link = f'<script src="{os.path.relpath(shared, private.parent)}"></script>\n<script>'
        private.write_bytes(_allowing(head, b"'self' file:") + link.encode() + rest)


def _allowing(head: bytes, source: bytes) -> bytes:
    return head.replace(_POLICY, _POLICY + source + b" ", 1)


@cache
def _library() -> tuple[bytes, bytes, str]:
    """plotly.js, its packed text, and a name for this version of it."""
    library = plotly_js_path().read_bytes()
    name = f".plotly-{hashlib.sha256(library).hexdigest()[:12]}.js"
    return library, base64.b64encode(zlib.compress(library)), name
