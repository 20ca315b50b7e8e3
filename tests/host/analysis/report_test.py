# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""evring report, and task names, on traces whose every time is known."""

import math
import random
import struct
import subprocess
import uuid

from story import Story, StoryCase


class Report(StoryCase):
    def outcomes(self):
        kinds = self.report()
        self.assertEqual(list(kinds), ["Request"])
        return [kinds["Request"][key]
                for key in ("count", "broken_by_loss", "cut_by_ends", "never_stopped")]

    def test_statistics_of_overlapping_pairs_with_reused_ids(self):
        rng = random.Random(1)
        durations, free = [], [1] * 16
        for _ in range(5000):
            slot, duration = rng.randrange(16), int(10 ** rng.uniform(0, 8))
            self.story.pair(free[slot], free[slot] + duration, slot)
            free[slot] += duration + 1
            durations.append(duration)
        durations.sort()
        kind = self.report()["Request"]
        self.assertEqual([kind[key] for key in ("count", "min_ns", "max_ns", "mean_ns")],
                         [5000, durations[0], durations[-1], round(sum(durations) / 5000)])
        for key, share in ("p50_ns", .5), ("p90_ns", .9), ("p99_ns", .99), ("p999_ns", .999):
            exact = durations[math.ceil(5000 * share) - 1]
            self.assertIn(kind[key], durations)
            self.assertTrue(exact <= kind[key] <= exact * 1.01, (key, exact, kind[key]))
        self.assertEqual(sum(bar["count"] for bar in kind["histogram"]), 5000)
        for bar in kind["histogram"]:
            self.assertEqual(bar["count"], sum(bar["from_ns"] <= duration < bar["below_ns"]
                                               for duration in durations))
        self.assertEqual([slow["duration_ns"] for slow in kind["slowest"]], durations[:-4:-1])

    def test_activities_that_share_an_id(self):
        self.story.start(10, 7)
        self.story.start(20, 7)
        self.story.stop(23, 7)
        self.story.start(30, 7, name="DmaStart")
        self.story.start(31, 7, name="Lock")
        self.story.stop(35, 7, name="DmaDone")
        self.story.stop(38, 7, name="Lock")
        self.story.stop(100, 7)
        self.assertEqual(self.durations(), {"Request": [90, 3], "DmaStart": [5], "Lock": [7]})

    def test_without_ids_pairs_are_by_thread(self):
        self.story.start(10, tid=1)
        self.story.start(20, tid=2)
        self.story.stop(31, tid=1, cpu=1)
        self.story.stop(70, tid=2)
        self.assertEqual(self.durations(), {"Request": [50, 21]})

    def test_an_event_with_a_duration_is_an_activity(self):
        self.story = Story("duration")
        self.story.add(10, "Span", context=struct.pack("<Q", 500))
        self.story.add(20, "Inner", context=struct.pack("<Q", 30))
        self.assertEqual(self.durations(), {"Span": [500], "Inner": [30]})
        events = self.report()["Span"]["slowest"][0]["meanwhile"]["events"]
        self.assertEqual([(event["event"], event["own"]) for event in events],
                         [("Span", True), ("Inner", False)])

    def test_unpaired_ones_are_counted(self):
        self.story.stop(5, 1)
        self.story.start(10, 2)
        self.story.pair(20, 30, 2)
        self.story.start(40, 3)
        self.assertEqual(self.outcomes(), [1, 0, 2, 1])
        self.assertEqual(self.durations(), {"Request": [10]})

    def test_starts_that_never_stop(self):
        for time in range(1, 1001):
            self.story.start(time, 1)
        self.assertEqual(self.outcomes(), [0, 0, 1, 999])
        self.assertIsNone(self.report()["Request"]["p50_ns"])

    def test_a_reused_id_across_loss_makes_no_pair(self):
        self.story.pair(10, 20, 1)
        # CPU 2 lost the first one's stop and the second one's start, and tells of it late.
        self.story.pair(100, 9000, 1)
        self.story.lose(150, 20000, 2, cpu=2)
        self.story.start(200, 2)
        self.story.stop(30000, 3)
        self.story.pair(40000, 40030, 1)
        self.assertEqual(self.outcomes(), [2, 3, 0, 0])
        self.assertEqual(self.durations(), {"Request": [30, 10]})

    def test_loss_that_is_told_after_the_range_counts_too(self):
        self.story.pair(100, 9000, 1)
        self.story.add(15000, "Later")
        self.story.lose(150, 20000, 2, cpu=2)
        kind = self.report("--end", "+10us")["Request"]
        self.assertEqual((kind["count"], kind["broken_by_loss"]), (0, 1))

    def test_loss_of_other_events_breaks_no_pair(self):
        self.story.pair(100, 900, 1)
        self.story.add(50, "Noise", lost=40, cpu=2)
        self.story.lose(150, 2000, 40, cpu=2)
        self.assertEqual(self.outcomes(), [1, 0, 0, 0])
        self.assertEqual(self.report()["Request"]["slowest"][0]["meanwhile"]["lost"], 40)

    def test_what_happened_meanwhile(self):
        self.story.add(999, "Before", level=2)
        self.story.pair(1000, 9000, 1)
        self.story.add(9001, "After", level=2)
        for time in range(2000, 3000):
            self.story.add(time, "Poll", cpu=2)
        for number in range(60):
            for time in 1500 + number, 10000 + number:
                self.story.add(time, f"Usual{number}", cpu=3)
        self.story.add(5000, "Retry", 1)
        self.story.add(5500, "Child", 8, 1)
        self.story.add(6000, "Reset", level=3, cpu=2)
        self.story.add(7000, "Rare", cpu=2)
        slow = self.report()["Request"]["slowest"][0]
        self.assertEqual(slow["activity"], str(uuid.UUID(int=1)))
        events, also = slow["meanwhile"]["events"], slow["meanwhile"]["also"]
        self.assertEqual([(event["offset_ns"], event["event"], event["own"]) for event in events
                          if not event["event"].startswith("Usual")],
                         [(0, "Request", True), (4000, "Retry", True), (4500, "Child", True),
                          (5000, "Reset", False), (6000, "Rare", False), (8000, "Complete", True)])
        self.assertEqual(slow["time"], events[0]["time"])
        self.assertEqual(len(events), 24)
        self.assertEqual(also[0], {"provider": "Acme", "event": "Poll", "count": 1000})
        self.assertEqual(len(events) + sum(row["count"] for row in also), 1066)

    def test_counts_in_text_have_separators(self):
        self.story.start(1, 0, name="Whole")
        for time in range(10, 2020, 2):
            self.story.pair(time, time + 1, 1)
        self.story.stop(3000, 0, name="Whole")
        self.story.lose(4000, 5000, 1000020, cpu=2)
        self.story.save(self.path)
        text = self.evring("report", self.path).stdout
        for words in ("2,012 events, 1,000,020 lost\n", "Request  1,005 complete\n",
                      " 2 ns     1,005  #", "also: 1,005 Acme:"):
            self.assertIn(words, text)

    def tell_of_tasks(self):
        app, hog, idle = ("app", 7), ("hog\033[2J", 9), ("swapper/0", 0)
        self.story.start(1000, 1, tid=7)
        self.story.switch(1100, app, hog)
        self.story.add(1200, "Work", tid=9)
        self.story.switch(1700, hog, idle)
        self.story.switch(1950, idle, app)
        self.story.stop(2000, 1, cpu=1, tid=5)
        self.story.switch(3000, ("worker", 5), ("swapper/1", 0), cpu=1)
        self.story.add(3100, "Work", tid=0)
        self.story.add(3200, "Work", tid=0, cpu=1)

    def test_what_ran_on_the_cpus(self):
        self.tell_of_tasks()
        cpus = self.report()["Request"]["slowest"][0]["meanwhile"]["cpus"]
        self.assertEqual({cpu["cpu"]: [(task["comm"], task["ns"]) for task in cpu["tasks"]]
                          for cpu in cpus},
                         {0: [("hog\033[2J", 600), ("swapper/0", 250), ("app", 150)],
                          1: [("worker", 1000)]})
        text = self.evring("report", self.path).stdout
        self.assertIn("CPU 0 ran: hog\\u001b[2J (9) 600 ns, idle 250 ns, app (7) 150 ns\n", text)
        self.assertIn('\n  *    +0 ns  cpu=0 tid=7 level=info Acme:Request | opcode=start\n', text)
        self.assertNotIn("\033", text)

    def test_time_between_switches_that_do_not_fit_is_unknown(self):
        app, hog, idle = ("app", 7), ("hog", 9), ("swapper/0", 0)
        self.story.pair(1000, 2000, 1)
        self.story.switch(1100, app, hog)
        self.story.switch(1300, app, idle)
        self.story.switch(1700, idle, app)
        self.story.switch(1500, ("worker", 5), idle, cpu=1)
        cpus = self.report()["Request"]["slowest"][0]["meanwhile"]["cpus"]
        self.assertEqual([(cpu["tasks"], cpu["unknown_ns"]) for cpu in cpus],
                         [([{"tid": 0, "comm": "swapper/0", "ns": 400}], 600), ([], 1000)])
        self.assertIn("    CPU 0 ran: idle 400 ns, unknown 600 ns (task switches are missing)\n"
                      "    CPU 1 ran: unknown 1 us (task switches are missing)\n",
                      self.evring("report", self.path).stdout)

    def test_a_gap_elsewhere_marks_switches_that_fit(self):
        app, hog = ("app", 7), ("hog", 9)
        self.story.switch(100, app, hog)
        self.story.pair(1000, 2000, 1)
        self.story.switch(8000, hog, app)
        self.story.switch(9000, hog, app)
        self.assertTrue(self.report()["Request"]["slowest"][0]["meanwhile"]["cpus"][0]["in_doubt"])
        self.assertIn("CPU 0 ran: hog (9) 1 us (unless task switches are missing here too)\n",
                      self.evring("report", self.path).stdout)

    def test_a_switch_long_after_an_activity_can_put_it_in_doubt(self):
        app, hog = ("app", 7), ("hog", 9)
        self.story.switch(100, app, hog)
        self.story.pair(1000, 2000, 1)
        self.story.pair(3000, 3500, 1)
        self.story.switch(8000, app, hog)
        self.story.switch(9000, hog, app)
        self.assertEqual([[(cpu["tasks"], cpu["unknown_ns"]) for cpu in slow["meanwhile"]["cpus"]]
                          for slow in self.report()["Request"]["slowest"]],
                         [[([], 1000)], [([], 500)]])

    def test_print_learns_names_from_events_that_it_does_not_show(self):
        self.tell_of_tasks()
        self.story.save(self.path)
        self.assertEqual([event.get("comm") for event in self.printed("-e", "Acme", self.path)],
                         [None, "hog\033[2J", None, "swapper/0", "swapper/1"])

    def test_a_pipe_gives_the_same(self):
        self.tell_of_tasks()
        self.story.save(self.path)
        self.evring("convert", self.path, self.folder / "perf.data")
        expected = self.evring("report", self.folder / "perf.data").stdout
        self.assertIn("Acme:Work", expected)
        for command in ("cat perf.data | evring report -", "evring report - <perf.data",
                        "evring report <(cat perf.data)"):
            result = subprocess.run(["bash", "-c", command], cwd=self.folder, text=True,
                                    capture_output=True, check=False)
            self.assertEqual((result.returncode, result.stdout), (0, expected), result.stderr)

    def test_nothing_to_pair_is_said(self):
        self.story.add(1, "Plain")
        self.story.pair(10, 20, 1)
        self.story.save(self.path)
        self.assertIn("No activities", self.evring("report", "-e", "Plain", self.path).stdout)
        self.evring("convert", self.path, self.folder / "events.dat")
        self.assertIn("no time, and are left out: 2",
                      self.evring("report", self.folder / "events.dat").stdout)
