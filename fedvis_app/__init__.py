"""One chart of several organisations' data, without pooling their rows."""

from fedvis_app.quiet import stay_home

stay_home()
