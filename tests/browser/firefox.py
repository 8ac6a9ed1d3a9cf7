"""Firefox, driven through Marionette, its own protocol: JSON with a length before it."""

import json
import shutil
import socket
import subprocess
from contextlib import contextmanager

from tests.servers import PATIENCE, missing, wait_until

PREFERENCES = {
    "marionette.port": 0,
    # It looks up no name and starts no background service, so it reaches only the test's server.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
}


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.send("NewSession")
        self.send("SetWindowRect", width=1280, height=860)

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result

    def evaluate(self, expression, *arguments):
        return self.send("ExecuteScript", script=f"return {expression}", args=arguments)["value"]

    def wait_for(self, selector, text=""):
        """The ID of the element, once it is there with this text in it."""
        found = """[...document.querySelectorAll(arguments[0])]
            .find(element => element.textContent.includes(arguments[1]))"""
        [element] = wait_until(lambda: self.evaluate(found, selector, text), 60).values()
        return element

    def count(self, selector):
        return self.evaluate("document.querySelectorAll(arguments[0]).length", selector)

    def click(self, selector, text=""):
        self.send("ElementClick", id=self.wait_for(f"{selector}:enabled", text))

    def type(self, selector, text):
        self.send("ElementSendKeys", id=self.wait_for(selector), text=str(text))

    def drag(self, start, end):
        """With the mouse, between places in the viewport. To the same place, it is a click."""
        moves = [{"type": "pointerMove", "x": x, "y": y} for x, y in (start, end)]
        down, up = ({"type": f"pointer{way}", "button": 0} for way in ("Down", "Up"))
        steps = [moves[0], down, moves[1], up]
        self.send("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])


@contextmanager
def firefox(profile):
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if not path:
        missing("Firefox is not on the PATH")
    profile.mkdir()
    pairs = (json.dumps(pair)[1:-1] for pair in PREFERENCES.items())
    (profile / "user.js").write_text("".join(f"user_pref({pair});\n" for pair in pairs))
    command = [path, "--headless", "--marionette", "--no-remote", "--profile", profile]
    announced = profile / "MarionetteActivePort"
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = int(wait_until(lambda: announced.exists() and announced.read_text()))
            with (
                socket.create_connection(("127.0.0.1", port), PATIENCE) as connection,
                connection.makefile("rwb") as stream,
            ):
                yield Firefox(stream)
        finally:
            process.terminate()
