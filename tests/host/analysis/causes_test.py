# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Where an activity's time went, and what sets the slowest apart."""

import random

from story import DEAD, IDLE, SLEEPING, StoryCase

APP, HOG, HOLDER, DISK = ("app", 7), ("hog", 9), ("holder", 11), ("disk", 13)


class States(StoryCase):
    def states(self):
        return [(row["state"], row["ns"], row["by"])
                for row in self.report()["Request"]["slowest"][0]["states"]]

    def test_each_state_and_who_is_behind_it(self):
        story = self.story
        story.start(1000, 1, tid=7)
        story.interrupt(1010, 1030, "eth0", tid=7)
        story.switch(1100, APP, HOG, state=SLEEPING)
        story.switch(1150, IDLE, HOLDER, cpu=1)
        story.wake(1400, APP, HOLDER, cpu=1)
        story.wake(1405, APP, HOG, name="sched_wakeup")
        story.switch(1450, HOG, DISK)
        story.switch(1460, DISK, APP, state=SLEEPING)
        story.stop(1500, 1, tid=7)
        self.assertEqual(self.states(), [("running", 120, None), ("waiting", 60, "hog"),
                                         ("sleeping", 300, "holder"),
                                         ("interrupts", 20, "irq eth0")])
        self.assertIn("its task was running 120 ns, waiting for a CPU 60 ns (behind hog-9), "
                      "sleeping 300 ns (woken by holder-11), interrupts 20 ns (irq eth0)\n",
                      self.ask("report").stdout)
        self.assertEqual(self.answer("report")["lacking"], [])

    def test_an_interrupt_is_the_waker_and_not_the_task_that_it_stopped(self):
        self.story.start(10, 1, tid=7)
        self.story.switch(20, APP, HOG, state=SLEEPING)
        self.story.interrupt(50, 70, "nvme0", tid=9)
        self.story.wake(60, APP, HOG)
        self.story.stop(60, 1, tid=9)
        self.assertEqual(self.states(), [("running", 10, None), ("sleeping", 40, "irq nvme0")])

    def test_missing_switches_give_unknown_time(self):
        self.story.start(10, 1, tid=7)
        self.story.switch(20, APP, HOG, state=SLEEPING)
        self.story.stop(100, 1, tid=7)
        self.assertEqual(self.states(), [("running", 10, None), ("unknown", 80, None)])

    def test_loss_of_the_schedulers_events_does_too(self):
        self.story.switch(5, IDLE, APP)
        self.story.call(10, 100, "f", 1, tid=7)
        self.story.lose(20, 500, 2)
        self.assertEqual(self.report()["f"]["slowest"][0]["states"], [])

    def test_a_task_that_dies_takes_its_time_with_it(self):
        self.story.switch(5, IDLE, APP)
        self.story.start(10, 1, tid=7)
        self.story.switch(20, APP, IDLE, state=DEAD)
        self.story.stop(100, 1, tid=0)
        self.assertEqual(self.states(), [])

    def test_an_interrupt_whose_exit_is_not_recorded_takes_no_time(self):
        self.story.switch(5, IDLE, APP)
        self.story.start(10, 1, tid=7)
        self.story.interrupt(20, None, "eth0", tid=7)
        self.story.stop(100, 1, tid=7)
        self.assertEqual(self.states(), [("running", 90, None)])

    def test_what_is_lacking_is_named(self):
        self.story.pair(10, 20, 1)
        self.assertEqual(self.states(), [])
        text = self.ask("report").stdout
        self.assertIn("also record -e 'sched:sched_switch,sched:sched_waking'\n", text)
        self.assertIn("also record -e 'irq:*'\n", text)


