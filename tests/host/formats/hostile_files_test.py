# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""No file of another format crashes a reader, or takes memory out of proportion to its size."""

import json
import os
import random
import resource
import struct
import subprocess
from pathlib import Path

from event_files import U8, Case, Perf, dat, event, field
from foreign_files import heph_epoch, heph_event
from nettrace_files import NetTrace, Record, i32, metadata

SEEDS = Path(os.environ["EVRING_SOURCE"], "tests/fuzz/seeds")
SEED = os.environ.get("EVRING_SEED", "1")
MEMORY = 64 << 20
ROUNDS = 150


def cap_resources():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    # So that a reader that never ends fails the test instead of hanging it.
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def lengths_in(data):
    """The places whose number, in some width and byte order, could be a length or a count."""
    return [(at, width, order) for at in range(len(data)) for width in (2, 4, 8)
            for order in ("little", "big")
            if 0 < int.from_bytes(data[at:at + width], order) <= len(data) >= at + width]


def mutate(dice, original, lengths):
    data = bytearray(original)
    for _ in range(dice.randint(1, 3)):
        at, width, order = dice.choice(lengths)
        if dice.random() < 0.3:
            data[dice.randrange(len(data))] ^= 1 << dice.randrange(8)
            continue
        old = int.from_bytes(data[at:at + width], order)
        new = dice.choice([0, -1, old - 1, old + 1, 2 * old, len(data) - at,
                           *[(1 << dice.randrange(8 * width)) - dice.randrange(2)] * 4])
        data[at:at + width] = (new % (1 << 8 * width)).to_bytes(width, order)
    return bytes(data[:dice.randrange(len(data))] if dice.random() < 0.1 else data)


def compress(perf):
    packed = subprocess.run(["zstd", "-c"], input=perf.records, capture_output=True).stdout
    perf.records = b""
    for at in range(0, len(packed), 60000):
        perf.add(81, packed[at:at + 60000])
    return perf.pipe()


class Mutations(Case):
    def check_format(self, form):
        dice = random.Random(f"{SEED} {form}")
        originals = [path.read_bytes() for path in sorted((SEEDS / form).iterdir())]
        originals = [(data, lengths_in(data)) for data in originals]
        statuses = set()
        for turn in range(ROUNDS):
            data = mutate(dice, *originals[turn % len(originals)])
            name = dice.choice([self.save("in", data), "-"])
            command = dice.choice([["print", name], ["info", name],
                                   ["convert", "--to", dice.choice(["heph", "perf", "perfetto"]),
                                    name, "-"]])
            run = subprocess.run(["evring", *command], cwd=self.folder, input=data,
                                 stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                                 preexec_fn=cap_resources)
            story = f"EVRING_SEED={SEED}, turn {turn}: {command}: {run.stderr}"
            self.assertIn(run.returncode, (0, 1), story)
            self.assertNotIn(b"out of memory", run.stderr, story)
            self.assertTrue(run.stderr or not run.returncode, story)
            statuses.add(run.returncode)
        self.assertEqual(statuses, {0, 1})

    def test_perf(self):
        self.check_format("perf")

    def test_nettrace(self):
        self.check_format("nettrace")

    def test_heph(self):
        self.check_format("heph")

    def test_dat(self):
        self.check_format("dat")


class Balloons(Case):
    def info(self, data, status=0):
        return json.loads(self.evring("info", "--json", self.save("in", data), status=status,
                                      preexec_fn=cap_resources))

    def test_a_length_past_the_end_costs_nothing(self):
        perf = Perf()
        perf.add(66, perf.pack("II", 255 << 20, 0))
        trace = NetTrace()
        trace.begin("StackBlock")
        for data in (perf.pipe(), dat("T_L4K0", event("E")) + i32(32 << 20) + bytes(20),
                     heph_epoch() + heph_event()[:4] + struct.pack(">I", 16 << 20),
                     trace.data + i32(64 << 20) + bytes(20)):
            for name in self.save("in", data), "-":
                self.evring("print", name, stdin=data, status=1, preexec_fn=cap_resources)
                self.assertIn("cut short", self.said)

    def test_the_rest_of_a_large_file_is_not_read_for_a_length_past_its_end(self):
        perf = Perf()
        perf.add(66, perf.pack("II", 255 << 20, 0))
        os.truncate(self.folder / self.save("in", perf.pipe()), 200 << 20)
        self.evring("print", "in", status=1, preexec_fn=cap_resources)
        self.assertIn("ends inside its tracepoint formats", self.said)

    def test_compressed_records_that_wait_to_be_sorted(self):
        perf = Perf()
        perf.sample(perf.eventheader("T_L4K0"), 5, event("E"))
        perf.records *= 10**6
        self.assertEqual(self.info(compress(perf))["recorded"], 10**6)

    def test_compressed_events_that_are_each_of_a_new_kind(self):
        perf = Perf()
        point, records = perf.eventheader("T_L4K0"), []
        for n in range(500):
            perf.records = b""
            perf.sample(point, n, event(f"E{n}", field("", U8) * 15000, bytes(15000)))
            records.append(perf.records)
        perf.records = b"".join(records)
        self.assertIn("too many kinds of event", self.info(compress(perf), status=1)["error"])

    def test_many_waiting_events_with_one_deep_stack(self):
        trace = NetTrace().define(metadata(1)).stacks(1, bytes(8 * 60000))
        trace.events(*(Record(1, n, n, stack=1, sorted=False) for n in range(1, 1001)))
        self.assertEqual(self.info(bytes(trace))["recorded"], 1000)

    def test_a_stack_that_no_event_can_have(self):
        trace = NetTrace().stacks(1, bytes(8 << 16))
        self.assertIn("65536 frames", self.info(bytes(trace), status=1)["error"])

    def test_a_huge_name(self):
        trace = NetTrace().define(metadata(1, "E" * (4 << 20)))
        self.assertIn("metadata record is malformed", self.info(bytes(trace), status=1)["error"])
