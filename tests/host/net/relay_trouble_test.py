# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A relay's counts and limits through outages, full disks and odd senders."""

import contextlib
import json
import socket
import subprocess
import time
from pathlib import Path

import ctf_maker as m
import relay_rig as rig
import relay_test
from relay_rig import PACKET, STORED, Recording, wait_until


def is_asleep(process):
    return all(stat.read_text().rsplit(") ", 1)[1][0] == "S"
               for stat in Path(f"/proc/{process.pid}/task").glob("*/stat"))


class Outages(relay_test.RelayCase):
    def test_a_restart_while_the_sender_is_idle_costs_nothing(self):
        relay = self.relay()
        data = subprocess.run(["evring", "convert", "--to", "nettrace", self.source(2, 40000), "-"],
                              capture_output=True, check=True).stdout
        with subprocess.Popen(["evring", "convert", "-", relay.tcp], stdin=subprocess.PIPE,
                              stderr=subprocess.PIPE) as sender:
            sender.stdin.write(data[:len(data) * 3 // 4])
            sender.stdin.flush()
            relay.expect("records to")
            wait_until(lambda: all(map(is_asleep, [sender, relay.process] * 3)))
            relay.stop()
            relay = self.relay(tcp=relay.address(relay.tcp)[1])
            said = sender.communicate(data[len(data) * 3 // 4:])[1]
        self.assertEqual(sender.returncode, 0, said)
        info = self.info(*relay.traces())
        self.assertEqual((info["recorded"], info["lost_by_cause"]["network"]), (160000, 0))

    def test_the_end_of_datagrams_outlasts_a_short_outage(self):
        source = self.source()
        with socket.socket(type=socket.SOCK_DGRAM) as before:
            before.settimeout(rig.PATIENCE)
            before.bind(("127.0.0.1", 0))
            address = before.getsockname()
            url = f"udp://127.0.0.1:{address[1]}"
            sender = subprocess.Popen(["evring", "convert", source, url], stderr=subprocess.DEVNULL)
            before.sendto(rig.REPLY.pack(b"evr1", rig.WELCOME, 0, 0), before.recvfrom(99)[1])
        time.sleep(0.3)
        with socket.socket(type=socket.SOCK_DGRAM) as after:
            after.settimeout(0.1)
            after.bind(address)
            while sender.poll() is None:
                with contextlib.suppress(TimeoutError):
                    after.sendto(rig.REPLY.pack(b"evr1", STORED, 300, 0), after.recvfrom(99)[1])
        self.assertEqual(sender.returncode, 0)

    def test_io_loss_stays_exact_across_a_reconnection(self):
        relay, recording = self.relay("--max-size", "8K"), Recording(20, 100)
        with relay.connect() as connection:
            connection.sendall(recording.start() + recording.middle())
            relay.expect("counted as io loss: the trace reached the relay's --max-size")
            connection.shutdown(socket.SHUT_WR)
            rig.replies(connection)
        self.assertEqual(self.send(relay, recording.start() + recording.end())[-1],
                         (STORED, 800, 3200))
        relay.expect("has 800 events; 0 were lost on the way and 3,200 not stored\n")
        self.require_counts(*relay.traces(), 800)

    def test_a_repeated_start_leaves_a_trace_complete(self):
        relay, recording = self.relay(), Recording()
        start = recording.start()
        self.send(relay, start + recording.middle() + recording.end())
        with relay.connect() as connection:
            connection.sendall(start)
            relay.expect("goes on in")
        relay.stop()
        self.require_counts(*relay.traces(), 80)


class FullDisk(relay_test.RelayCase):
    def setUp(self):
        super().setUp()
        disk = self.folder / "relay"
        disk.mkdir()
        within = ["unshare", "-rm", "sh", "-c",
                  'mount -t tmpfs -o size=512k disk "$0" && exec "$@"', disk]
        if m.run(*within, "true").returncode:
            self.skipTest("needs a mount namespace")
        self.small = self.relay(within=within)
        self.small.folder = Path(f"/proc/{self.small.process.pid}/root{disk}")

    def fill(self):
        with contextlib.suppress(OSError), (self.small.folder / "filler").open("ab") as file:
            file.write(bytes(1 << 20))

    def test_it_is_said_at_once_and_all_is_counted(self):
        relay, recording = self.small, Recording(20, 100)
        with relay.connect() as connection:
            connection.sendall(recording.start() + recording.frame(PACKET, recording.packets[0][0]))
            relay.expect("records to")
            wait_until(lambda: self.info(*relay.traces())["recorded"])
            self.fill()
            # The second CPU has no file yet, and the last state has a new class.
            connection.sendall(recording.middle())
            relay.expect("counted as io loss: the disk is full")
            recording.trace.declare("B")
            connection.sendall(recording.end())
            answer, stored, lost = rig.replies(connection)[-1]
        self.assertEqual((answer, stored + lost), (STORED, 4000))
        self.assertEqual(self.info(*relay.traces())["lost_by_cause"]["io"], lost)
        self.require_counts(*relay.traces(), stored, complete=False)

    def test_new_senders_are_refused_and_leave_nothing_behind(self):
        relay, source, late = self.small, self.source(), Recording()
        self.evring("convert", source, relay.tcp)
        with relay.connect() as connection:
            connection.sendall(late.frame(rig.HELLO))
            connection.recv(99)
            self.fill()
            connection.sendall(late.state())
            rig.replies(connection)
        for arguments in [relay.tcp], [relay.udp], ["--to", "heph", relay.tcp]:
            self.evring("convert", source, *arguments, status=1)
        relay.expect("the disk is full", 2)
        self.assertEqual(self.printed(relay.folder), self.printed(source))
        (relay.folder / "filler").unlink()
        self.assertEqual(self.send(relay, late.start() + late.middle() + late.end())[-1],
                         (STORED, 80, 0))

    def test_a_heph_file_ends_with_a_whole_packet(self):
        self.evring("convert", "--to", "heph", self.source(2, 5000), self.small.tcp, status=1)
        self.small.expect(" packets\n")
        info = self.info(*self.small.traces())
        self.assertFalse(info["complete"])
        # The epoch and the host are packets too.
        self.assertIn(f"has {info['recorded'] + 2:,} packets", self.small.said())


class FailingWrites(relay_test.RelayCase):
    """The disk has room, so it is the write that tells."""

    def setUp(self):
        super().setUp()
        self.limited = self.relay(within=["prlimit", "--fsize=100000"])

    def test_packets_are_counted(self):
        recording = Recording(20, 1000)
        answer, stored, lost = self.send(self.limited, recording.start() + recording.middle() +
                                         recording.end())[-1]
        self.assertEqual((answer, stored + lost, lost > 0), (STORED, 40000, True))
        self.require_counts(*self.limited.traces(), stored, complete=False)

    def test_a_heph_file_ends_with_a_whole_packet(self):
        self.evring("convert", "--to", "heph", self.source(2, 5000), self.limited.tcp, status=1)
        self.limited.expect(" packets\n")
        info = self.info(*self.limited.traces())
        self.assertFalse(info["complete"])
        # The epoch and the host are packets too.
        self.assertIn(f"has {info['recorded'] + 2:,} packets", self.limited.said())


class OddSenders(relay_test.RelayCase):
    def test_events_in_a_last_packet_are_stored(self):
        relay, recording = self.relay(), Recording()
        for stream in recording.packets:
            stream[-2:] = [stream[-2][:47] + b"\1" + stream[-2][48:]]
        self.assertEqual(self.send(relay, recording.start() + recording.middle() +
                                   recording.end())[-1], (STORED, 80, 0))
        self.require_counts(*relay.traces(), 80)

    def test_printing_does_not_stop_in_silence(self):
        relay, recording = self.relay("--print"), Recording()
        packet = recording.packets[0][0]
        recording.packets[0][0] = packet[:m.HEADER.size] + b"\x07" + packet[m.HEADER.size + 1:]
        self.send(relay, recording.start() + recording.middle() + recording.end())
        self.assertEqual(relay.said().count("is no longer printed: "), 1)

    def test_a_description_cannot_grow_state_by_state(self):
        relay, recording = self.relay(), Recording()
        channel = {"has": ["time"], "overwrite": False, "packet_size": 4096, "packets": 4}
        long = channel | {"name": "x" * 1000}
        with relay.connect() as connection:
            connection.sendall(recording.start(channels=[long]) +
                               recording.state(channels=[channel, long]))
        relay.expect(" events; ")
        self.assertIn("its channels have changed", relay.said())

    def test_a_clock_cannot_change_under_stored_packets(self):
        relay = self.relay()
        for first in m.EPOCH, None:
            recording = Recording()
            with relay.connect() as connection:
                connection.sendall(recording.start(epoch_offset=first) + recording.middle() +
                                   recording.state(epoch_offset=2**63 - 1))
                rig.replies(connection)
        relay.stop()
        self.assertEqual(relay.said().count("its clock has changed"), 2)
        self.assertEqual([self.info(trace)["recorded"] for trace in relay.traces()], [80, 80])

    def test_classes_cannot_grow_connection_by_connection(self):
        relay, recording = self.relay(), Recording()
        for _ in range(2):
            recording.trace.entries = []
            for _ in range(150):
                recording.trace.declare("B" * 60000)
            with relay.connect() as connection:
                connection.sendall(recording.start())
                connection.shutdown(socket.SHUT_WR)
                rig.replies(connection)
        description = json.loads((relay.traces()[0] / "evring/trace.json").read_text())
        self.assertEqual((description["classes"], description["incomplete"]),
                         (150, "its classes take over 16 MiB"))
