"""A page in real Chromium, driven over the DevTools pipe, so that no port is opened."""

import base64
import itertools
import json
import os
import select
import shutil
import subprocess

import pytest

from support.data_commands import understudy

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --hide-scrollbars --remote-debugging-pipe"
)
PATIENCE = 120
KEY_CODES = {"ArrowLeft": 37, "ArrowRight": 39}


class Browser:
    """`events` holds everything that the open page has done: requests, errors and logs."""

    def __init__(self, profile):
        program = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        # Chromium reads commands from descriptor 3 and answers on 4.
        piped = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program]
        self._process = subprocess.Popen(
            [*piped, *FLAGS.split(), *as_root, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
        )  # fmt: skip
        self.events, self._ids, self._unread, self._session = [], itertools.count(1), b"", {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(1280)

    def resize(self, width):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def close(self):
        self._process.terminate()
        self._process.communicate(timeout=PATIENCE)

    def open(self, path):
        self._load("Page.navigate", url=path.as_uri())

    def reload(self):
        self._load("Page.reload")

    def back(self):
        self.run("new Promise(done => { addEventListener('hashchange', done); history.back() })")

    def _load(self, method, **params):
        self.events.clear()
        self.call(method, **params)
        while not self._seen("Page.loadEventFired"):
            self.events.append(self._receive())

    @property
    def errors(self):
        """Uncaught exceptions, and whatever the page's security policy had to block."""
        return self._seen("Runtime.exceptionThrown") + self._seen("Log.entryAdded")

    @property
    def requests(self):
        urls = (event["request"]["url"] for event in self._seen("Network.requestWillBeSent"))
        return [url for url in urls if not url.startswith("data:")]

    def run(self, script):
        answer = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def text(self, selector):
        return " ".join(self.run(f"document.querySelector({selector!r}).innerText").split())

    def count(self, selector):
        return self.run(f"document.querySelectorAll({selector!r}).length")

    def click(self, selector):
        event = "new MouseEvent('click', {bubbles: true, cancelable: true})"
        self.run(f"document.querySelector({selector!r}).dispatchEvent({event})")

    def press(self, key):
        self.call(
            "Input.dispatchKeyEvent",
            type="rawKeyDown",
            key=key,
            windowsVirtualKeyCode=KEY_CODES[key],
        )

    def choose(self, selector, index):
        self.run(
            f"(menu => {{ menu.selectedIndex = {index}; menu.dispatchEvent(new Event('change')) }})"
            f"(document.querySelector({selector!r}))"
        )

    def screenshot(self, path):
        size = self.call("Page.getLayoutMetrics")["cssContentSize"]
        shot = self.call(
            "Page.captureScreenshot", clip={**size, "scale": 1}, captureBeyondViewport=True
        )
        path.write_bytes(base64.b64decode(shot["data"]))

    def call(self, method, **params):
        request = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != request["id"]:
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def _seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], PATIENCE)[0], "Chromium hangs"
            chunk = self._process.stdout.read(2**20)
            assert chunk, "Chromium has ended"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    opened = Browser(tmp_path_factory.mktemp("profile"))
    yield opened
    opened.close()


@pytest.fixture
def page(browser, tmp_path):
    """Reports on `tmp_path`, and opens the page. It must load nothing and raise nothing."""

    def opened(*options):
        ran = understudy("report", tmp_path, "--out", tmp_path / "report.html", *options)
        assert ran.code == 0, ran.err
        browser.open(tmp_path / "report.html")
        return browser

    browser.resize(1280)
    yield opened
    assert browser.errors == []
    assert [url.partition("#")[0] for url in browser.requests] == [
        (tmp_path / "report.html").as_uri()
    ]
