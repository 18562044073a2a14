"""The system's Firefox, over WebDriver BiDi. Playwright needs a build of its own."""

import json
import re
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0}


class Tab:
    def __init__(self, socket):
        self.socket, self.numbers, self.errors = socket, count(), []
        self.ask("session.new", capabilities={})
        self.ask("session.subscribe", events=["log.entryAdded"])
        self.context = self.ask("browsingContext.create", type="tab")["context"]

    def ask(self, method, **params):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (reply := json.loads(self.socket.recv(120))).get("id") != number:
            if reply["params"].get("level") == "error":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, path):
        self.ask(
            "browsingContext.navigate", context=self.context, url=path.as_uri(), wait="complete"
        )
        self.run("while (!document.body.dataset.drawn) await new Promise(go => setTimeout(go, 50))")

    def run(self, body):
        """What the body of an async function returns."""
        expression = f"(async () => {{ {body} }})().then(value => JSON.stringify(value ?? null))"
        target = {"context": self.context}
        result = self.ask(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        assert result["type"] == "success", result
        return json.loads(result["result"]["value"])


@contextmanager
def firefox(program, profile):
    profile.mkdir()
    prefs = (f"user_pref({json.dumps(key)}, {json.dumps(to)});\n" for key, to in OFFLINE.items())
    (profile / "user.js").write_text("".join(prefs))
    command = [
        program,
        "--headless",
        "--no-remote",
        "--profile",
        profile,
        "--remote-debugging-port=0",
    ]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            address = next(
                found for line in process.stderr if (found := re.search(r"ws://\S+", line))
            )
            with connect(f"{address[0]}/session", max_size=None, proxy=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
