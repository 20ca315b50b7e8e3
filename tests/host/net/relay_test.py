# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Senders and a relay, on loopback."""

import contextlib
import json
import os
import random
import select
import socket
import struct
import subprocess
import threading
import zlib

import ctf_maker as m
import relay_rig as rig
from ctf_maker import Trace, TraceCase, define
from relay_rig import PACKET, Recording, Relay, replies, wait_until


class BadWire(threading.Thread):
    """Drops, doubles and delays 5% each of the datagrams to a relay."""

    def __init__(self, relay, answers=True, repeats=True):
        super().__init__()
        self.front, self.back = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
        self.front.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        self.front.bind(("127.0.0.1", 0))
        self.back.connect(relay.address(relay.udp))
        self.url = f"udp://127.0.0.1:{self.front.getsockname()[1]}"
        self.answers, self.copies, self.running = answers, 1 + repeats, True
        self.start()

    def run(self):
        dice, late, sender = random.Random(7), [], None
        while self.running:
            ready = select.select([self.front, self.back], [], [], 0.02)[0]
            if self.back in ready and (answer := self.back.recv(999)) and self.answers:
                self.front.sendto(answer, sender)
            if self.front in ready:
                data, sender = self.front.recvfrom(65536)
                roll = dice.randrange(20)
                late += [data] * (roll == 1)
                for _ in range({0: 0, 1: 0, 2: self.copies}.get(roll, 1)):
                    self.back.send(data)
            if late and (not ready or dice.randrange(10) == 0):
                self.back.send(late.pop(dice.randrange(len(late))))

    def close(self):
        self.running = False
        self.join()
        self.front.close()
        self.back.close()


class RelayCase(TraceCase):
    def relay(self, *options, **more):
        return Relay(self, self.folder / "relay", *options, **more)

    def source(self, nr_packets=3, nr_events=50, host="box"):
        """Each packet ends in a loss, so that a conversion keeps it as one."""
        trace = Trace(host=host)
        event = trace.declare("A", define("n", m.V32))
        for stream in trace.stream(0), trace.stream(1):
            for first in range(0, nr_packets * nr_events, nr_events):
                stream.packet([(event, 10 * n + 10 + stream.cpu, struct.pack("<I", n))
                               for n in range(first, first + nr_events)],
                              last=first == (nr_packets - 1) * nr_events, full=1)
        return trace.save(self.folder / host)

    def key(self, name="key"):
        (self.folder / name).write_text(os.urandom(32).hex())
        return "--key-file", self.folder / name

    def require_counts(self, path, recorded, network=0, complete=True):
        info = self.info(path)
        self.assertEqual((info["recorded"], info["lost_by_cause"]["network"], info["complete"]),
                         (recorded, network, complete))
        self.evring("check", path)
        events, lost = self.babeltrace(path)
        self.assertEqual((len(events), lost), (recorded, info["lost"]))

    def send(self, relay, data):
        with relay.connect() as connection:
            with contextlib.suppress(ConnectionError):
                connection.sendall(data)
            return replies(connection)


