"""Drives headless Chromium by its DevTools protocol, over a pair of pipes."""

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE_SECONDS = 180
TWO_FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
OPTIONS = ["--headless", "--remote-debugging-pipe", "--no-sandbox", "--no-first-run",
           "--disable-gpu", "--disable-dev-shm-usage", "--disable-extensions",
           "--disable-background-networking", "--disable-component-update",
           "--host-resolver-rules=MAP * ~NOTFOUND"]


class Browser:
    """One tab. `requests` has every address that it asked for, and `problems` every exception,
    dialog, breach of policy and message on the console."""

    def __init__(self) -> None:
        self.requests: list[str] = []
        self.problems: list[str] = []
        self._seen: set[str] = set()
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # Chromium reads descriptor 3 and writes descriptor 4.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", CHROMIUM or "chromium",
             *OPTIONS, f"--user-data-dir={self._folder.name}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0)
        self._unread, self._last_id = b"", 0
        self._session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(1280, 800)

    def __enter__(self) -> "Browser":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate(timeout=PATIENCE_SECONDS)  # it ends when its input does
        self._folder.cleanup()

    def _receive(self) -> Any:
        assert self._process.stdout
        while b"\0" not in self._unread:
            ready = select.select([self._process.stdout], [], [], PATIENCE_SECONDS)[0]
            if not (block := ready and os.read(self._process.stdout.fileno(), 1 << 20)):
                raise RuntimeError(f"Chromium does not answer; problems: {self.problems}")
            self._unread += block
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        method, details = message.get("method"), message.get("params")
        self._seen.add(method)
        if method == "Network.requestWillBeSent":
            self.requests.append(details["request"]["url"])
        elif method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded",
                        "Page.javascriptDialogOpening"):
            self.problems.append(json.dumps(details)[:1000])
        return message

    def call(self, method: str, **parameters: Any) -> Any:
        assert self._process.stdin
        self._last_id += 1
        message = {"id": self._last_id, "method": method, "params": parameters, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self._receive()).get("id") != self._last_id:
            pass
        if "error" in answer:
            raise RuntimeError(f"{method}: {answer['error']}")
        return answer["result"]

    def evaluate(self, script: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=script, awaitPromise=True,
                           returnByValue=True)
        if "exceptionDetails" in answer:
            raise RuntimeError(f"{script}: {answer['result'].get('description')}")
        return answer["result"].get("value")

    def act(self, script: str = "") -> None:
        """Runs a script, and waits until what it changed is drawn."""
        self.evaluate(f"{script}; {TWO_FRAMES}")

    def open(self, page: Path, route: str = "") -> None:
        for url in ("about:blank", page.resolve().as_uri() + route):
            self._seen.clear()
            self.call("Page.navigate", url=url)
            while "Page.loadEventFired" not in self._seen:
                self._receive()
        self.act()

    def go(self, route: str) -> None:
        self.act(f"location.hash = {json.dumps(route)}")

    def resize(self, width: int, height: int) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def texts(self, selector: str) -> list[str]:
        found: list[str] = self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map((e) => e.textContent)")
        return found

    def on(self, selector: str, action: str) -> None:
        """Such as on("input", "focus()")."""
        self.act(f"document.querySelector({json.dumps(selector)}).{action}")

    def press(self, *keys: str) -> None:
        """Each is a character, or a name such as ArrowDown."""
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key,
                      text=key if len(key) == 1 else "\r" * (key == "Enter"))
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)
        self.act()

    def drag(self, selector: str, start: float, end: float, down: float = 10) -> None:
        """Between two fractions of an element's width, some pixels below its top."""
        box = self.evaluate(
            f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")
        for kind, part in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
            self.call("Input.dispatchMouseEvent", type=kind, x=box["x"] + part * box["width"],
                      y=box["y"] + down, button="left", buttons=1, clickCount=1)
        self.act()

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