class Causes(StoryCase):
    def work(self, seed, planted=None, count=2000):
        """Tasks on two CPUs each run, sleep until the disk answers, and run again."""
        rng, story, time = random.Random(seed), self.story, 1000
        story.switch(1, IDLE, DISK, cpu=2)
        for number in range(1, count + 1):
            cpu, queue, task = rng.randrange(2), rng.randrange(4), ("app", 100 + rng.randrange(3))
            rare = rng.random() < 0.02 and planted
            story.switch(time, IDLE, task, cpu=cpu)
            story.start(time, number, cpu=cpu, tid=task[1], values={
                "queue": queue, "sector": rng.randrange(10**9),
                "bytes": 1 << (20 + rng.randrange(4) if rare == "size" else rng.randrange(9, 17))})
            time += rng.randrange(10000, 20000)
            if rare == "interrupt":
                story.interrupt(time, time + 900000, "eth0", task[1], cpu)
            elif rare == "hog":
                story.switch(time, task, HOG, cpu=cpu)
                story.switch(time + 900000, HOG, task, cpu=cpu)
            elif rare == "lock":
                story.switch(time, task, HOLDER, cpu=cpu, state=SLEEPING)
                story.wake(time + 899000, task, HOLDER, cpu=cpu)
                story.switch(time + 900000, HOLDER, task, cpu=cpu, state=SLEEPING)
            elif rare == "child":
                story.start(time, count + number, number, name="Retry", cpu=cpu, tid=task[1])
                story.stop(time + 900000, count + number, name="Retry", cpu=cpu, tid=task[1])
            time += 900100 if rare in ("interrupt", "hog", "lock", "child") else 100
            story.switch(time, task, IDLE, cpu=cpu, state=SLEEPING)
            is_slow = rare == "size" or (planted, queue) == ("queue", 2)
            is_slow |= (planted, cpu) == ("cpu", 1)
            time += int(rng.lognormvariate(11.5, 0.4)) * (8 if is_slow else 1)
            story.wake(time, task, DISK, cpu=2)
            time += rng.randrange(1000, 3000)
            story.switch(time, IDLE, task, cpu=cpu)
            story.stop(time + 10, number, cpu=cpu, tid=task[1])
            story.switch(time + 20, task, IDLE, cpu=cpu, state=SLEEPING)
            story.wake(time + 30, task, DISK, cpu=2)
            time += 1000
        return [(cause["type"], cause["name"], cause["value"])
                for cause in self.report("-e", "Request")["Request"]["causes"]]

    def test_a_planted_cause_is_named_first(self):
        for planted, cause in {"queue": ("field", "queue", "2"), "hog": ("state", "waiting", "hog"),
                               "interrupt": ("state", "interrupts", "irq eth0"),
                               "lock": ("state", "sleeping", "holder"), "cpu": ("cpu", "cpu", "1"),
                               "child": ("child", "Acme:Retry", None),
                               "size": ("field", "bytes", "1048576")}.items():
            for seed, count in (1, 2000), (2, 500):
                with self.subTest(planted, count=count):
                    self.begin_anew()
                    self.assertEqual(self.work(seed, planted, count)[:1], [cause])

    def test_it_is_found_in_a_sample_of_many(self):
        rng = random.Random(3)
        for number in range(1, 40001):
            queue = rng.randrange(8)
            self.story.pair(1000 * number, 1000 * number + rng.randrange(90, 110) *
                            (5 if queue == 5 else 1), number, queue=queue)
        self.assertRegex(self.ask("report").stdout,
                         r"apart, from 5\d\d ns on:\n    queue=5: 100% of them, and \d+% of")

    def test_with_none_planted_none_is_claimed(self):
        for seed in range(12):
            self.begin_anew()
            self.assertEqual(self.work(seed, count=200 + 100 * seed), [], seed)
        self.assertIn("Nothing in the trace sets the slowest 1% apart.\n",
                      self.ask("report", "-e", "Request").stdout)

    def test_what_one_stall_happened_to_hit_is_no_cause(self):
        for number in range(1, 3001):
            stalled = 1500 <= number < 1540
            self.story.pair(100 * number, 300000 if stalled else 100 * number + 50, number,
                            queue=number // 50 % 4)
        self.assertEqual(self.report()["Request"]["causes"], [])
