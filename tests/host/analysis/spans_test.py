# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A report, Perfetto and Heph pair the same starts with the same stops."""

import json
import random

import perfetto_test
import report_test
from ctf_maker import TraceCase
from foreign_files import heph_packets


class Agreement(TraceCase):
    def setUp(self):
        super().setUp()
        self.story = report_test.Story()

    def convert(self, name):
        self.evring("convert", "--force", self.folder / "trace", self.folder / name)
        return (self.folder / name).read_bytes()

    def pairs(self):
        """The name and duration of each pair, on which all three must agree."""
        path = self.story.save(self.folder / "trace")
        report = json.loads(self.evring("report", "--json", "-n", "100", path).stdout)
        pairs = [(kind["event"], slow["duration_ns"])
                 for kind in report["kinds"] for slow in kind["slowest"]]
        self.assertEqual(len(pairs), sum(kind["count"] for kind in report["kinds"]))
        slices = perfetto_test.Timeline(self.convert("out.pftrace")).shown
        self.assertCountEqual([(each.name, each.end - each.begin) for each in slices
                               if each.end and each.end > each.begin and each.name != "lost"],
                              pairs)
        self.assertCountEqual([(each.description.split(":")[1], each.end - each.start)
                               for each in heph_packets(self.convert("out.heph"))
                               if each.end > each.start], pairs)
        return sorted(pairs)

    def test_a_stop_prefers_the_start_that_it_has_ended_before(self):
        self.story.start(10, 1, name="Submit")
        self.story.stop(11, 1, name="Complete")
        self.story.start(20, 1, name="Submit")
        self.story.start(22, 1, name="Map")
        self.story.stop(25, 1, name="Complete")
        self.story.stop(29, 1, name="Unmap")
        self.assertEqual(self.pairs(), [("Map", 7), ("Submit", 1), ("Submit", 5)])

    def test_pairs_without_ids_come_back_from_heph(self):
        self.story.start(10, tid=5)
        self.story.start(11, tid=6)
        self.story.stop(13, tid=5)
        self.story.stop(17, tid=6)
        self.assertEqual(self.pairs(), [("Request", 3), ("Request", 6)])

        def events(name):
            lines = self.evring("print", "--json", self.folder / name).stdout.splitlines()
            return [[json.loads(line).get(key) for key in ("event", "tid", "opcode", "activity")]
                    for line in lines]

        self.assertEqual(len(events("trace")), 4)
        self.assertEqual(events("out.heph"), events("trace"))

    def test_the_oldest_of_too_many_with_one_id_gets_no_stop(self):
        for time in range(1, 258):
            self.story.start(time, 1, name=f"S{time % 3}")
            self.story.stop(1000 + time, 1)
        self.assertEqual(len(self.pairs()), 256)

    def test_loss_breaks_a_pair_even_if_it_is_reported_later(self):
        self.story.pair(10, 20, 1)
        self.story.pair(100, 9000, 1)
        self.story.pair(300, 400, 2)
        self.story.pair(500, 30000, 3)
        self.story.lose(150, 20000, 2, cpu=2)
        self.story.pair(40000, 40030, 1)
        self.assertEqual(self.pairs(), [("Request", 10), ("Request", 30)])
        self.assertEqual(sum("opcode" in each for each in self.printed(self.folder / "out.heph")),
                         10)

    def test_loss_of_other_events_breaks_no_pair(self):
        self.story.pair(100, 900, 1)
        self.story.add(50, "Noise", lost=40, cpu=2)
        self.story.lose(150, 2000, 40, cpu=2)
        self.assertEqual(self.pairs(), [("Request", 800)])

    def test_nested_repeated_and_lone_events_at_random(self):
        self.add_at_random()
        self.assertGreater(len(self.pairs()), 100)

    def test_the_same_with_loss(self):
        self.add_at_random()
        for time in range(5, 4000, 700):
            self.story.lose(time, time + 90, 1, cpu=2)
        self.assertGreater(len(self.pairs()), 30)

    def add_at_random(self):
        rng = random.Random(14)
        for time in range(10, 4000, 10):
            ids = rng.choice([(), (1,), (2,), (3,)])
            provider = rng.choice(["Acme", "Other"])
            more = dict(provider=provider, tid=rng.randrange(3), cpu=rng.randrange(2))
            if rng.random() < 0.5:
                name = rng.choice(["DmaStart", "Submit", "Wait"])
                self.story.start(time + rng.randrange(9), *ids, name=name + provider, **more)
            else:
                name = rng.choice(["DmaDone", "Complete", "Wait"])
                self.story.stop(time + rng.randrange(9), *ids, name=name + provider, **more)
