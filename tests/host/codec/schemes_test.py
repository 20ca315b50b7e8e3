# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Compressed, encrypted and checksummed traces."""

import base64
import bz2
import gzip
import hashlib
import itertools
import lzma
import os
import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import ctf_maker as m
from ctf_maker import HEADER, Trace, TraceCase, define, run

SECRET = bytes(range(100, 132))
PACKETS, EVENTS = 6, 40
UNPACK = {
    "bzip2": (1, bz2.decompress), "gzip": (2, gzip.decompress), "xz": (3, lzma.decompress),
    "zstd": (4, lambda data: subprocess.run(["zstd", "-dc"], input=data, check=True,
                                            capture_output=True).stdout),
}
DIGEST = {
    "md5": (1, lambda data: hashlib.md5(data).digest()),
    "sha1": (2, lambda data: hashlib.sha1(data).digest()),
    "crc32": (3, lambda data: struct.pack("<I", zlib.crc32(data))),
}


def packets(path):
    """Each one's offset, header, body and padding."""
    data, offset = (path / "channel0_cpu0").read_bytes(), 0
    while offset < len(data):
        content, size = (bits // 8 for bits in struct.unpack_from("<2Q", data, offset + 144))
        packet = data[offset:offset + size]
        yield offset, packet[:HEADER.size], packet[HEADER.size:content], packet[content:]
        offset += size


class Schemes(TraceCase):
    def setUp(self):
        super().setUp()
        self.key = self.folder / "key"
        self.key.write_text(SECRET.hex() + "\n")
        self.keyed = ("--key-file", self.key)
        self.encrypt = ("--encrypt", *self.keyed)
        trace = Trace()
        event = trace.declare("A", define("n", m.V32) + define("text", m.Z8))
        stream = trace.stream()
        # A conversion ends a packet at each loss.
        for first in range(0, PACKETS * EVENTS, EVENTS):
            stream.packet([(event, 1000 * (n + 1), struct.pack("<I", n) + b"a secret\0")
                           for n in range(first, first + EVENTS)],
                          last=first == (PACKETS - 1) * EVENTS, full=1)
        self.plain = trace.save(self.folder / "plain")
        self.count = itertools.count()

    def sealed(self, *options, source=None):
        path = self.folder / f"{next(self.count)}.ctf"
        self.evring("convert", *options, source or self.plain, path)
        return path

    def numbers(self, *arguments, status=0):
        return [event["fields"]["n"] for event in self.printed(*self.keyed, *arguments,
                                                               status=status)
                if event["event"] == "A"]

    def test_every_combination_round_trips(self):
        expected = self.printed(self.plain)
        for compress, encrypt, checksum in itertools.product(
                ["none", *UNPACK], [(), self.encrypt], ["none", *DIGEST]):
            with self.subTest(compress=compress, encrypt=encrypt, checksum=checksum):
                path = self.sealed("--compress", compress, "--checksum", checksum, *encrypt)
                self.assertEqual(self.printed(*self.keyed, path), expected)
                self.evring("check", *self.keyed, path)
                data = (path / "channel0_cpu0").read_bytes()
                self.assertFalse(encrypt and b"a secret" in data)

    def test_the_stored_bytes_are_the_libraries_own(self):
        bodies = [body for _, _, body, _ in packets(self.sealed())]
        for (compress, (number, unpack)), (checksum, (kind, digest)) in zip(
                UNPACK.items(), itertools.cycle(DIGEST.items())):
            found = list(packets(self.sealed("--compress", compress, "--checksum", checksum)))
            self.assertEqual([unpack(body) for _, _, body, _ in found], bodies)
            for _, header, body, padding in found:
                self.assertEqual(header[44:47], bytes([number, 0, kind]))
                self.assertEqual(padding, digest(header + body))

    def test_no_nonce_comes_twice(self):
        nonces = [header[116:128] for _ in range(3)
                  for _, header, _, _ in packets(self.sealed(*self.encrypt))]
        self.assertEqual(len(set(nonces)), len(nonces))
        self.assertGreater(len(nonces), 3 * PACKETS)

    def test_babeltrace_refuses_what_it_would_misread(self):
        expected = self.babeltrace(self.sealed())
        self.assertEqual(self.babeltrace(self.sealed("--checksum", "sha1")), expected)
        for options in ("--compress", "zstd"), self.encrypt:
            path = self.sealed(*options)
            other = run("babeltrace2", path)
            self.assertNotEqual(other.returncode, 0)
            self.assertEqual(other.stdout, "")
            self.assertIn("use_evring_convert_to_ctf", other.stderr)
            plain = self.sealed(*self.keyed, "--decrypt", source=path)
            self.assertEqual(self.babeltrace(plain), expected)

    def test_a_flipped_bit_costs_only_its_packet(self):
        for options in [("--checksum", "crc32"), self.encrypt,
                        *[("--compress", name) for name in UNPACK]]:
            path = self.sealed(*options)
            file = path / "channel0_cpu0"
            sound = file.read_bytes()
            offset, _, body, _ = list(packets(path))[3]
            # The magic, the counts, the times, the sizes, the number and the body
            for place in 0, 33, 40, 50, 129, 145, 153, 155, 160, HEADER.size + len(body) // 2:
                with self.subTest(options=options, place=place):
                    data = bytearray(sound)
                    data[offset + place] ^= 4
                    file.write_bytes(data)
                    self.assertEqual(self.numbers(path, status=1),
                                     [*range(EVENTS), *range(2 * EVENTS, PACKETS * EVENTS)])
                    self.assertIn(f"{file}: offset {offset}: packet 3 is damaged",
                                  self.evring("check", *self.keyed, path, status=1).stdout)

    def test_a_repair_keeps_the_sound_packets_and_counts_the_others(self):
        path = self.sealed("--compress", "zstd", *self.encrypt)
        file = path / "channel0_cpu0"
        data = bytearray(file.read_bytes())
        starts = [offset for offset, _, _, _ in packets(path)]
        for index in 0, 1, 7:
            data[starts[index] + HEADER.size + 3] ^= 1
        file.write_bytes(data)
        left = [*range(EVENTS, 3 * EVENTS), *range(4 * EVENTS, PACKETS * EVENTS)]
        self.assertEqual(self.numbers(path, status=1), left)
        found = self.evring("check", *self.keyed, path, status=1).stdout
        self.assertEqual(found.count("damaged"), 3)
        self.evring("check", "--repair", *self.keyed, path)
        self.evring("check", *self.keyed, path)
        self.assertEqual((path / "evring/cut-channel0_cpu0-0").read_bytes(), data)
        self.assertEqual(self.numbers(path), left)
        events, lost = self.babeltrace(self.sealed(*self.keyed, "--decrypt", source=path))
        self.assertEqual((len(events), lost), (len(left), 2 * EVENTS + PACKETS))

    def test_a_packet_that_was_taken_out_or_torn_is_noticed(self):
        path = self.sealed(*self.encrypt)
        file = path / "channel0_cpu0"
        data = file.read_bytes()
        starts = [offset for offset, _, _, _ in packets(path)]
        file.write_bytes(data[:starts[3]] + data[starts[4]:])
        self.assertEqual(self.numbers(path, status=1),
                         [*range(EVENTS), *range(2 * EVENTS, PACKETS * EVENTS)])
        file.write_bytes(data[:starts[5] + 300])
        self.assertEqual(self.numbers(path, status=1), list(range(2 * EVENTS)))
        self.evring("check", "--repair", *self.keyed, path)
        self.assertEqual(self.numbers(path), list(range(2 * EVENTS)))

    def test_a_time_range_opens_only_its_packets(self):
        path = self.sealed("--compress", "xz", *self.encrypt)
        file = path / "channel0_cpu0"
        data = bytearray(file.read_bytes())
        for offset, _, _, _ in list(packets(path))[2:6]:
            data[offset + HEADER.size] ^= 1
        file.write_bytes(data)
        self.assertEqual(self.numbers("--begin", "+170us", "--end", "+172us", path),
                         [170, 171, 172])

    def test_a_conversion_stays_encrypted_unless_told_to_decrypt(self):
        path, expected = self.sealed(*self.encrypt), self.printed(self.plain)
        series = self.folder / "series"
        shutil.copytree(path, series / "0001")
        (series / "evring").mkdir()
        (series / "evring/series").touch()
        for source, others in (path, ()), (series, ()), (path, (self.plain,)):
            copy = self.sealed(*self.keyed, *others, source=source)
            self.assertIn("it is encrypted", self.evring("print", copy, status=1).stderr)
            self.assertFalse([file for file in copy.glob("channel*")
                              if b"a secret" in file.read_bytes()])
            self.assertEqual(len(self.numbers(copy)), (1 + len(others)) * PACKETS * EVENTS)
        self.assertEqual(self.printed(self.sealed(*self.keyed, "--decrypt", source=path)), expected)
        for form in "perf", "dat", "heph", "nettrace", "perfetto", "trace-cmd":
            out = self.folder / form
            for place in out, "-":
                refusal = self.evring("convert", *self.keyed, "-t", form, path, place, status=2)
                self.assertEqual((refusal.stdout, out.exists()), ("", False))
                self.assertIn("--decrypt", refusal.stderr)
            self.evring("convert", *self.keyed, "--decrypt", "-t", form, path, out)
            self.assertIn(b"a secret", out.read_bytes().replace(b"\0", b""))
        self.evring("convert", *self.encrypt, "--decrypt", path, self.folder / "x.ctf", status=2)

    def test_only_the_key_can_change_what_an_encrypted_trace_says_of_itself(self):
        def forge(name, old, new):
            path = self.sealed(*self.encrypt)
            data = (path / name).read_bytes()
            self.assertIn(old, data)
            (path / name).write_bytes(m.with_right_crc(data.replace(old, new)))
            return path

        for name, old, new in [("evring/trace.json", b'"box"', b'"fox"'),
                               ("evring/classes", b"text", b"next")]:
            result = self.evring("print", *self.keyed, forge(name, old, new), status=1)
            self.assertEqual(result.stdout, "")
            self.assertIn(f"{name}: offset 0: the file was changed by someone", result.stderr)
        path = forge("metadata", b"_text", b"_next")
        self.assertIn("metadata: ", self.evring("check", *self.keyed, path, status=1).stdout)
        # Version 1 has no seals to check.
        path = forge("evring/trace.json", b'"version": 2', b'"version": 1')
        self.assertEqual(self.evring("print", *self.keyed, path, status=1).stdout, "")

    def test_a_missing_or_wrong_key_is_named(self):
        path = self.sealed(*self.encrypt)
        other = self.folder / "other"
        other.write_bytes(os.urandom(32))
        for command in "print", "info", "check", "report":
            self.assertRegex(self.evring(command, path, status=1).stderr,
                             r"\Aevring: .*it is encrypted; give its key with --key-file FILE\n\Z")
            self.assertRegex(self.evring(command, "--key-file", other, path, status=1).stderr,
                             r"\Aevring: .*encrypted with another key; .*\n\Z")
        second = self.sealed(*self.keyed, "--encrypt", "--key-file", other, source=path)
        self.evring("info", *self.keyed, second, status=1)
        self.assertEqual(len(self.numbers("--key-file", other, path, second)), 2 * PACKETS * EVENTS)

    def test_a_key_is_the_same_however_it_was_saved(self):
        text, words = SECRET.hex(), base64.b64encode(SECRET).decode()
        for first, *others in [
                [SECRET, text, text.upper(), f"\ufeff{text}\r\n", f" {text[:60]}\n{text[60:]}\n\n",
                 f"{text}\r\n".encode("utf-16")],
                [words, f"\ufeff{words}\r\n", f"\ufeff{words}\n".encode("utf-16-be")]]:
            self.key.write_bytes(first if isinstance(first, bytes) else first.encode())
            path = self.sealed(*self.encrypt)
            for form in others:
                self.key.write_bytes(form if isinstance(form, bytes) else form.encode())
                self.evring("info", *self.keyed, path)

    def test_bad_options_get_one_line_and_leave_nothing(self):
        (self.folder / "short").write_text("hunter2\n")
        out = self.folder / "out.ctf"
        for options, status, words in [
                (["--compress", "lz4"], 2, "choose zstd, gzip, bzip2 or xz"),
                (["--checksum", "sha256"], 2, "choose crc32, md5 or sha1"),
                (["--encrypt"], 2, "give --key-file"),
                (["--encrypt", "--key-file", self.folder / "short"], 1, "openssl rand"),
                (["--encrypt", "--key-file", self.folder / "none"], 1, "No such file"),
                (["--encrypt", "--key-file", "/dev/zero"], 1, "no key file"),
                (["--compress", "xz", "--to", "heph"], 2, "no compression")]:
            error = self.evring("convert", *options, self.plain, out, status=status).stderr
            self.assertRegex(error, rf"\Aevring: [^\n]*{words}[^\n]*\n\Z")
            self.assertFalse(out.exists())
        self.sealed("--compress=GZ", "--checksum", "SHA-1")

    def test_a_stored_trace_with_every_stage_still_opens(self):
        data = Path(os.environ["EVRING_SOURCE"]) / "tests/data"
        path = shutil.copytree(data / "version-1-sealed.ctf", self.folder / "stored")
        self.assertEqual(self.printed(*self.keyed, path), self.printed(data / "version-1.ctf"))
        self.evring("check", *self.keyed, path)
