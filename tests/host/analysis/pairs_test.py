# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Spans from any two events, the kernel's usual pairs, and selecting and splitting activities."""

from story import IDLE, SLEEPING, StoryCase, Typed, pointer

NO_SECTOR = 2**64 - 1
BLOCK = "block:block_rq_issue..block:block_rq_complete"


class Pairs(StoryCase):
    def block(self, time, event, sector, size=8, dev=1, tid=1):
        self.story.add(time, f"block:block_rq_{event}", cpu=time % 2, tid=tid,
                       values={"dev": Typed(dev), "sector": sector, "nr_sector": Typed(size)})

    def test_a_request_that_is_issued_again_keeps_its_first_start(self):
        self.block(100, "issue", 8)
        self.block(110, "issue", 8, dev=2)
        self.block(125, "complete", 8, dev=2)
        self.block(500, "issue", 8, tid=2)
        self.block(601, "complete", 8)
        for options in ([], ["--span", BLOCK, "--key", "dev,sector"],
                        ["--key", " sector, dev,", "--span", "block_rq_issue .. block_rq_complete"],
                        ["--span", BLOCK, "--key", "dev,sector,nr_sector"]):
            self.assertEqual(self.durations(*options), {"block_rq_issue": [501, 15]})
        self.assertEqual(self.report()["block_rq_issue"]["repeated_starts"], 1)
        slowest = self.report()["block_rq_issue"]["slowest"][0]
        self.assertEqual([event["offset_ns"] for event in slowest["meanwhile"]["events"]
                          if event["own"]], [0, 400, 501])
        self.assertIn(500, [event["time_ns"] % 1000 for event in
                            self.printed("--activity", slowest["activity"], self.path)])

    def test_being_issued_again_can_be_the_cause(self):
        for number in range(1, 501):
            self.block(1000 * number, "issue", number % 7)
            if number % 25 == 0:
                self.block(1000 * number + 500, "issue", number % 7)
            self.block(1000 * number + (50 if number % 25 else 550), "complete", number % 7)
        self.assertEqual([cause["name"] for cause in self.report()["block_rq_issue"]["causes"]],
                         ["started_again"])

    def test_a_flush_is_not_a_request_for_sector_0(self):
        self.block(10, "issue", 0, size=0)
        self.block(30, "complete", NO_SECTOR, size=0)
        self.block(31, "complete", 0, size=0)
        self.block(1000, "issue", 0)
        self.block(1005, "complete", 0)
        for options in [], ["--span", BLOCK, "--key", "dev,sector"]:
            self.assertEqual(self.durations(*options), {"block_rq_issue": [20, 5]})

    def test_loss_between_two_issues_makes_the_second_a_new_request(self):
        self.block(100, "issue", 8)
        self.story.lose(150, 300, 1, cpu=2)
        self.block(500, "issue", 8)
        self.block(520, "complete", 8)
        kind = self.report()["block_rq_issue"]
        self.assertEqual((kind["count"], kind["max_ns"], kind["broken_by_loss"]), (1, 20, 1))

    def test_the_other_usual_pairs(self):
        add = self.story.add
        pairs = [("irq:softirq_entry", "irq:softirq_exit", {"vec": 3}),
                 ("irq_vectors:local_timer_entry", "irq_vectors:local_timer_exit", {"vector": 236}),
                 ("workqueue:workqueue_execute_start", "workqueue:workqueue_execute_end",
                  {"work": pointer(5)}),
                 ("timer:timer_expire_entry", "timer:timer_expire_exit", {"timer": pointer(6)}),
                 ("timer:hrtimer_expire_entry", "timer:hrtimer_expire_exit", {"hrtimer": 7}),
                 ("raw_syscalls:sys_enter", "raw_syscalls:sys_exit", {"id": 0}),
                 ("syscalls:sys_enter_read", "syscalls:sys_exit_read", {"__syscall_nr": 0})]
        for number, (start, stop, values) in enumerate(pairs, 1):
            add(100 * number, start, values=values)
            add(101 * number, stop, values=values)
        self.story.interrupt(2000, 2050, "a", tid=1, cpu=0)
        self.story.interrupt(2010, 2070, "a", tid=2, cpu=1)
        self.assertEqual(self.durations(), {"irq_handler_entry": [60, 50]} | {
            start.split(":")[1]: [number] for number, (start, _, _) in enumerate(pairs, 1)})

    def test_wake_up_to_running(self):
        app, hog = ("app", 7), ("hog", 9)
        self.story.switch(10, app, hog, state=SLEEPING)
        self.story.wake(100, app, hog)
        self.story.switch(130, hog, app)
        # Woken while it runs, and then preempted: that is no wake-up.
        self.story.wake(200, app, hog, cpu=1)
        self.story.switch(210, app, hog)
        self.story.switch(900, hog, app)
        kind = self.report()["sched_waking"]
        self.assertEqual((kind["count"], kind["max_ns"], kind["cut_by_ends"]), (1, 30, 0))
        self.assertEqual(kind["slowest"][0]["states"],
                         [{"state": "waiting", "ns": 30, "by": "hog", "by_tid": 9}])

    def test_half_a_pair_names_the_other_half(self):
        self.block(10, "issue", 8)
        report = self.answer("report")
        self.assertEqual((report["kinds"], [lack["record"] for lack in report["lacking"]]),
                         ([], ["block:block_rq_complete"]))

    def test_keys_of_any_type_and_name(self):
        add = self.story.add
        for time, name, number in (10, "a", 1), (20, "b", 1), (30, "a", 2):
            add(time, "Put", values={"name": name, "id": Typed(number)})
            add(100 + 2 * time, "Get", tid=2, values={"tag": number, "name": name})
        self.assertEqual(self.durations("--span", "Put..Get", "--key", "name,id=tag"),
                         {"Put": [130, 120, 110]})
        self.assertEqual(self.durations("--span", "Put..Put"), {"Put": [10, 10]})
        self.assertEqual(self.report("--span", "Put..Get")["Put"]["count"], 0)

    def test_mistakes_in_a_span_are_named(self):
        self.block(10, "issue", 8)
        self.block(20, "complete", 8)
        for options, status, words in (
                (["--span", "block_rq_issue"], 2, "two events with '..' between"),
                (["--span", "a...b"], 2, "two events"),
                (["--key", "dev"], 2, "--key belongs to a --span"),
                (["--span", BLOCK, "--key", "dev="], 2, "like pid=next_pid"),
                (["--span", BLOCK, "--key", "dev,sectr"], 1, "did you mean 'sector'"),
                (["--span", "block_rq_issue..block_rq_compete"], 1, "mean 'block_rq_complete'"),
                (["--by", "sectr"], 1, "did you mean 'sector'"),
                (["--by", "stack"], 1, "--context"),
                (["--filter", "sectr == 1"], 1, "no selected event has a field 'sectr'")):
            self.assertIn(words, self.refusal("report", *options, status=status))

    def requests(self):
        for number in range(1, 9):
            self.story.start(100 * number, number, values={"queue": number % 2}, tid=number)
            self.story.stop(101 * number, number, values={"status": number // 5}, cpu=1, tid=0)

    def test_a_filter_selects_whole_activities(self):
        self.requests()
        for options, durations in ((["--filter", "queue == 1"], [7, 5, 3, 1]),
                                   (["--filter", "!(queue == 1)"], [8, 6, 4, 2]),
                                   (["--filter", "status && queue"], [7, 5]),
                                   (["-e", "Request", "--filter", "status"], [8, 7, 6, 5]),
                                   (["-e", "Complete", "--filter", "!queue"], [8, 6, 4, 2]),
                                   (["--pid", "3"], [3]), (["--cpu", "0", "--pid", "2"], [2])):
            self.assertEqual(self.durations(*options), {"Request": durations}, options)
            self.assertEqual(self.report(*options)["Request"]["cut_by_ends"], 0)

    def test_rules_also_choose_the_events_that_are_listed(self):
        self.story.pair(10, 90, 1, queue=1)
        for time in range(20, 30):
            self.story.add(time, "Poll", values={"n": time})
            self.story.add(time, "Tick")
        options = "-e", "Request", "-e", "Poll", "--filter", "n == 25"
        meanwhile = self.report(*options)["Request"]["slowest"][0]["meanwhile"]
        self.assertEqual(([event["offset_ns"] for event in meanwhile["events"]], meanwhile["also"],
                          self.answer("report", *options)["recorded"]), ([0, 15, 80], [], 3))

    def test_by_splits_on_either_end(self):
        self.requests()
        groups = self.report("--by", "queue", "--by", "status")["Request"]["groups"]
        self.assertEqual([(group["by"], group["count"], group["max_ns"]) for group in groups],
                         [({"queue": 0, "status": 1}, 2, 8), ({"queue": 1, "status": 1}, 2, 7),
                          ({"queue": 0, "status": 0}, 2, 4), ({"queue": 1, "status": 0}, 2, 3)])
        self.assertRegex(self.ask("report", "--by", "queue").stdout, r" 4 +4 ns .* 5 ns  queue=0\n")

    def test_values_past_the_limit_are_one_group(self):
        for number in range(1, 4200):
            self.story.pair(10 * number, 10 * number + 1, number, n=number)
        groups = self.report("--by", "n")["Request"]["groups"]
        self.assertEqual((len(groups), sum(group["count"] for group in groups)), (4097, 4199))
        self.assertIn({"by": None, "count": 103},
                      [{key: group[key] for key in ("by", "count")} for group in groups])

    def test_skipping_between_the_slowest_loses_nothing(self):
        for number in range(1, 3000):
            slow = number % 700 == 0
            self.story.pair(100 * number, 100 * number + (950 if slow else 5), number)
            self.story.add(100 * number + 7, "Rare" if slow else "Tick", cpu=2)
        self.story.save(self.path, packet_events=16)
        for slow in self.report("-n", "4")["Request"]["slowest"]:
            meanwhile = slow["meanwhile"]
            self.assertIn("Rare", [event["event"] for event in meanwhile["events"]])
            unlisted = sum(name["count"] for name in meanwhile["also"])
            self.assertEqual(len(meanwhile["events"]) + unlisted, 30)

    def test_any_format_gives_the_same(self):
        self.block(100, "issue", 8)
        self.block(175, "complete", 8)
        self.story.switch(120, ("app", 1), IDLE, state=SLEEPING)
        self.story.save(self.path)
        for name in "a.data", "a.nettrace", "a.heph":
            self.evring("convert", self.path, self.folder / name)
            self.assertIn("max 75 ns", self.evring("report", self.folder / name).stdout, name)
