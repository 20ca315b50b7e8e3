# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""report --expect, and diff."""

import json
import random

from ctf_maker import run
from story import StoryCase


class Bounds(StoryCase):
    def setUp(self):
        super().setUp()
        for number in range(1, 1001):
            self.story.pair(10000 * number, 10000 * number + 1000 + number, number)

    def check(self, **outcomes):
        for outcome, bounds in outcomes.items():
            for bound in bounds:
                report = self.answer("report", "--expect", bound, status=int(outcome != "met"))
                self.assertEqual([row["outcome"] for row in report["expected"]], [outcome], bound)

    def test_bounds_are_exact(self):
        self.check(met=["Acme:Request p99 <= 1990ns", "Request p99 < 1991ns", "Acme max<2.001us",
                        "Request  P99.9  \u2264 1999 ns\n", "Request p999 >= 1999ns",
                        "Request min > 1us", "Request mean < 2us", "Request count == 1000",
                        "Request count >= 1000", "Request..Complete median <= 1.5us"],
                   missed=["Request p99 < 1990ns", "Request max < 2us", "Request min > 1001ns",
                           "Request p50 > 1500ns", "Request mean < 1us", "Request count < 1000"],
                   absent=["Acme:Other p99 < 1s", "Other count == 0"])
        result = self.ask("report", "--expect", "Request p99 < 1us", "--expect", "Request max < 1s",
                          status=1)
        self.assertRegex(result.stdout, r"\nExpected Acme:Request p99 < 1 us: missed, at 1.99 us\n"
                         r"Expected Acme:Request max < 1 s: met, at 2 us\n$")
        self.assertEqual(result.stderr, "evring: 1 bound is not met\n")

    def test_loss_leaves_undecided_only_what_it_could_change(self):
        self.story.lose(5, 9, 30)
        self.check(met=["Request p90 < 1ms", "Request count >= 1000"],
                   missed=["Request p90 < 1us", "Request max < 1500ns"],
                   undecided=["Request p99 < 1ms", "Request max < 1s", "Request mean < 1s",
                              "Request count == 1000"])

    def test_loss_of_other_events_changes_nothing(self):
        self.story.add(1, "Noise", lost=40)
        self.story.lose(5, 9, 40)
        self.check(met=["Request max < 1ms"])

    def test_an_incomplete_trace_decides_nothing(self):
        self.story.save(self.path, closed=False)
        self.check(undecided=["Request p50 < 1s"])

    def test_one_that_hangs_is_not_overlooked(self):
        self.story.start(1, 5000)
        self.check(undecided=["Request max < 1ms"], met=["Request p99 < 1ms", "Request max < 1s"])

    def test_nor_is_one_whose_id_is_used_again_or_whose_stop_would_select_it(self):
        self.story.start(1, 900)
        self.story.start(10**8 - 5, 6000)
        self.story.stop(10**8, 6000, values={"status": 0})
        for options in [], ["-e", "Complete"], ["--filter", "status == 0"]:
            (row,) = self.answer("report", *options, "--expect", "Complete max < 1ms",
                                 status=1)["expected"]
            self.assertEqual((row["outcome"], row["overdue"]), ("undecided", 1), options)

    def test_exit_is_not_expected_to_return(self):
        self.story.start(1, 5000, name="syscall:exit_group")
        self.check(met=["* max < 1ms"])

    def test_mistakes_are_named(self):
        for bound, words in (("Request p99", "is like 'Acme:Request p99 < 5ms'"),
                             ("p99 < 5ms", "is like"), ("Request p99 < 5", "needs the unit"),
                             ("Request p101 < 5ms", "a percentile such as p99"),
                             ("Request p99 == 5ms", "compares with <"),
                             ("Request p99 < soon", "soon")):
            self.assertIn(words, self.refusal("report", "--expect", bound, status=2))


