"""The app bundle of a deployed run. Flower needs one; this one holds no code."""

import hashlib
import io
import zipfile

_PROJECT = """\
[project]
name = "fedvis"
version = "1.0.0"

[tool.flwr.app]
publisher = "fedvis"

[tool.flwr.app.components]
serverapp = "fedvis_app.server_app:app"
clientapp = "fedvis_app.client_app:app"
"""


def _pack() -> bytes:
    """The same bytes on every machine and in every release."""
    entry = zipfile.ZipInfo("pyproject.toml")
    entry.create_system = 3
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(entry, _PROJECT)
    return packed.getvalue()


BUNDLE = _pack()
BUNDLE_HASH = hashlib.sha256(BUNDLE).hexdigest()
