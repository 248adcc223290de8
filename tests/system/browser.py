"""Headless Chromium, driven through its debugging pipe."""
import base64
import json
import os
import signal
import subprocess


class Browser:
    def __init__(self, profile, width=1280, height=900):
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync", "--disable-crash-reporter", "--remote-debugging-pipe",
                 f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        self.process = subprocess.Popen(["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", *flags],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True,
                                        env=os.environ | {"HOME": str(profile)})
        self.unread, self.last_id, self.session, self.events = b"", 0, {}, []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = {"sessionId": self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]}
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        self.resize(width, height)

    def close(self):
        self.session = {}
        try:
            self.send("Browser.close", {})
            self.process.communicate(timeout=30)
        finally:
            if self.process.poll() is None:
                os.killpg(self.process.pid, signal.SIGKILL)

    def send(self, method, parameters):
        self.last_id += 1
        message = {"id": self.last_id, "method": method, "params": parameters} | self.session
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()

    def receive(self):
        while b"\0" not in self.unread:
            piece = self.process.stdout.read1(1 << 20)
            assert piece, "Chromium has exited"
            self.unread += piece
        text, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(text))
        return self.events[-1]

    def call(self, method, **parameters):
        self.send(method, parameters)
        while (message := self.receive()).get("id") != self.last_id:
            pass
        assert "error" not in message, message
        return message["result"]

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path if isinstance(path, str) else path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def value(self, script):
        result = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def mouse(self, selector, across, down, *kinds):
        """Acts at a point of an element, given as shares of its size."""
        box = self.value(f"{{ const node = document.querySelector({selector!r});"
                         "node.scrollIntoView({block: 'center'}); node.getBoundingClientRect().toJSON() }")
        for kind in kinds:
            self.call("Input.dispatchMouseEvent", type=kind, x=box["x"] + across * box["width"],
                      y=box["y"] + down * box["height"], button="none" if kind == "mouseMoved" else "left",
                      clickCount=1)

    def click(self, selector):
        self.mouse(selector, 0.5, 0.5, "mousePressed", "mouseReleased")

    def screenshot(self, path):
        self.resize(self.value("innerWidth"), self.value("document.documentElement.scrollHeight"))
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
