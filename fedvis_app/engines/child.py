"""The `fedvis` command as a child that cannot outlive its parent, even one that is killed."""

import os
import threading

from fedvis_app.cli import main


def run() -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    main()


def _exit_with_parent() -> None:
    os.read(0, 1)  # the parent holds the other end, and writes nothing
    os._exit(1)


if __name__ == "__main__":
    run()
