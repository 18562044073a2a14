"""What the servers print. Much of it was written by another party."""

import sys
from datetime import datetime


def printable(text: str) -> str:
    """With no character that could steer a terminal."""
    return "".join(char if char.isprintable() or char == "\n" else "\ufffd" for char in text)


def run_name(run_id: int) -> str:
    return f"{run_id:016x}"[:8]


def log(text: str) -> None:
    indented = printable(text).replace("\n", "\n    ")  # so that no line can pose as an entry
    print(f"{datetime.now():%Y-%m-%d %H:%M:%S} {indented}", file=sys.stderr, flush=True)
