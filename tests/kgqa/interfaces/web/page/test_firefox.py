"""The page in Firefox ESR. Playwright needs commands that it lacks, so this speaks WebDriver BiDi itself."""

import json
import shutil
import subprocess
from contextlib import ExitStack

import pytest
from websockets.sync.client import connect

FIREFOX = shutil.which("firefox-esr")
ENTER, DOWN = "\ue007", "\ue015"
WAIT = """new Promise((done) => setInterval(() => {
  const found = document.querySelector(%s);
  if (found) done(found.textContent);
}, 20))"""


class Firefox:
    def __init__(self, connection):
        self.connection = connection
        self.send("session.new", capabilities={})
        self.tab = self.send("browsingContext.getTree")["contexts"][0]["context"]

    def send(self, method, **params):
        self.connection.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self.connection.recv(timeout=120))
        assert reply["type"] == "success" and "exceptionDetails" not in reply["result"], reply
        return reply["result"]

    def run(self, script):
        reply = self.send("script.evaluate", expression=script, target={"context": self.tab}, awaitPromise=True)
        return reply["result"].get("value")

    def text(self, selector):
        """Waits for the element."""
        return self.run(WAIT % json.dumps(selector))

    def type(self, keys):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.send("input.performActions", context=self.tab, actions=[{"type": "key", "id": "k", "actions": strokes}])


@pytest.fixture
def firefox(tmp_path):
    (tmp_path / "user.js").write_text('user_pref("network.dns.disabled", true);')  # It has only loopback to reach.
    command = [FIREFOX, "--headless", "--remote-debugging-port=0", "--profile", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process, ExitStack() as stack:
        stack.callback(process.kill)
        address = next(line.split()[-1] for line in process.stderr if "BiDi listening" in line)
        yield Firefox(stack.enter_context(connect(f"{address}/session", proxy=None)))


@pytest.mark.skipif(not FIREFOX, reason="Firefox ESR is not on the PATH")
def test_the_main_views_work_in_firefox(address, firefox):
    firefox.send("browsingContext.navigate", context=firefox.tab, url=address, wait="complete")
    assert "directed by" in firefox.text("svg")
    firefox.type("Who directed interst")
    assert firefox.text("[role=option] bdi:only-of-type").startswith("Inter")
    firefox.type(DOWN + ENTER + ENTER)
    assert firefox.text(".answer h2") == "Christopher Nolan"
    firefox.run("document.querySelector('h2 a').click()")
    assert "London" in firefox.text("dl")
    firefox.run("history.back()")
    assert "Interstellar" in firefox.text(".evidence")
    firefox.run("location.hash = ''")
    firefox.text("td a")
    firefox.run("[...document.querySelectorAll('td a')].find((link) => link.text === 'directed by').click()")
    assert "Ridley Scott" in firefox.text(".bars")
