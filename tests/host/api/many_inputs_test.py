# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Merging and relaying work with many traces and few descriptors."""

import contextlib
import re
import shutil
import struct

import ctf_maker as m
from ctf_maker import Trace, TraceCase, define
from relay_rig import REPLY, STORED, WELCOME, Recording, Relay, replies

FEW_FILES = ("prlimit", "--nofile=1024")


class Many(TraceCase):
    def copies(self, count):
        trace = Trace()
        event = trace.declare("A", define("n", m.V32))
        trace.stream().packet([(event, n, struct.pack("<I", n)) for n in range(20)], last=True)
        model = trace.save(self.folder / f"model{count}")
        return [shutil.copytree(model, self.folder / f"{count}-{n}") for n in range(count)]

    def test_a_thousand_inputs_are_merged_with_1024_descriptors(self):
        result = m.run(*FEW_FILES, "evring", "print", *self.copies(1000))
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(list(map(int, re.findall(r" n=(\d+)", result.stdout))),
                         sorted(list(range(20)) * 1000))

    def test_the_work_of_a_merge_grows_with_its_events(self):
        """In instructions, which a busy machine does not change."""
        def cost(count):
            result = m.run("valgrind", "--tool=cachegrind", "--cache-sim=no",
                           "--cachegrind-out-file=/dev/null", "evring", "print",
                           *self.copies(count))
            self.assertEqual(result.stdout.count("\n"), 20 * count, result.stderr)
            return int(re.search(r"I +refs: +([\d,]+)", result.stderr)[1].replace(",", ""))

        self.assertLess(cost(800), 5 * cost(200))

    def test_a_busy_relay_loses_nothing_with_1024_descriptors(self):
        relay = Relay(self, self.folder / "relay", within=FEW_FILES)
        recordings = [Recording() for _ in range(240)]
        with contextlib.ExitStack() as stack:
            connections = [stack.enter_context(relay.connect(f"127.0.0.{1 + n % 2}"))
                           for n in range(len(recordings))]
            for recording, connection in zip(recordings, connections):
                connection.sendall(recording.start() + recording.middle())
                self.assertEqual(REPLY.unpack(connection.recv(REPLY.size))[1], WELCOME)
            relay.expect("records to", len(recordings))
            for recording, connection in zip(recordings, connections):
                connection.sendall(recording.end())
            for recording, connection in zip(recordings, connections):
                self.assertEqual(replies(connection), [(STORED, recording.emitted, 0)])
