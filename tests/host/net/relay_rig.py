# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A relay to send to, and senders made from docs/remote.md alone."""

import json
import re
import signal
import socket
import struct
import subprocess
import time
import uuid

import ctf_maker as m

FRAME = struct.Struct("<4sHH16sQQII16s")
REPLY = struct.Struct("<4sIQQ")
HELLO, STATE, SYMBOLS, PACKET = range(4)
WELCOME, STORED, BUSY, FAILED, DISK_FULL = 0, 1, 5, 6, 7
PART = 1328
PATIENCE = 120


def wait_until(condition, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


class Relay:
    def __init__(self, case, folder, *options, tcp=0, udp="127.0.0.1", within=()):
        self.folder = folder
        self.log = folder.with_suffix(".log")
        self.out = folder.with_suffix(".out")
        with self.log.open("w") as log, self.out.open("w") as out:
            self.process = subprocess.Popen(
                [*within, "evring", "relay", "-o", folder, "--listen", f"tcp://127.0.0.1:{tcp}",
                 "--listen", f"udp://{udp}:0", *options], stderr=log, stdout=out)
        case.addCleanup(self.process.wait)
        case.addCleanup(self.process.kill)
        self.expect("storing under")
        self.tcp, self.udp = re.findall(r"listening on (\S+)", self.said())

    def said(self):
        return self.log.read_text()

    def expect(self, words, count=1):
        wait_until(lambda: self.said().count(words) >= count or self.process.poll() is not None)
        assert self.said().count(words) >= count, self.said()

    def address(self, url):
        return "127.0.0.1", int(url.rsplit(":", 1)[1])

    def connect(self, origin="127.0.0.1"):
        return socket.create_connection(self.address(self.tcp), PATIENCE, (origin, 0))

    def traces(self):
        return sorted(self.folder.glob("127.0.0.1-*"))

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(PATIENCE) == 0, self.said()


class Recording:
    """Packets of numbered events from two CPUs, and the frames for them."""

    def __init__(self, nr_packets=4, nr_events=10, host="box"):
        self.uuid, self.host, self.count = uuid.uuid4(), host, 0
        self.trace = m.Trace()
        event = self.trace.declare("A", m.define("n", m.V32))
        self.packets = []
        self.emitted = 0
        for stream in [self.trace.stream(cpu) for cpu in range(2)]:
            for _ in range(nr_packets):
                stream.packet([(event, 1000 + n, struct.pack("<I", n))
                               for n in range(self.emitted, self.emitted + nr_events)])
                self.emitted += nr_events
            stream.packet([(m.MARKER, 1000 + self.emitted, b"")], last=True)
            ends = [*stream.starts[2:], len(stream.data)]
            data = bytes(stream.data).replace(m.UUID.bytes, self.uuid.bytes)
            self.packets.append([data[start:end] for start, end in zip(stream.starts[1:], ends)])

    def frame(self, kind, data=b"", needs=0, size=None):
        self.count += 1
        return FRAME.pack(b"evr1", kind, 0, self.uuid.bytes, self.count, needs,
                          len(data) if size is None else size, 0, b"") + data

    def state(self, closed=False, **more):
        text = json.dumps({
            "version": 1, "uuid": str(self.uuid), "host": self.host, "epoch_offset": m.EPOCH,
            "begin": 0, "cpus": 2, "complete": closed,
            "channels": [{"name": "a", "has": ["time", "cpu", "level"], "overwrite": False,
                          "packet_size": 4096, "packets": 4}],
            **({"classes": 1, "streams": {"channel0_cpu0": 0, "channel0_cpu1": 0}} if closed
               else {}), **more}).encode()
        text += b" " * (-len(text) % 8)
        return self.frame(STATE, struct.pack("<Q", len(text)) + text + b"".join(self.trace.entries))

    def start(self, **more):
        return self.frame(HELLO) + self.state(**more)

    def middle(self, first=0, end=-1):
        return b"".join(self.frame(PACKET, packet) for stream in self.packets
                        for packet in stream[first:end])

    def end(self):
        return self.state(closed=True) + self.middle(-1, None)


def replies(connection):
    """Until the relay hangs up."""
    data = b""
    try:
        while more := connection.recv(4096):
            data += more
    except ConnectionResetError:
        pass
    return [reply[1:] for reply in REPLY.iter_unpack(data)]
