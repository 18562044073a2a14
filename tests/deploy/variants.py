"""`fedvis` with one thing changed: python variants.py VARIANT ARGUMENT..."""

import sys
from pathlib import Path

from fedvis_app.engines.child import run


def recording():
    """A coordinator that keeps every byte that it is sent."""
    from fedvis_app.coordinator import coordinator_process

    make_router = coordinator_process.make_router
    record = Path("received.bin").open("ab", 0)  # noqa: SIM115

    def make_recording_router(*parts):
        router = make_router(*parts)

        async def app(scope, receive, send):
            async def recorded():
                event = await receive()
                record.write(event.get("body", b""))
                return event

            await router(scope, recorded, send)

        return app

    coordinator_process.make_router = make_recording_router


def edited_bundle():
    """A coordinator that sends the bundle in edited.fab."""
    from fedvis_app.flower import link_state

    link_state.BUNDLE = Path("edited.fab").read_bytes()


def next_protocol():
    from strategies import messages

    messages.PROTOCOL += 1
    if wire := sys.modules.get("strategies.wire"):
        wire.PROTOCOL += 1


if __name__ == "__main__":
    globals()[sys.argv.pop(1)]()
    run()