class Sending(RelayCase):
    def test_a_trace_arrives_as_it_was_over_both_with_any_schemes(self):
        key, source = self.key(), self.source()
        relay = self.relay(*key)
        for url in relay.tcp, relay.udp:
            for options in [], ["--compress", "zstd", "--encrypt", "--checksum", "md5"]:
                self.evring("convert", *key, *options, source, url)
                trace = relay.traces()[-1]
                self.assertEqual(self.printed(*key, trace), self.printed(source))
                self.assertEqual(self.evring("check", *key, trace).stdout, f"{trace}: no damage\n")
                self.evring("info", trace, status=int(bool(options)))
        self.assertEqual(len(relay.traces()), 4)

    def test_fifty_senders_at_once_arrive_whole(self):
        relay, source = self.relay(), self.source(20, 200)
        waiting = [relay.connect() for _ in range(50)]
        recordings = [Recording(20, 100) for _ in waiting]
        for connection, recording in zip(waiting, recordings):
            connection.sendall(recording.start() + recording.middle(0, 10))
        senders = [subprocess.Popen(["evring", "convert", source, relay.tcp],
                                    stderr=subprocess.DEVNULL) for _ in range(50)]
        for connection, recording in zip(waiting, recordings):
            with connection:
                connection.sendall(recording.middle(10) + recording.end())
                self.assertEqual(replies(connection)[-1], (rig.STORED, 4000, 0))
        self.assertEqual([sender.wait() for sender in senders], [0] * 50)
        infos = [self.info(trace) for trace in relay.traces()]
        self.assertEqual(sorted((info["complete"], info["recorded"], info["lost"])
                                for info in infos),
                         [(True, 4000, 0)] * 50 + [(True, 8000, 40)] * 50)

    def test_lost_doubled_and_late_datagrams_become_exact_loss(self):
        relay, source = self.relay(), self.source(100, 400)
        sent = {(event["cpu"], event["fields"]["n"]) for event in self.printed(source)
                if event["event"] == "A"}
        for answers in True, False:
            with contextlib.closing(BadWire(relay, answers)) as wire:
                said = self.evring("convert", source, wire.url, status=1).stderr
            relay.expect("were lost on the way", 2 - answers)
            trace = relay.traces()[-1]
            got = [(event["cpu"], event["fields"]["n"]) for event in self.printed(trace)
                   if event["event"] == "A"]
            self.assertEqual(len(set(got) & sent), len(got))
            self.assertTrue(0 < len(got) < len(sent))
            self.require_counts(trace, len(got), len(sent) - len(got))
            self.assertEqual(self.info(trace)["lost_by_cause"]["full"], 200)
            self.assertEqual(f"counts {len(sent) - len(got)} events as lost" in said, answers)

    def test_datagrams_in_any_order_lose_nothing(self):
        relay, recording = self.relay(), Recording(10, 10)
        frames = [recording.state(), *(recording.frame(PACKET, packet, needs=1)
                                       for stream in recording.packets for packet in stream)]
        random.Random(1).shuffle(frames)
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.settimeout(rig.PATIENCE)
            for frame in [*frames, *frames, recording.state(closed=True)]:
                sender.sendto(frame, relay.address(relay.udp))
            self.assertEqual(rig.REPLY.unpack(sender.recv(99))[1:], (rig.STORED, 200, 0))
        self.require_counts(relay.traces()[0], 200)

    def test_a_restarted_relay_goes_on_in_the_same_trace(self):
        for count, killed in enumerate([True, False]):
            relay, recording = self.relay(), Recording(6, 10)
            with relay.connect() as connection:
                connection.sendall(recording.start() + recording.middle(0, 2))
                relay.expect("records to")
                trace = relay.traces()[-1]
                wait_until(lambda: self.info(trace)["recorded"] == 40)
                if killed:
                    relay.process.kill()
                    relay.process.wait()
                    with (trace / "channel0_cpu1").open("ab") as file:
                        file.write(recording.packets[1][2][:200])
                else:
                    relay.stop()
                    self.require_counts(trace, 40, complete=False)
            relay = self.relay()
            self.assertEqual(self.send(relay, recording.start() + recording.middle(1, 2) +
                                       recording.middle(4) + recording.end())[-1],
                             (rig.STORED, 80, 0))
            self.assertEqual(len(relay.traces()), count + 1)
            self.require_counts(trace, 80, network=40)
            # The sender may not have heard of the end.
            self.assertEqual(self.send(relay, recording.start() + recording.end())[-1],
                             (rig.STORED, 80, 0))
            self.require_counts(trace, 80, network=40)
            relay.stop()

    def test_a_new_connection_takes_over_from_a_dead_one(self):
        relay, recording = self.relay(), Recording()
        with relay.connect() as dead:
            dead.sendall(recording.start() + recording.middle(0, 1))
            relay.expect("records to")
            wait_until(lambda: self.info(relay.traces()[0])["recorded"] == 20)
            self.send(relay, recording.start() + recording.middle(1) + recording.end())
        self.require_counts(*relay.traces(), 80)

    def test_hosts_are_printed_live_and_merged(self):
        relay = self.relay("--json")
        sources = [self.source(host=host) for host in ("one", "two")]
        for source in sources:
            self.evring("convert", source, relay.tcp)
        merged = self.printed(relay.folder)
        self.assertEqual(merged, self.printed(*sources))
        self.assertEqual({event["host"] for event in merged}, {"one", "two"})
        self.assertCountEqual(map(json.loads, relay.out.read_text().splitlines()), merged)
        self.evring("convert", *sources, self.folder / "both.ctf")
        self.assertEqual(self.printed(self.folder / "both.ctf"), merged)
        self.assertEqual(self.info(relay.folder)["traces"], len(relay.traces()))

    def test_a_heph_file_that_reached_the_limit_is_incomplete(self):
        relay, source = self.relay("--max-size", "64K"), self.source(2, 2000)
        sender = self.evring("convert", "--to", "heph", source, relay.tcp, status=1)
        self.assertIn("hung up; it may want a key, or have no more room", sender.stderr)
        self.evring("convert", "--to", "heph", source, relay.udp, status=1)
        relay.stop()
        self.assertEqual([self.info(trace)["complete"] for trace in relay.traces()], [False] * 2)

    def test_heph_packets_go_over_both(self):
        relay, source, file = self.relay(), self.source(), self.folder / "file.heph"
        self.evring("convert", source, file)
        key, secret = self.key(), self.folder / "secret.ctf"
        self.evring("convert", "--encrypt", *key, source, secret)
        self.evring("convert", "--to", "heph", "--decrypt", *key, secret, relay.tcp)
        self.evring("convert", "--to", "heph", source, relay.udp)
        relay.stop()
        self.assertEqual([trace.read_bytes() for trace in relay.traces()], [file.read_bytes()] * 2)


