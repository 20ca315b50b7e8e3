# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Whoever reads a relay's output cannot hold up its storing, or its end."""

import json
import re
import socket
import subprocess
from pathlib import Path

import relay_rig as rig
import relay_test
from relay_rig import STORED, Recording, replies

# With this host's name, a line has over 200 bytes, and a flood 3 times what may wait.
HOST = "h" * 64
FLOOD = 1_000_000


class Readers(relay_test.RelayCase):
    def start(self, *options):
        """A relay whose stdout and stderr are pipes."""
        process = subprocess.Popen(["evring", "relay", "-o", self.folder / "relay", "-l",
                                    "tcp://127.0.0.1:0", *options], stdout=subprocess.PIPE,
                                   stderr=subprocess.PIPE, text=True)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        self.port = int(process.stderr.readline().rsplit(":", 1)[1])
        process.stderr.readline()
        return process

    def deliver(self, data):
        with socket.create_connection(("127.0.0.1", self.port), rig.PATIENCE) as connection:
            connection.sendall(data)
            return replies(connection)

    def record(self, nr_events, copies=1):
        recording = Recording(nr_events // 2000, 1000, host=HOST)
        data = recording.start() + recording.middle() + recording.end()
        for copy in range(copies):
            other = Recording(0).uuid
            fresh = data.replace(recording.uuid.bytes, other.bytes).replace(
                str(recording.uuid).encode(), str(other).encode())
            self.assertEqual(self.deliver(fresh)[-1], (STORED, nr_events, 0), copy)

    def skipped(self, said):
        return sum(int(count.replace(",", ""))
                   for count in re.findall(r"printing skipped ([\d,]+) events", said))

    def test_storing_goes_on_while_nobody_reads_and_skipped_events_are_counted(self):
        relay = self.start("--json")
        self.record(FLOOD // 10, 10)
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{relay.pid}/status").read_text())
        self.assertLess(int(peak[1]), 100 << 10)
        relay.terminate()
        self.assertEqual(relay.wait(rig.PATIENCE), 0)
        printed, said = [json.loads(line) for line in relay.stdout], relay.stderr.read()
        self.assertIn("printing skips events", said)
        self.assertEqual(len(printed) + self.skipped(said), FLOOD)

    def test_printing_resumes_once_its_reader_has_caught_up(self):
        relay = self.start("--json")
        self.record(FLOOD // 10, 5)
        with subprocess.Popen(["wc", "-l"], stdin=relay.stdout, stdout=subprocess.PIPE) as count:
            skipped = next(filter(None, map(self.skipped, relay.stderr)))
            self.record(2000)
            relay.terminate()
            self.assertEqual(int(count.stdout.read()), FLOOD // 2 - skipped + 2000)
        self.assertEqual(self.skipped(relay.stderr.read()), 0)

    def test_a_late_reader_of_a_modest_stream_misses_nothing(self):
        relay = self.start("--print")
        self.record(20000)
        relay.terminate()
        printed, said = relay.communicate()
        self.assertEqual((printed.count("\n"), self.skipped(said)), (20000, 0))

    def test_a_reader_that_has_gone_costs_only_the_printing(self):
        relay = self.start("--print")
        relay.stdout.close()
        self.record(2000, 2)
        relay.terminate()
        said = relay.stderr.read()
        self.assertEqual((relay.wait(), said.count("no longer printed"), self.skipped(said)),
                         (1, 1, 4000))

    def provoke(self, count):
        """Each connection is worth one message."""
        for _ in range(count):
            self.deliver(b"not a frame")

    def test_unread_messages_stop_neither_storing_nor_the_end(self):
        relay = self.start()
        self.provoke(2000)
        self.record(2000)
        relay.terminate()
        self.assertEqual(relay.wait(rig.PATIENCE), 0)

    def test_skipped_messages_are_counted(self):
        relay = self.start()
        self.provoke(14000)
        relay.terminate()
        said = relay.stderr.read()
        skipped = re.search(r"skipped ([\d,]+) messages", said)
        self.assertEqual(said.count("refused: ") + int(skipped[1].replace(",", "")), 14000)
