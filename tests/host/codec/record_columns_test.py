# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Packets that zstd stores by column."""

import random
import struct
import subprocess

import ctf_maker as m
from ctf_maker import HEADER, Trace, TraceCase, define
from schemes_test import packets

PREFIX = struct.Struct("<5I")
MAGIC, ID_BITS, EXTENDED = 0x184d2a5e, 5, 31
COUNT = 3000


def zstd(*options, data):
    return subprocess.run(["zstd", "-c", *options], input=data, check=True,
                          capture_output=True).stdout


def varint(stream):
    value = shift = 0
    while True:
        byte = next(stream)
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            return value


def records_of(body):
    """The steps of docs/trace-format.md."""
    magic, size, count, forms_size, choices_size = PREFIX.unpack_from(body)
    assert (magic, size) == (MAGIC, 12)
    data = zstd("-d", data=body)
    texts, choices = iter(data[:forms_size]), iter(data[forms_size:forms_size + choices_size])
    forms, chosen = [], []
    for _ in range(count):
        choice = varint(choices)
        if not choice:
            forms.append(bytes(next(texts) for _ in range(varint(texts))))
        chosen.append((choice or len(forms)) - 1)
    planes = data[forms_size + choices_size:]
    steps = {index: int.from_bytes(planes[place::count], "little")
             for place, index in enumerate(sorted(range(count), key=chosen.__getitem__))}
    time, out = 0, b""
    for index, number in enumerate(chosen):
        form, time = forms[number], (time + steps[index]) % 2**27
        word = int.from_bytes(form[:4], "little")
        if word % 2**ID_BITS != EXTENDED:
            word |= time << ID_BITS
        out += struct.pack("<I", word) + form[4:]
    return out


class Columns(TraceCase):
    def setUp(self):
        """Repeated and unique records, long and short, with pauses that need a full time."""
        super().setUp()
        dice, trace, time, events = random.Random(1), Trace(), 0, []
        kinds = [trace.declare(f"E{n}", define("n", m.V32) + define("text", m.Z8))
                 for n in range(40)]
        for n in range(COUNT):
            time += dice.choice([0, 1, 700, 2**20, 2**27 - 1, 2**27, 2**33] + [300] * 20)
            events.append((dice.choice(kinds[:2] * 100 + kinds), time,
                           struct.pack("<I", dice.choice([0, 1, n])) +
                           b"x" * dice.choice([0, 0, 0, 130]) + b"\0"))
        trace.stream().packet(events, last=True)
        self.plain, self.packed = self.folder / "plain.ctf", self.folder / "packed.ctf"
        self.evring("convert", trace.save(self.folder / "made"), self.plain)
        self.evring("convert", "--compress", "zstd", self.plain, self.packed)
        self.offset, _, self.body, _ = max(packets(self.packed), key=lambda found: len(found[2]))

    def test_the_manual_gives_the_records_back(self):
        plain = max((body for _, _, body, _ in packets(self.plain)), key=len)
        self.assertEqual(records_of(self.body), plain)
        self.assertLess(len(self.body), len(zstd(data=plain)))
        found = self.printed(self.packed)
        self.assertEqual((len(found), found), (COUNT, self.printed(self.plain)))
        self.evring("check", self.packed)

    def test_a_wrong_prefix_is_damage(self):
        file = self.packed / "channel0_cpu0"
        sound = file.read_bytes()
        for place in range(PREFIX.size):
            for bits in 1, 128:
                with self.subTest(place=place, bits=bits):
                    data = bytearray(sound)
                    data[self.offset + HEADER.size + place] ^= bits
                    file.write_bytes(data)
                    self.assertIn("damaged", self.evring("check", self.packed, status=1).stdout)