class Diff(StoryCase):
    def record(self, seed, slowdown=1.0, queues=range(4), extra=0, count=3000, hung=0):
        """A run on a machine whose speed drifts."""
        self.begin_anew()
        rng, time, drift = random.Random(seed), 0, 0.0
        for number in range(1, count + 1):
            queue = rng.randrange(4)
            drift = 0.99 * drift + rng.gauss(0, 0.01)
            factor = slowdown if queue in queues else 1
            duration = int(rng.lognormvariate(11 + drift, 0.5) * factor)
            time += 1 + int(rng.expovariate(1 / 50000))
            if number % 100 < hung:
                self.story.start(time, number, values={"queue": queue})
                continue
            self.story.pair(time, time + duration, number, queue=queue)
            if rng.random() < 0.1:
                self.story.add(time, "Sometimes")
            if number <= extra:
                self.story.add(time, "Retry")
        return self.story.save(self.path)

    def real(self, *arguments, status=0):
        result = self.evring("diff", "--json", *arguments, status=status)
        changes = json.loads(result.stdout)["changes"]
        self.assertEqual([change["real"] for change in changes],
                         sorted((change["real"] for change in changes), reverse=True))
        return [change for change in changes if change["real"]]

    def test_a_slowdown_of_a_fifth_is_found(self):
        for seed in range(5):
            old, new = self.record(seed), self.record(100 + seed, 1.2)
            (change,) = self.real(old, new, status=1)
            self.assertEqual((change["name"], change["old_count"]), ("Acme:Request", 3000))
            self.assertAlmostEqual(change["change"], 0.2, delta=0.09)
        self.assertLess(self.real(new, old)[0]["change"], -0.1)
        self.assertRegex(self.evring("diff", old, new, status=1).stdout,
                         r"\nChanged\n.*\n +\+\d\d% +p\d0 .* us +3,000 +3,000  Acme:Request\n")

    def test_like_runs_raise_hardly_an_alarm(self):
        runs = [self.record(seed) for seed in range(21)]
        alarms = sum("Nothing changed by more than noise" not in
                     run("evring", "diff", old, new).stdout for old, new in zip(runs, runs[1:]))
        self.assertLessEqual(alarms, 1)

    def test_the_largest_change_is_first(self):
        old, new = self.record(1), self.record(2, 3, queues=[1], extra=500)
        self.assertEqual([(change["name"], change.get("by"))
                          for change in self.real("--by", "queue", old, new, status=1)],
                         [("Acme:Retry", None), ("Acme:Request", {"queue": 1}),
                          ("Acme:Request", None)])
        self.assertEqual(self.real("--filter", "queue == 2", old, new), [])

    def test_a_longer_run_is_no_change(self):
        self.assertEqual(self.real(self.record(1), self.record(2, count=9000)), [])

    def test_activities_that_hang_are_a_change(self):
        for hung in 5, 100:
            changes = self.real(self.record(1), self.record(2, hung=hung), status=1)
            self.assertIn("overdue", [change["statistic"] for change in changes[:2]])

    def test_a_few_that_are_far_apart_are_enough(self):
        (change, *_) = self.real(self.record(1, count=10), self.record(2, 100, count=10), status=1)
        self.assertEqual(change["statistic"], "p50")

    def test_nothing_to_compare_is_an_error(self):
        run = self.record(1, count=10)
        self.assertIn("nothing to compare",
                      self.evring("diff", "-e", "x", run, run, status=1).stderr)

    def test_too_few_tell_nothing(self):
        self.assertEqual(self.real(self.record(1, count=4), self.record(2, 2, count=4)), [])

    def test_loss_is_told(self):
        old = self.record(1)
        self.begin_anew()
        self.story.add(1, "Sometimes")
        self.story.add(150000000, "Sometimes")
        self.story.lose(5, 9, 1000)
        self.assertIn("(or loss made it seem so)",
                      self.evring("diff", old, self.story.save(self.path)).stdout)
