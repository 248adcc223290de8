"""The HTML report, in Chromium. Screenshots are left in build/screenshots."""
import csv

from browser import Browser
from support import BUILD, Case, until

HOSTILE = ["</script><script>window.hit = 1</script>", "<img src=x onerror=window.hit=1>", "=HYPERLINK(1)",
           "<!--<script>", "@SUM(1) {data} \u2028 é"]
COLOURS = """id => { const canvas = document.getElementById(id);
    const pixels = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data;
    return new Set(new Uint32Array(pixels.buffer)).size }"""


class Report(Case):
    def setUp(self):
        super().setUp()
        self.browser = Browser(self.folder / "profile")
        self.addCleanup(self.browser.close)
        (BUILD / "screenshots").mkdir(exist_ok=True)

    def tearDown(self):
        self.assertEqual(self.browser.seen("Runtime.exceptionThrown") + self.browser.seen("Log.entryAdded"), [])
        self.assertEqual([request["request"]["url"] for request in self.browser.seen("Network.requestWillBeSent")
                          if not request["request"]["url"].startswith(("data:", "blob:"))], [self.page.as_uri()])

    def show(self, *words):
        self.page = self.folder / "page.html"
        self.evenkeel(*words, str(self.page))
        self.browser.open(self.page)

    def text(self, selector):
        return self.browser.value(f"[...document.querySelectorAll({selector!r})].map(node => node.textContent)")

    def write_jobs(self, commands, devices):
        self.set_devices({"kind": "a", "count": devices // 2}, {"kind": "b", "count": devices // 2})
        with (self.folder / "jobs.csv").open("w", newline="") as file:
            csv.writer(file).writerows([["command", "seconds:a", "seconds:b"],
                                        *([command, 1 + row % 97, 3 + row % 97 * 2] for row, command in
                                          enumerate(commands))])
        return ["simulate", "jobs.csv", "--devices", "home/devices.toml"]

    def test_policies_can_be_compared_chosen_and_pointed_at(self):
        self.show("simulate", "--example", "--report")
        self.assertEqual(len(self.text("#policies tbody tr")), 15)
        for chart in ("timeline", "imbalance", "predictions"):
            self.assertGreater(self.browser.value(f"({COLOURS})({chart!r})"), 10, chart)
        self.browser.screenshot(BUILD / "screenshots" / "example.png")
        self.browser.click("#policies tbody tr:nth-child(2)")
        self.assertEqual(set(self.text(".chosen")), {"first-free"})
        self.browser.mouse("#timeline", 0.3, 0.08, "mouseMoved")
        self.assertIn("On desktop-0", until(lambda: self.text("#tip")[0]))

        self.browser.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": "dark"}])
        self.browser.resize(420, 900)
        self.assertLessEqual(self.browser.value("document.documentElement.scrollWidth"), 420)
        self.browser.screenshot(BUILD / "screenshots" / "narrow-dark.png")

    def test_commands_stay_text_on_the_page_and_in_its_csv(self):
        self.show(*self.write_jobs(HOSTILE, 2), "--report")
        self.assertEqual(sorted(self.text("#runs td.command")), sorted(HOSTILE))
        self.assertEqual(self.browser.value("[window.hit ?? 0, document.images.length, document.scripts.length]"),
                         [0, 0, 2])
        self.browser.call("Page.setDownloadBehavior", behavior="allow", downloadPath=str(self.folder))
        self.browser.click("#export")
        self.await_files("plan-runs.csv")
        until((self.folder / "plan-runs.csv").read_bytes)
        with (self.folder / "plan-runs.csv").open(newline="") as file:
            saved = sorted(row["command"] for row in csv.DictReader(file))
        self.assertEqual(saved, sorted("'" + command if command[0] in "=@" else command for command in HOSTILE))

    def test_a_hundred_thousand_jobs_can_be_searched_and_zoomed(self):
        commands = [f"work {('alpha', 'beta', 'gamma')[row % 3]} --size {1 + row % 97} --id {row}" for row in
                    range(100_000)]
        self.show(*self.write_jobs(commands, 200), "--policy", "first-free", "--report")
        self.assertLess(self.browser.value("document.querySelectorAll('*').length"), 1000)
        self.browser.screenshot(BUILD / "screenshots" / "large.png")
        self.browser.click("#filter")
        self.browser.call("Input.insertText", text="--id 99999")
        self.assertEqual(self.text("#runs td.command"), [commands[-1]])
        self.browser.click("#zoom-in")
        self.assertAlmostEqual(self.browser.value("timeline.span / timeline.whole"), 0.5)

    def test_a_live_batch_with_several_slots_and_a_failure(self):
        self.evenkeel("run", "sleep", ":::", "0.1", "0.02", "0.05", "0.2", "0.03", "bad", status=1)
        self.show("report", "1", "-o")
        self.assertEqual(self.text("#title"), ["Batch 1"])
        self.assertEqual(self.browser.value("timeline.rows.length"), 2)
        self.assertIn("did not succeed", self.text("#runs td"))
        self.browser.screenshot(BUILD / "screenshots" / "live.png")
