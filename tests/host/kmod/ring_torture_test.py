# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The ring's own source, in user space and under interrupts; then with faults planted in it."""

import os
import platform
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[3]
SEED = os.environ.get("EVRING_SEED", "1")
EVENTS = os.environ.get("EVRING_RING_EVENTS", "1e7")
PAIRS_ONE_IN = os.environ.get("EVRING_RING_PAIRS", "4000")

needs_trap_flag = unittest.skipUnless(platform.machine() == "x86_64", "needs x86's trap flag")


def run(program, amount, output=TOP / "build/ring", kmod=TOP / "kmod"):
    subprocess.run(["make", "-s", "-C", TOP / "tests/ring", f"OUTPUT={output}", f"KMOD={kmod}",
                    output / program], check=True)
    return subprocess.run([output / program, amount, SEED], capture_output=True, text=True)


class Ring(unittest.TestCase):
    def figures(self, program, amount):
        result = run(program, amount)
        self.assertEqual(result.returncode, 0, result.stderr)
        print("#", result.stdout.strip())
        return {name: int(value) for name, value in
                (word.split("=") for word in result.stdout.split())}

    def test_signals_and_a_reader_thread(self):
        figures = self.figures("torture", EVENTS)
        lost = [figures[cause] for cause in ("full", "too_big", "context", "overwritten")]
        self.assertEqual(figures["emitted"], figures["recorded"] + sum(lost))
        self.assertGreater(figures["recorded"], figures["emitted"] / 2)
        self.assertNotIn(0, lost[:2] + lost[3:])

    @needs_trap_flag
    def test_an_interrupt_at_every_instruction(self):
        self.assertGreater(self.figures("step", PAIRS_ONE_IN)["instructions"], 10000)


class PlantedFaults(unittest.TestCase):
    def caught(self, program, file, right, wrong):
        with tempfile.TemporaryDirectory() as scratch:
            top = Path(scratch)
            folder = top / "ring"
            folder.mkdir()
            for name in "ring.c", "ring.h":
                shutil.copy(TOP / "kmod/ring" / name, folder)
            source = (folder / file).read_text()
            self.assertEqual(source.count(right), 1, f"update this fault to match {file}")
            (folder / file).write_text(source.replace(right, wrong))
            result = run(program, "1e8" if program == "torture" else "1000000", top, top)
        self.assertEqual(result.returncode, 1, "the fault was not noticed")
        self.assertIn("not true", result.stderr)
        print("#", result.stderr.splitlines()[0])

    def test_nested_writer_publishes(self):
        self.caught("torture", "ring.c", "if (ring->nest > 1) {", "if (ring->nest > 2) {")

    def test_packets_are_returned_as_they_are_taken(self):
        self.caught("torture", "ring.c", "(&ring->consumed, ring->taken)",
                    "(&ring->consumed, ring->taken + count)")

    def test_time_is_not_clamped(self):
        self.caught("torture", "ring.c", "*time = max(*time, floor);", "")

    def test_urgent_losses_are_not_counted(self):
        self.caught("torture", "ring.c", "local_inc(&ring->lost[claim->cause]);",
                    "if (!type->urgent) local_inc(&ring->lost[claim->cause]);")

    def test_packets_are_counted_as_overwritten_instead_of_events(self):
        self.caught("torture", "ring.c", "+= packet->first_event - ring->next_event;",
                    "+= packet->first_event != ring->next_event;")

    # The rest go wrong only if an interrupt comes within a few instructions.

    @needs_trap_flag
    def test_quick_writer_misses_a_packet_closed_as_it_entered(self):
        self.caught("step", "ring.h", "head = READ_ONCE(ring->settled);",
                    "head = READ_ONCE(ring->head);")

    @needs_trap_flag
    def test_commit_does_not_look_again(self):
        self.caught("step", "ring.c", "READ_ONCE(ring->head) == head || !--tries", "--tries")

    @needs_trap_flag
    def test_loss_is_counted_in_two_steps(self):
        self.caught("step", "ring.c", "local_inc(&ring->lost[claim->cause]);",
                    "WRITE_ONCE(ring->lost[claim->cause], "
                    "READ_ONCE(ring->lost[claim->cause]) + 1);")

    @needs_trap_flag
    def test_overwritten_count_is_not_checked_after_it_is_read(self):
        self.caught("step", "ring.c", "slot_holds(READ_ONCE(*slot_for(ring, number)), number)",
                    "slot_holds(slot, number)")
