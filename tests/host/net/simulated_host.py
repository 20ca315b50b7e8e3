# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A machine that sends requests to a relay, and knows what it sent."""

import random
import struct

import ctf_maker as m
from relay_rig import PACKET, STORED, Recording, replies

REQUESTS = 20       # in a packet
PACKET_NS = 4 * 10**9


class Host(Recording):
    """Starts are on CPU 0. Their stops are on CPU 1, and the last of a packet is in the next."""

    def __init__(self, name, nr_packets, slowdown=1, wide=False, loses=0):
        super().__init__(0, 0, name)
        rng, self.trace = random.Random(name), m.Trace()
        size = ("<Q", m.V64) if wide else ("<I", m.V32)
        fields = m.define("bytes", size[1]) + (m.define("numa", m.V8) if wide else b"")
        start = self.trace.declare("Request", fields, ids=1, opcode=1)
        stop = self.trace.declare("Complete", ids=1, opcode=2)
        streams = [self.trace.stream(cpu) for cpu in range(3)]
        self.nr_spans = nr_packets * REQUESTS
        self.bytes = self.span_ns = 0
        self.lost = loses
        stops = []
        for packet in range(nr_packets):
            starts = []
            for number in range(packet * REQUESTS + 1, (packet + 1) * REQUESTS + 1):
                time, activity = number * PACKET_NS // REQUESTS, number.to_bytes(16, "big")
                duration, amount = rng.randrange(100000, 200000) * slowdown, rng.randrange(2**32)
                starts.append((start, time, activity + struct.pack(size[0], amount) + b"\1" * wide))
                stops.append((stop, time + duration, activity))
                self.bytes += amount
                self.span_ns += duration
            streams[0].packet(starts)
            streams[1].packet(stops[:-1])
            del stops[:-1]
        end = stops[0][1]
        streams[0].packet([(m.MARKER, end, b"")], last=True)
        streams[1].packet(stops, last=True)
        # Before the first request, so that it breaks none.
        streams[2].packet([(m.MARKER, 1000, b"")], full=loses)
        streams[2].packet([(m.MARKER, end, b"")], last=True)
        self.packets = []
        for stream in streams:
            data = bytes(stream.data).replace(m.UUID.bytes, self.uuid.bytes)
            ends = [*stream.starts[2:], len(data)]
            self.packets.append([data[a:b] for a, b in zip(stream.starts[1:], ends)])
        self.connection = None

    def state(self, closed=False, **more):
        streams = {"classes": 2, "streams": {f"channel0_cpu{cpu}": 0 for cpu in range(3)}}
        return super().state(closed, cpus=3, **(streams if closed else {}))

    def connect(self, relay):
        if self.connection:
            self.connection.close()
        self.connection = relay.connect()
        self.connection.sendall(self.start())

    def send(self, first, end):
        """The packets of each CPU in turn. Those that the relay has already are repeats."""
        self.connection.sendall(b"".join(self.frame(PACKET, packet) for number in range(first, end)
                                         for stream in self.packets
                                         for packet in stream[:-1][number:number + 1]))

    def finish(self):
        with self.connection:
            self.connection.sendall(self.end())
            assert replies(self.connection)[-1] == (STORED, 2 * self.nr_spans, 0)
