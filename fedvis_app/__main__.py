"""The command as a process of its own."""

import atexit
import os
import sys


def _skip_teardown(statuses: list[object]) -> None:
    """Unloading the libraries takes a twentieth of a short run, and leaves nothing different."""
    if statuses == [0]:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)


def main() -> None:
    statuses: list[object] = []
    atexit.register(_skip_teardown, statuses)  # first, so that it runs after all the others
    from fedvis_app import cli

    try:
        cli.main()
    except SystemExit as end:
        statuses.append(end.code)
        raise


if __name__ == "__main__":
    main()
