# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""report --html and diff --html, in a browser."""

import json
import random
import re
import struct

from browser import Browser
from story import IDLE, SLEEPING, StoryCase

APP, HOG = ("app", 7), ("hog", 9)
HOSTILE = '</script><img src=x onerror=alert(1)><!--"&amp;\u202e'
SHOWN = HOSTILE.replace("\u202e", "\\u202e")
SLOWEST = "The slowest"


def spell(ns):
    unit = next(unit for unit in range(4) if ns / 1000**unit < 999.5)
    return f"{ns / 1000**unit:.3g} {['ns', 'µs', 'ms', 's'][unit]}"


class Page(StoryCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = cls.enterClassContext(Browser())

    def setUp(self):
        super().setUp()
        self.page = self.folder / "page.html"
        self.browser.look()

    def tearDown(self):
        self.assertEqual((self.browser.console(), self.browser.requests()), ([], []))

    def requests(self, slowdown=1):
        """Queue 2 is slow, and one request is far slower, for all the reasons that there are."""
        rng, story = random.Random(1), self.story
        for number in range(2, 1202):
            queue, begin = number % 4, 1000000 * number
            duration = rng.randrange(100000, 190000) * (4 if queue == 2 else 1) * slowdown
            story.pair(begin, begin + duration, number, queue=queue, sector=2**64 - number)
        at = 1300000000
        story.switch(at - 10, IDLE, APP)
        story.start(at, 1, tid=7, values={"queue": 0, "sector": 2**64 - 1})
        story.start(at + 1000000, 5000, 1, name="func:map", tid=7)
        story.stop(at + 3000000, 5000, name="func:map", tid=7)
        story.interrupt(at + 4000000, at + 5000000, "eth0", tid=7)
        story.switch(at + 6000000, APP, HOG, state=SLEEPING)
        story.add(at + 20000000, "kmsg:Message", level=3, cpu=1, tid=3, values={"text": "timeout"})
        story.wake(at + 30000000, APP, HOG)
        story.switch(at + 39000000, HOG, APP)
        story.stop(at + 40000000, 1, tid=7)

    def show(self, fragment="", *options):
        self.ask("report", "--html", self.page, *options)
        self.browser.open(self.page, fragment)

    def fragment(self):
        return self.browser.run("return location.hash;")

    def test_it_opens_on_the_finding(self):
        self.requests()
        self.story.lose(1400000000, 1500000000, 77, cpu=3)
        self.story.add(1600000000, "Last", lost=77)
        self.show()
        browser = self.browser
        self.assertEqual(browser.texts("main > :first-child h1"),
                         ["The slowest Acme:Request took 40 ms"])
        self.assertEqual(browser.texts(".causes strong"), ["queue=2"])
        self.assertIn(" from box, on Linux 6.1.0", "".join(browser.texts("section p")))
        self.assertEqual(browser.texts(".loss"), ["77 events lost here"])
        self.assertEqual(browser.rows("What was recorded")[0][:2], ["Acme:Complete", "1,201"])
        browser.click("a", "Acme:Last")
        self.assertEqual(browser.texts("h3"), ["Acme:Last a second"])
        browser.click("a", "Look inside it")
        self.assertEqual(browser.texts("h1"), ["Acme:Request took 40 ms"])

    def test_its_figures_are_those_of_the_json(self):
        self.requests()
        report = self.answer("report", "-n", "10", "--by", "queue")
        self.show("kind=0", "--by", "queue")
        kind, browser = report["kinds"][0], self.browser
        self.assertEqual(browser.texts(".figures dd"), [
            spell(kind[f"{name}_ns"]) for name in "min p50 p90 p99 p999 max mean".split()])
        self.assertEqual(browser.texts(".histogram a > :last-child"),
                         [f"{bar['count']:,}" for bar in kind["histogram"]])
        self.assertEqual([row[:6] for row in browser.rows("By field")], [
            [str(group["by"]["queue"]), str(group["count"]),
             *(spell(group[f"{name}_ns"]) for name in ("p50", "p90", "p99", "max"))]
            for group in kind["groups"]])
        self.assertEqual([row[0] for row in browser.rows(SLOWEST)],
                         [spell(slow["duration_ns"]) for slow in kind["slowest"]])

        def check_within(part, whole):
            if isinstance(part, dict):
                return [check_within(value, whole[key]) for key, value in part.items()]
            if isinstance(part, list):
                return [check_within(*pair) for pair in zip(part, whole, strict=True)]
            return self.assertEqual(part, whole)
        embedded = json.loads(re.search('id="result">(.*)', self.page.read_text())[1])
        check_within(report, embedded)
        self.assertEqual(sum(sum(band["counts"]) for band in embedded["kinds"][0]["bands"]), 1201)
        self.assertEqual(sum(embedded["counts"]), report["recorded"])

    def test_it_splits_by_fields_with_few_values_unasked(self):
        self.requests()
        self.show("kind=0")
        self.assertEqual([row[:2] for row in self.browser.rows("By field")][0], ["2", "300"])

    def test_a_range_narrows_the_lists_and_back_undoes_that(self):
        self.requests()
        self.show("kind=0")
        browser = self.browser
        everything = browser.rows(SLOWEST)
        browser.click(".histogram a", "20 ms – 50 ms")
        self.assertEqual((len(browser.rows(SLOWEST)), len(browser.rows("Examples"))), (1, 1))
        browser.click(".histogram a", "100 µs – 200 µs")
        self.assertEqual(browser.rows(SLOWEST), [])
        self.assertRegex(" ".join(row[0] for row in browser.rows("Examples")), r"^(1\d\d µs ?)+$")
        browser.ask("/refresh", {})
        self.assertIn("Selected: 100 µs to 200 µs", browser.texts("[role=status]")[0])
        browser.ask("/back", {})
        self.assertEqual(len(browser.rows(SLOWEST)), 1)
        browser.ask("/back", {})
        self.assertEqual(browser.rows(SLOWEST), everything)

        browser.drag(browser.find("[data-key=heat]"), (0, -115), (240, -60))
        self.assertEqual([row[0] for row in browser.rows("Examples")], ["40 ms"])
        browser.click("button", "Clear")
        self.assertEqual((self.fragment(), browser.rows(SLOWEST)), ("#kind=0", everything))

    def tab_to(self, test):
        for _ in range(60):
            self.browser.press("Tab")
            if self.browser.run(f"const it = document.activeElement; return {test};"):
                return
        self.fail(f"Tab never comes to {test}")

    def test_the_keyboard_is_enough(self):
        self.requests()
        self.show()
        browser = self.browser
        self.tab_to("it.textContent === 'All of Acme:Request'")
        browser.press("Enter")
        self.tab_to("it.dataset.key === 'heat'")
        browser.press("Up")
        self.assertEqual([row[0] for row in browser.rows(SLOWEST)], ["40 ms"])
        browser.press("Down")
        self.assertEqual(browser.rows(SLOWEST), [])
        browser.press(("Shift", "Up"))
        self.tab_to("it.textContent === '40 ms'")
        browser.press("Enter")
        self.tab_to("it.dataset.key === 'timeline'")
        browser.press("+", "Right")
        self.assertEqual(self.fragment(), "#kind=0&activity=0&from=15000000&to=35000000")
        self.tab_to("it.textContent === 'kmsg:Message'")
        browser.press("Enter")
        self.assertIn("timeout", browser.texts("tr.chosen dd"))

    def test_the_timeline_of_a_slow_activity(self):
        self.requests()
        self.show("kind=0&activity=0")
        browser = self.browser
        self.assertEqual({lane: browser.texts(f'[data-lane="{lane}"] title')
                          for lane in ("Children", "Task", "Interrupts", "Log")}, {
            "Children": ["func:map 2 ms"], "Interrupts": ["irq:irq_handler_entry 1 ms"],
            "Task": ["", "interrupts 1 ms (from irq eth0)", "sleeping 24 ms (woken by hog-9)",
                     "waiting for a CPU 9 ms (behind hog-9)"],
            "Log": ["kmsg:Message text=timeout"]})
        self.assertEqual(len(browser.rows("Events inside it")), 10)
        browser.click('[data-lane="Events"] a', "Acme:Request")
        self.assertIn(str(2**64 - 1), browser.texts("tr.chosen dd"))
        browser.drag(browser.find("[data-key=timeline]"), (-50, 0), (100, 0))
        self.assertEqual([row[0] for row in browser.rows("Events inside it")], ["20 ms"])
        browser.click("button", "Show all")
        self.assertEqual(len(browser.rows("Events inside it")), 10)

    def test_the_flame_graph_zooms_and_searches(self):
        self.begin_anew("stack")
        for time, frames in enumerate([(0xa1, 0xf), (0xa1, 0xf), (0xa2, 0xf), (0xe,)], 1):
            self.story.add(time, "Hit", context=struct.pack(f"<H{len(frames)}Q", len(frames),
                                                            *frames))
        self.show("view=flame")
        browser = self.browser
        self.assertEqual(browser.texts("svg text"), ["all", "0xF", "0xA1", "0xA2", "0xE"])
        browser.click("input")
        browser.press("x", "a")
        self.assertEqual((browser.texts("[role=status]"), len(browser.texts(".found"))),
                         (["Found: 3 events, 75% of what is shown"], 2))
        self.tab_to("it.dataset.key === 'frame0'")
        browser.press("Down", "Down", "Right", "Enter")
        self.assertEqual(browser.texts("svg text"), ["all", "0xF", "0xA2"])
        browser.click("svg a", "0xF")
        self.assertEqual(browser.texts("svg text"), ["all", "0xF", "0xA1", "0xA2"])

    def show_diff(self):
        self.requests()
        old = self.story.save(self.path)
        self.begin_anew()
        self.requests(slowdown=2)
        result = self.ask("diff", "--json", "--html", self.page, old, status=1)
        self.browser.open(self.page)
        return json.loads(result.stdout)["changes"][0]

    def test_a_diff(self):
        change, browser = self.show_diff(), self.browser
        self.assertEqual(browser.texts("h1"), [
            f"Acme:Request got slower: p50 went from {spell(change['old'])} to "
            f"{spell(change['new'])}"])
        self.assertEqual(browser.rows("Acme:Request: how long")[0], [
            "p50", spell(change["old"]), spell(change["new"]), "+100%", "real"])
        self.assertEqual(len(browser.texts("svg > path.old, svg > path.new")), 2)
        browser.click("a", "Acme:Complete")
        self.assertEqual(browser.texts("h2"), ["Acme:Complete: how often"])

    def test_every_view_fits_a_narrow_window_in_both_themes(self):
        self.show_diff()
        report, colors = self.folder / "report.html", set()
        self.ask("report", "--html", report)
        for theme in "light", "dark":
            self.browser.look(360, theme)
            for page, fragment in [(self.page, ""), *((report, fragment) for fragment in (
                    "", "view=kinds", "kind=0", "kind=0&activity=0&event=0", "view=flame",
                    "kind=99&from=x", "kind=0&min=9e99&below=1&until=0", "view=flame&frame=99"))]:
                self.browser.open(page, fragment)
                width, color = self.browser.run("return [document.documentElement.scrollWidth, "
                                                "getComputedStyle(document.body).color];")
                self.assertLessEqual(width, 360, fragment)
                colors.add((theme, color))
        self.assertEqual((len(colors), len({color for _, color in colors})), (2, 2))

    def test_text_stays_text(self):
        name = HOSTILE.replace(";", ";;")
        for number in range(1, 41):
            self.story.start(100 * number, number, name=name,
                             values={name: HOSTILE + str(number % 2), "__proto__": 1})
            self.story.stop(100 * number + number, number)
        self.story.trace.host = HOSTILE
        self.path = self.folder / "<b>"
        self.show()
        for fragment in "", "view=kinds", "kind=0", "kind=0&activity=0&event=0", "view=flame":
            self.browser.open(self.page, fragment)
            self.assertIn(SHOWN, self.browser.texts("main")[0], fragment)
            self.assertEqual(self.browser.texts("img, b, main script"), [])

    def test_with_nothing_to_show_it_says_what_to_record(self):
        self.story.lose(1, 2, 0)
        self.show()
        self.assertEqual(self.browser.texts("h1"), ["This trace has no events"])
        self.begin_anew()
        self.story.add(1, "Plain")
        self.show()
        self.assertIn("evring report --span A..B --key FIELDS", self.browser.texts("code"))
        self.browser.click("nav a", "Flame graph")
        self.assertIn("--context tid,stack", self.browser.texts("code"))

    def test_a_hang_comes_first(self):
        for number in range(2, 200):
            self.story.pair(1000 * number, 1000 * number + 100, number)
        self.story.start(500, 1)
        self.story.add(10**10, "Last")
        self.show()
        self.assertEqual(self.browser.texts("h1"), ["1 Acme:Request had not stopped"])

    def test_a_lone_start_that_hangs_is_found_too(self):
        self.story.start(500, 1, name="func:probe")
        self.story.add(10**10, "Last")
        self.show()
        self.assertEqual(self.browser.texts("h1"), ["1 func:probe had not stopped"])

    def test_it_says_what_was_selected(self):
        self.requests()
        self.show("", "--begin", "+1000")
        self.assertEqual(self.browser.texts("h1"), ["No event is selected"])
        self.assertIn("--begin +1000", self.browser.texts("code"))

    def test_many_short_sleeps_and_the_gravest_line_are_kept(self):
        story, at = self.story, 1000
        story.switch(at - 10, IDLE, APP)
        story.start(at, 1, tid=7)
        for begin in range(at, at + 10**8, 10**5):
            story.switch(begin + 5000, APP, HOG, state=SLEEPING)
            story.wake(begin + 95000, APP, HOG)
            story.switch(begin + 99000, HOG, APP)
        for number in range(151):
            story.add(at + 10 + number, "kmsg:Message", level=3 if number < 150 else 2, cpu=1,
                      values={"text": f"line {number}"})
        story.stop(at + 10**8, 1, tid=7)
        story.save(self.path, packet_events=100)
        self.show()
        self.assertIn("line 150", self.browser.texts("p.values")[0])
        states = self.browser.run("return result.kinds[0].slowest[0].timeline.states;")
        self.assertEqual(sum(each["ns"] for each in states if each["state"] == "sleeping"), 9e7)

    def test_the_users_own_kind_is_drawn_behind_many_slower_ones(self):
        self.story.pair(10, 20, 1)
        for number in range(2, 302):
            self.story.start(1000 * number, number, name=f"syscall:call{number}")
            self.story.stop(1000 * number + 500, number, name=f"syscall:call{number}")
        self.story.save(self.path, packet_events=100)
        self.show()
        self.assertEqual(self.browser.texts("h1"), ["Acme:Request took 10 ns"])
        self.assertEqual(len(self.browser.texts("[data-lane=Activity]")), 1)

    def test_it_stays_small_and_says_what_it_left_out(self):
        for number in range(1, 30001):
            self.story.start(100 * number, number, name=f"func:{'f' * 100}{number % 500}",
                             values={f"field{n}": "<" * 90 for n in range(4)})
            self.story.stop(100 * number + number % 90, number)
        self.story.save(self.path, packet_events=100)
        self.show("view=kinds")
        self.assertLess(self.page.stat().st_size, 5e6)
        self.assertRegex(self.browser.texts(".note")[0], r"this page leaves out \d+ faster kinds")

    def test_an_encrypted_trace_needs_decrypt(self):
        self.requests()
        key, secret = self.folder / "key", self.folder / "secret.trace"
        key.write_text("5a" * 32)
        key.chmod(0o600)
        self.evring("convert", "--encrypt", "--key-file", key, self.story.save(self.path), secret)
        for command in ["report"], ["diff", self.path]:
            options = *command, secret, "--key-file", key, "--html", self.page
            self.assertIn("give --decrypt", self.evring(*options, status=1).stderr)
            self.assertFalse(self.page.exists())
            self.evring(*options, "--decrypt")
            self.page.unlink()

    def test_it_replaces_only_its_own(self):
        self.requests()
        for _ in range(2):
            self.ask("report", "--html", self.page)
        self.page.write_text("<!doctype html>\nmine")
        self.assertIn("is not evring's page", self.refusal("report", "--html", self.page))
        self.assertEqual(self.page.read_text(), "<!doctype html>\nmine")
