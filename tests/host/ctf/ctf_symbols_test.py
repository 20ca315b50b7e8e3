# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Naming the frames of stacks from a trace's own symbols."""

import ctypes
import struct

from ctf_maker import Trace, TraceCase
from relay_rig import Relay

TEXT = b"""@0 0 \n1000 100 schedule
1000 100 its_alias
@0 0 old
9000 40 old_work
a000 40 idle"\x1b
@14 0 old
@1e 0 new
8ff0 40 new_work
@28 0 *
"""
NAMES = [["schedule+0x1f", "old_work+0x8 [old]", "idle??+0x0 [old]", None],
         ["schedule+0x1f", None, None, None],
         ["schedule+0x1f", "new_work+0x18 [new]", None, None],
         ["schedule+0x1f", None, None, None]]


def frame(text):
    zstd = ctypes.CDLL("libzstd.so.1")
    packed = ctypes.create_string_buffer(len(text) + 100)
    size = zstd.ZSTD_compress(packed, ctypes.c_size_t(len(packed)), text,
                              ctypes.c_size_t(len(text)), 3)
    return packed.raw[:size]


class Symbols(TraceCase):
    def save(self, name, symbols, epoch=10**18):
        trace = Trace(["stack"], epoch=epoch)
        trace.declare("A")
        stack = struct.pack("<H4Q", 4, 0x101f, 0x9008, 0xa000, 0x1100)
        trace.stream().packet([(0, time, stack) for time in (19, 20, 30, 40)], last=True)
        path = trace.save(self.folder / name)
        (path / "evring/symbols").write_bytes(symbols)
        return path

    def names(self, path):
        return [event.get("stack_symbols") for event in self.printed(path)]

    def test_a_name_holds_only_in_its_time(self):
        path = self.save("t", frame(TEXT) + frame(b"end\n"))
        self.assertEqual(self.names(path), NAMES)
        self.assertEqual(self.printed(path)[0]["stack"], ["0x101F", "0x9008", "0xA000", "0x1100"])
        self.assertIn(" stack=[schedule+0x1f,new_work+0x18 [new],0xA000,0x1100]\n",
                      self.evring("print", path).stdout)
        self.evring("check", path)

    def test_names_survive_a_series_and_conversion(self):
        for number in (1, 2):
            self.save(f"s/000{number}", frame(TEXT + b"end\n"), epoch=10**18 + 1000 * number)
        series = self.folder / "s"
        (series / "evring").mkdir()
        (series / "evring/series").touch()
        self.assertEqual(self.names(series), NAMES * 2)
        for _ in range(2):
            self.evring("convert", "--force", series, self.folder / "c.ctf")
        self.assertEqual(self.names(self.folder / "c.ctf"), NAMES * 2)

    def test_other_formats_keep_the_names_or_say_so(self):
        path = self.save("t", frame(TEXT + b"end\n"))
        for form in "perf", "nettrace", "perfetto":
            said = self.evring("convert", "--to", form, path, self.folder / form).stderr
            self.assertEqual("function names" in said, form == "nettrace", said)
        self.assertEqual(self.names(self.folder / "perf"), NAMES)
        self.assertEqual((self.folder / "perfetto").read_bytes().count(b"new_work+0x18 [new]"), 1)

    def test_encryption_hides_them_in_a_folder_and_on_the_way_to_a_relay(self):
        path, sealed = self.save("t", frame(TEXT + b"end\n")), self.folder / "sealed.ctf"
        key = ("--key-file", self.folder / "key")
        key[1].write_text("k" * 32)
        relay = Relay(self, self.folder / "relay", *key)
        self.evring("convert", "--encrypt", *key, path, sealed)
        self.evring("convert", *key, sealed, relay.tcp)
        for copy in sealed, *relay.traces():
            self.assertEqual(self.printed(*key, copy), self.printed(path))
            self.assertIn("it is encrypted", self.evring("print", copy, status=1).stderr)
            self.assertNotIn(frame(b"")[:4], (copy / "evring/symbols").read_bytes())

    def test_damaged_symbols_give_addresses_and_an_error(self):
        for number, symbols in enumerate([
                b"", b"junk", frame(TEXT), frame(TEXT + b"end\n")[:-3], frame(b"1 1 a\nend\n"),
                frame(TEXT + b"1 x a\nend\n"), frame(TEXT + b"ffffffffffffffff 2 a\nend\n"),
                frame(TEXT + b"1 1 " + b"a" * 512 + b"\nend\n")]):
            with self.subTest(number):
                path = self.save(str(number), symbols)
                result = self.evring("print", path, status=1)
                self.assertEqual(result.stdout.count("stack=[0x101F,0x9008,"), 4)
                self.assertIn("evring/symbols: offset 0", result.stderr)
                self.assertIn("evring/symbols", self.evring("check", path, status=1).stdout)
        self.evring("check", "--repair", path)
        self.assertEqual((path / "evring/cut-symbols-0").read_bytes(), symbols)
        self.evring("check", path)
        self.assertTrue(self.info(path)["complete"])
