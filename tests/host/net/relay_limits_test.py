# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A relay's limits on its disk and on its number of traces."""

import os
import re
import shutil
import socket
import struct
import subprocess
from pathlib import Path

import ctf_maker as m
import relay_rig as rig
import relay_test
from relay_rig import STORED, Recording, Relay, replies, wait_until

DISK = 8 << 20
MAX_TRACES = 65536


class LimitCase(relay_test.RelayCase):
    def require_refusals(self, relay, source, words):
        before = relay.traces()
        for url in relay.tcp, relay.udp:
            self.assertRegex(self.evring("convert", source, url, status=1).stderr,
                             rf"\Aevring: [^\n]*refuses: [^\n]*{words}[^\n]*\n\Z")
            self.assertIn("no more room",
                          self.evring("convert", "--to", "heph", source, url, status=1).stderr)
        self.assertEqual(relay.traces(), before)


class SmallDisk(LimitCase):
    def mount(self, options=f"size={DISK}"):
        """A disk that outlives the relays on it."""
        self.disk = self.folder / "relay"
        self.disk.mkdir()
        holder = subprocess.Popen(
            ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o "$1" disk "$0" && echo && exec cat',
             self.disk, options], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.addCleanup(holder.communicate)
        if not holder.stdout.readline():
            self.skipTest("needs a mount namespace")
        self.within = ["nsenter", "-U", "-m", "--preserve-credentials", "-t", str(holder.pid)]
        self.seen = Path(f"/proc/{holder.pid}/root{self.disk}")

    def start(self, *options):
        relay = Relay(self, self.disk, *options, within=self.within)
        relay.folder = self.seen
        return relay

    def require_free(self, size):
        """Ending a trace may take a little more than was set aside for it."""
        free = shutil.disk_usage(self.seen).free
        self.assertTrue(size - (32 << 10) <= free <= size + (256 << 10), free)

    def flood(self, relay, nr_senders=1):
        """Send more than the disk holds. All must be stored or counted."""
        recordings = [Recording(300 // nr_senders, 2000) for _ in range(nr_senders)]
        connections = [self.enterContext(relay.connect()) for _ in recordings]
        for connection, recording in zip(connections, recordings):
            connection.sendall(recording.start())
        relay.expect("records to", nr_senders)
        for step in Recording.middle, Recording.end:
            for connection, recording in zip(connections, recordings):
                connection.sendall(step(recording))
        receipts = [replies(connection)[-1] for connection in connections]
        self.assertEqual([(answer, stored + lost) for answer, stored, lost in receipts],
                         [(STORED, recording.emitted) for recording in recordings])
        infos = [self.info(trace) for trace in relay.traces()]
        self.assertCountEqual([(info["recorded"], info["lost_by_cause"]["io"]) for info in infos],
                              [receipt[1:] for receipt in receipts])

    def test_by_default_a_twentieth_stays_free_across_a_restart_until_traces_go(self):
        self.mount()
        relay, source = self.start(), self.source()
        self.flood(relay)
        self.require_free(DISK // 20)
        self.assertIn("--keep-free", self.info(*relay.traces())["incomplete_reason"])
        self.require_refusals(relay, source, "disk is full")
        relay.stop()
        relay = self.start()
        self.require_refusals(relay, source, "disk is full")
        shutil.rmtree(*relay.traces())
        self.evring("convert", source, relay.tcp)
        self.assertEqual(self.printed(*relay.traces()), self.printed(source))

    def test_many_senders_together_leave_what_was_asked_for(self):
        self.mount()
        self.flood(self.start("--keep-free", "4M"), 10)
        self.assertGreaterEqual(shutil.disk_usage(self.seen).free, (4 << 20) - (64 << 10))

    def test_classes_and_symbols_count_too(self):
        self.mount()
        relay, recording = self.start("--keep-free", "7M"), Recording()
        start = recording.start()
        for _ in range(30):
            recording.trace.declare("B" * 60000)
        self.assertEqual(self.send(relay, start + recording.frame(rig.SYMBOLS, bytes(2 << 20)) +
                                   recording.state() + recording.middle() + recording.end())[-1],
                         (STORED, 0, 80))
        self.assertGreaterEqual(shutil.disk_usage(self.seen).free, 7 << 20)

    def test_inodes_stay_free_too(self):
        self.mount(f"size={DISK},nr_inodes=400")
        relay, source = self.start(), self.source()
        while m.run("evring", "convert", source, relay.tcp).returncode == 0:
            pass
        # The last trace gave back the inode of its reserve, so one more may start.
        self.evring("convert", source, relay.tcp, status=1)
        self.require_refusals(relay, source, "disk is full")
        self.assertGreater(os.statvfs(self.seen).f_favail, 10)

    def test_a_heph_connection_is_cut_at_the_limit(self):
        self.mount()
        relay = self.start("--keep-free", "7M")
        self.evring("convert", "--to", "heph", self.source(2, 10000), relay.tcp, status=1)
        relay.expect(" packets\n")
        self.require_free(7 << 20)
        self.assertFalse(self.info(*relay.traces())["complete"])

    def test_heph_datagrams_past_the_limit_are_refused_and_counted(self):
        self.mount()
        relay, answers = self.start("--keep-free", "7800K"), []
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.settimeout(rig.PATIENCE)
            sender.connect(relay.address(relay.udp))
            for n in range(10):
                sender.send(struct.pack(">4I3QH", 0xc1fc1fb7, 60042, 0, n, 0, n, n, 60000) +
                            b"x" * 60000)
                # Past the limit, only some are answered.
                if not answers or answers[-1] == STORED:
                    answers.append(rig.REPLY.unpack(sender.recv(99))[1])
        relay.stop()
        info = self.info(*relay.traces())
        self.assertEqual((answers, info["complete"]),
                         ([STORED] * info["recorded"] + [rig.DISK_FULL], False))
        self.assertEqual(re.findall(r"(\d+) Heph packets were not stored", relay.said()),
                         [str(10 - info["recorded"])])


class ManyTraces(LimitCase):
    def test_the_number_of_traces_is_limited_across_a_restart_until_some_go(self):
        folder, source, resumed = self.folder / "relay", self.source(), Recording()
        folder.mkdir()
        for number in range(1, MAX_TRACES - 1):
            os.mknod(folder / f"127.0.0.9-{number}.heph")
        relay = self.relay()
        with relay.connect() as connection:
            connection.sendall(resumed.start() + resumed.middle())
            connection.shutdown(socket.SHUT_WR)
            replies(connection)
        self.evring("convert", "--to", "heph", source, relay.tcp)
        self.require_refusals(relay, source, "all the traces")
        relay.stop()

        relay = self.relay()
        self.require_refusals(relay, source, "all the traces")
        self.assertEqual(self.send(relay, resumed.start() + resumed.end())[-1], (STORED, 80, 0))
        (folder / "127.0.0.9-1.heph").unlink()
        wait_until(lambda: m.run("evring", "convert", source, relay.tcp).returncode == 0)
        self.assertEqual(self.printed(relay.traces()[-1]), self.printed(source))
        self.require_refusals(relay, source, "all the traces")
