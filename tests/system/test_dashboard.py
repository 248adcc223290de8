"""The live page in Chromium, and its metrics."""
import re
import urllib.error
import urllib.request
from pathlib import Path

from browser import Browser
from support import BUILD, GATED, Case, until

HOSTILE = "<img src=x onerror=window.hit=1>"


class Dashboard(Case):
    DEVICES = [{"kind": "new", "count": 2, "idle_watts": 10, "active_watts": 60}, {"kind": 'o"ld', "slots": 2}]

    def setUp(self):
        super().setUp()
        self.server = self.start("dashboard", "--port", "0")
        self.address = self.server.stdout.readline().decode().strip()
        self.base, self.token = self.address.split("?token=")

    def fetch(self, path, token, method="GET"):
        request = urllib.request.Request(self.base + path, headers={"Authorization": f"Bearer {token}"}, method=method)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read().decode()

    def test_it_needs_its_token_and_only_reads(self):
        for path in ("", "state", "metrics", "job?id=1.1", "?token=", "nothing"):
            self.assertEqual(self.fetch(path, self.token[:-1])[0], 401, path)
        self.assertEqual(self.fetch("state", self.token, "DELETE")[0], 405)
        self.assertEqual((self.home / "dashboard-token").stat().st_mode & 0o777, 0o600)
        port = self.base.split(":")[2].strip("/")
        self.assertRegex(Path("/proc/net/tcp").read_text(), f"0100007F:{int(port):04X} 0+:0+ 0A")
        self.assertIn("choose another", self.refusal("dashboard", "--port", port))
        self.evenkeel("shutdown")
        self.assertEqual(self.fetch("state", self.token), (503, "the coordinator is not running"))
        self.assertEqual(self.processes("coordinator"), [])

    def test_metrics_are_in_the_format_of_prometheus(self):
        self.submit(GATED, ":::", *"abcdef")
        until(lambda: self.states().count("running") == 4)
        lines = self.fetch("metrics", self.token)[1].splitlines()
        self.assertLessEqual({'evenkeel_batch_jobs{batch="1",state="queued"} 2',
                              r'evenkeel_device_used_slots{device="o\"ld-0",kind="o\"ld"} 2',
                              'evenkeel_device_power_watts{device="new-0",kind="new",source="estimated"} 60'},
                             set(lines))
        sample = re.compile(r'# (HELP|TYPE) \w+ .+|\w+\{(\w+="([^"\\]|\\.)*",?)+\} [-+.\de]+')
        self.assertEqual([line for line in lines if not sample.fullmatch(line)], [])

    def test_the_page_follows_a_batch_and_shows_a_job_as_text(self):
        browser = Browser(self.folder / "profile", height=1500)
        self.addCleanup(browser.close)
        browser.open(self.address)
        self.submit("--in-order", "--estimate", "90", f"echo '{HOSTILE}'; {GATED}", ":::", *map(str, range(14)))

        def text(selector):
            return browser.value(f"document.querySelector({selector!r})?.textContent ?? ''")

        until(lambda: "4 of 4" in text("#figures") and browser.value("bookings.length") == 14)
        browser.value("document.querySelector('#batches button').click()")
        until(lambda: text("#jobs button") == "1.1")
        browser.value("document.querySelector('#jobs button').click()")
        until(lambda: text("#out") == HOSTILE + "\n")
        self.assertIn("next in input order", text("#why"))
        (BUILD / "screenshots").mkdir(exist_ok=True)
        browser.screenshot(BUILD / "screenshots" / "dashboard.png")
        self.open_gate()
        until(lambda: "14 / 14" in text("#batches"))
        self.assertEqual(browser.value("[window.hit ?? 0, document.images.length]"), [0, 0])
        self.assertEqual(browser.seen("Runtime.exceptionThrown") + browser.seen("Log.entryAdded"), [])
