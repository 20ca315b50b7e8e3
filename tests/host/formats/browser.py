# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Headless Chromium, through its driver's WebDriver protocol on loopback."""

import base64
import json
import os
import re
import subprocess
import tempfile
import urllib.request

KEYS = {"Tab": "\ue004", "Enter": "\ue007", "Shift": "\ue008", "Escape": "\ue00c", "Left": "\ue012",
        "Up": "\ue013", "Right": "\ue014", "Down": "\ue015"}
# It must not look for updates or anything else.
ARGUMENTS = ["--headless=new", "--disable-gpu", "--disable-dev-shm-usage",
             "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
# It refuses to start its sandbox as root.
if os.geteuid() == 0:
    ARGUMENTS.append("--no-sandbox")


class Browser:
    def __enter__(self):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.driver = subprocess.Popen(["chromedriver", "--port=0"], stdout=subprocess.PIPE,
                                       stderr=subprocess.DEVNULL, text=True)
        port = next(found[1] for line in self.driver.stdout
                    if (found := re.search(r"successfully on port (\d+)", line)))
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.url = f"http://127.0.0.1:{port}/session"
        self.url += "/" + self.ask("", {"capabilities": {"alwaysMatch": {
            "goog:chromeOptions": {"args": [*ARGUMENTS, f"--user-data-dir={self.profile.name}"]},
            "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"}}}})["sessionId"]
        return self

    def __exit__(self, *_):
        self.ask("", method="DELETE")
        self.driver.terminate()
        self.driver.communicate()
        self.profile.cleanup()

    def ask(self, path, body=None, method=None):
        data = None if body is None else json.dumps(body).encode()
        try:
            with self.opener.open(urllib.request.Request(self.url + path, data, method=method),
                                  timeout=120) as answer:
                return json.load(answer)["value"]
        except urllib.error.HTTPError as error:
            raise AssertionError(json.load(error)["value"]["message"]) from None

    def run(self, script, *arguments):
        """Once the page has been drawn."""
        return self.ask("/execute/async", {"args": list(arguments), "script": (
            "const done = arguments[arguments.length - 1];"
            "requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(() =>"
            f"  done((() => {{ {script} }})()))));")})

    def look(self, width=1200, theme="light", height=900):
        for command, values in (
                ("setDeviceMetricsOverride",
                 {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}),
                ("setEmulatedMedia",
                 {"features": [{"name": "prefers-color-scheme", "value": theme}]})):
            self.ask("/goog/cdp/execute", {"cmd": f"Emulation.{command}", "params": values})

    def open(self, path, fragment=""):
        self.ask("/url", {"url": "about:blank"})
        self.ask("/url", {"url": f"{path.as_uri()}#{fragment}"})

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".map(each => each.textContent);", selector)

    def rows(self, section):
        return self.run("return [...document.querySelectorAll(arguments[0] + ' tbody tr')]"
                        ".map(row => [...row.cells].map(cell => cell.textContent));",
                        f'[aria-label="{section}"]')

    def find(self, selector, text=""):
        """The first with that text, brought into view."""
        found = self.run("const found = [...document.querySelectorAll(arguments[0])]"
                         ".find(each => each.textContent.includes(arguments[1]));"
                         "if (found) found.scrollIntoView({block: 'center'}); return found;",
                         selector, text)
        assert found, f"no {selector} has {text!r}"
        return found

    def act(self, kind, actions):
        self.ask("/actions", {"actions": [{"type": kind, "id": kind, "actions": actions}]})

    def drag(self, element, *points):
        """The points count from the element's middle."""
        moves = [{"type": "pointerMove", "origin": element, "x": x, "y": y} for x, y in points]
        self.act("pointer", [moves[0], {"type": "pointerDown", "button": 0}, *moves[1:],
                             {"type": "pointerUp", "button": 0}])

    def click(self, selector, text=""):
        self.drag(self.find(selector, text), (0, 0))

    def press(self, *keys):
        """Each is a key, or a tuple of keys that are held together."""
        for chord in keys:
            chord = chord if isinstance(chord, tuple) else [chord]
            values = [KEYS.get(key, key) for key in chord]
            self.act("key", [{"type": "keyDown", "value": value} for value in values] +
                     [{"type": "keyUp", "value": value} for value in reversed(values)])

    def console(self):
        return [entry["message"] for entry in self.ask("/se/log", {"type": "browser"})]

    def requests(self):
        """What pages from files have asked for, beside themselves."""
        messages = [json.loads(entry["message"])["message"]
                    for entry in self.ask("/se/log", {"type": "performance"})]
        sent = [each["params"] for each in messages
                if each["method"] == "Network.requestWillBeSent"]
        return [each["request"]["url"] for each in sent if each["documentURL"].startswith("file:")
                and each["type"] != "Document" and not each["request"]["url"].startswith("data:")]

    def screenshot(self):
        return base64.b64decode(self.ask("/screenshot"))