class Refusing(RelayCase):
    def require_line(self, words, *arguments, status=1):
        self.assertRegex(self.evring(*arguments, status=status).stderr,
                         rf"\Aevring: [^\n]*{words}[^\n]*\n\Z")

    def test_keys_must_agree(self):
        source, key = self.source(), self.key()
        keyed, bare = self.relay(*key), Relay(self, self.folder / "bare")
        for scheme in "tcp", "udp":
            for relay, options, words in [(keyed, (), "sender has none"),
                                          (keyed, self.key("other"), "different keys"),
                                          (bare, key, "relay has none")]:
                self.require_line(words, "convert", *options, source, getattr(relay, scheme))
        for url in keyed.tcp, keyed.udp:
            self.require_line("may want a key", "convert", "--to", "heph", source, url)
        self.assertEqual(keyed.traces() + bare.traces(), [])

    def test_mistakes_get_one_line(self):
        relay, source, out = self.relay(), self.source(), self.folder / "out"
        self.require_line("--key-file, or add --insecure", "relay", "-o", out, "--listen",
                          "tcp://0.0.0.0:0", status=2)
        self.require_line("choose another port", "relay", "-o", out, "--listen", relay.tcp)
        self.require_line("another relay", "relay", "-o", relay.folder, "-l", "udp://:0")
        self.require_line("is a trace", "relay", "-o", source, "-l", "udp://:0")
        self.assertFalse(out.exists())
        for url in "http://127.0.0.1:1", "tcp:127.0.0.1:1", "tcp://127.0.0.1:65536", "udp://::1:2":
            self.require_line("is not an address", "convert", source, url, status=2)
        self.require_line("is not an address", "convert", source, "127.0.0.1:7346", status=2)
        self.require_line("only ctf and heph", "convert", "--to", "perf", source, relay.tcp,
                          status=2)
        for url in relay.tcp.upper() + "/", f" {relay.tcp} \r\n":
            self.evring("convert", source, url)
        relay.stop()
        for url in relay.tcp, relay.udp:
            self.require_line("start 'evring relay' there", "convert", source, url)
            self.require_line("start 'evring relay' there", "convert", "--to", "heph", source, url)

    def test_nothing_a_sender_says_is_a_path_or_reaches_a_terminal(self):
        relay, recording = self.relay("--print"), Recording(host="../../evil\x1b[2J")
        self.send(relay, recording.start() + recording.middle() + recording.end())
        relay.stop()
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()),
                         ["relay", "relay.log", "relay.out"])
        self.assertEqual([trace.name for trace in relay.traces()], ["127.0.0.1-0001"])
        self.assertEqual(relay.out.read_text().count("evil"), 80)
        self.assertNotIn("\x1b", relay.said() + relay.out.read_text())

    def test_bad_and_stalled_senders_harm_no_other(self):
        relay, good, stalled = self.relay(), Recording(), Recording()
        with relay.connect() as first, relay.connect() as second, relay.connect():
            first.sendall(good.start() + good.middle(0, 2))
            second.sendall(stalled.start() + stalled.middle()[:-50])
            self.send(relay, b"GET / HTTP/1.0\r\n\r\n")
            relay.expect("not what this version of evring sends")
            bad = Recording()
            self.send(relay, bad.start() + bad.frame(PACKET, size=1 << 30))
            relay.expect("over the limit of size")
            self.send(relay, bad.start() + bad.frame(PACKET, bytes(200)))
            relay.expect("does not have the size of its frame")
            self.send(relay, self.bomb())
            relay.expect("its size is impossible")
            with socket.socket(type=socket.SOCK_DGRAM) as noise:
                noise.sendto(b"evr1" + bytes(999), relay.address(relay.udp))
            first.sendall(good.middle(2) + good.end())
            self.assertEqual(replies(first)[-1], (rig.STORED, 80, 0))
        relay.stop()
        self.assertCountEqual([self.info(trace)["recorded"] for trace in relay.traces()],
                              [80, 70, 0, 0])

    def bomb(self):
        recording = Recording()
        packer = zlib.compressobj(wbits=31)
        body = packer.compress(bytes(20 << 20)) + packer.flush()
        header = bytearray(recording.packets[0][0][:m.HEADER.size])
        header[44] = 2
        struct.pack_into("<I", header, 112, 20 << 20)
        struct.pack_into("<2Q", header, 144, *[8 * (len(header) + len(body))] * 2)
        struct.pack_into("<I", header, 116, zlib.crc32(header))
        return recording.start(compression="gzip") + recording.frame(PACKET, header + body)

    def test_senders_beyond_the_limit_are_told(self):
        relay, source = self.relay(), self.source()
        with contextlib.ExitStack() as stack:
            for origin in "127.0.0.2", "127.0.0.3":
                answers = []
                for _ in range(129):
                    connection = stack.enter_context(relay.connect(origin))
                    connection.sendall(Recording(0).frame(rig.HELLO))
                    answers.append(rig.REPLY.unpack(connection.recv(99))[1])
                self.assertEqual(answers, [rig.WELCOME] * 128 + [rig.BUSY])
            for url in relay.tcp, relay.udp:
                self.require_line("all the senders that it takes", "convert", source, url)
        for url in relay.udp, relay.tcp:
            wait_until(lambda url=url: m.run("evring", "convert", source, url).returncode == 0, 20)

    def test_what_exceeds_a_traces_size_is_counted(self):
        relay, recording = self.relay("--max-size", "8K"), Recording(20, 100)
        _, stored, lost = self.send(relay, recording.start() + recording.middle() +
                                    recording.end())[-1]
        info = self.info(*relay.traces())
        self.assertEqual((info["recorded"], info["lost_by_cause"]["io"]), (stored, 4000 - stored))
        self.assertEqual((stored, lost), (800, 3200))
        self.assertIn("--max-size", info["incomplete_reason"])
