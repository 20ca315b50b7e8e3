# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Reading the CTF of other tracers."""

import ctypes.util
import json
import os
import random
import re
import resource
import signal
import struct
import subprocess
import unittest
from time import monotonic, sleep

from foreign_files import EPOCH, ForeignCase, limit_memory, nanoseconds, run_measured

HIDES_LOSS = ctypes.CDLL(ctypes.util.find_library("babeltrace2")).bt_version_get_minor() >= 1
needs_every_count = unittest.skipIf(HIDES_LOSS, "libbabeltrace2 2.1 does not pass such counts on")

PROLOGUE = """/* CTF 1.8 */
typealias integer { size = 8; align = 8; } := u8;
typealias integer { size = 16; align = 8; } := u16;
typealias integer { size = 32; align = 8; } := u32;
typealias integer { size = 64; align = 8; } := u64;
trace { major = 1; minor = 8; byte_order = %(order)s; %(uuid)s
    packet.header := struct { u32 magic; u8 stream_id; u8 stream_instance_id; }; };
env { hostname = "%(host)s"; };
clock { name = c; freq = 1000000000; offset_s = 1000000000; offset = %(offset)d; };
typealias integer { size = 27; align = 1; map = clock.c.value; } := t27;
typealias integer { size = 32; align = 8; map = clock.c.value; } := t32;
typealias integer { size = 64; align = 8; map = clock.c.value; } := t64;
stream { id = 0; event.header := %(header)s; %(context)s
    packet.context := struct { t64 timestamp_begin; t64 timestamp_end; u32 content_size;
        u32 packet_size; u32 events_discarded; u32 packet_seq_num; u8 cpu_id; }; };
"""
BARE = b"""/* CTF 1.8 */
typealias integer { size = 8; align = 8; } := u8;
typealias integer { size = 32; align = 8; } := u32;
trace { major = 1; minor = 8; byte_order = le; };
event { name = "e"; fields := struct { %s }; };
"""
PLAIN = "struct { u8 id; t64 timestamp; }"
COMPACT = """struct {
    enum : integer { size = 5; align = 1; } { compact = 0 ... 30, extended = 31 } id;
    variant <id> { struct { t27 timestamp; } compact;
                   struct { u32 id; t64 timestamp; } extended; } v; } align(8)"""
LARGE = """struct {
    enum : u16 { compact = 0 ... 65534, extended = 65535 } id;
    variant <id> { struct { t32 timestamp; } compact;
                   struct { u32 id; t64 timestamp; } extended; } v; } align(8)"""


def declare(fields="u8 n;", name="p:e", number=0, more=""):
    return f'event {{ name = "{name}"; id = {number}; {more} fields := struct {{ {fields} }}; }};\n'


def metadata(events=declare(), header=PLAIN, order="le", context="", host="box", offset=0, uuid=""):
    return (PROLOGUE % locals() + events).encode()


def record(time, payload=b"\1", number=0):
    return struct.pack("<BQ", number, time) + payload


def packet(body, begin, end, sequence=0, discarded=0, cpu=0, order="<"):
    bits = 8 * (39 + len(body))
    return struct.pack(order + "IBBQQIIIIB", 0xC1FC1FC1, 0, cpu, begin, end, bits, bits, discarded,
                       sequence, cpu) + body


def packets(count, cpu=0):
    """Packet n has one event, at 10 n + cpu."""
    return [packet(record(10 * n + cpu), 10 * n, 10 * n + 9, n, cpu=cpu) for n in range(count)]


class CtfCase(ForeignCase):
    def trace(self, text, *streams, name="t"):
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        self.save(f"{name}/metadata", text)
        for n, data in enumerate(streams):
            self.save(f"{name}/stream{n}", data)
        return name

    def fields(self, declarations, *payloads):
        body = b"".join(record(1, payload) for payload in payloads)
        name = self.trace(metadata(declare(declarations)), packet(body, 0, 1))
        return [e["fields"] for e in self.events(name)]

    def times(self, name, **options):
        return [nanoseconds(e) - EPOCH for e in self.events(name, **options)]


class Handwritten(CtfCase):
    def test_numbers_and_text(self):
        self.assertEqual(self.fields("""
            integer { size = 3; align = 1; } low; integer { size = 13; align = 1; signed = 1; } s;
            integer { size = 24; align = 8; base = 16; byte_order = be; } x; u64 big;
            floating_point { exp_dig = 8; mant_dig = 24; align = 8; } f;
            floating_point { exp_dig = 11; mant_dig = 53; align = 8; } d;
            string z; integer { size = 8; align = 8; encoding = UTF8; } fixed[4]; struct {} none;
            enum : u8 { a = 1 ... 5, b = 5 } e[3];
            enum : integer { size = 8; align = 8; signed = 1; } { minus = -1 } m;""", (
            struct.pack("<h3sQfd", -2 << 3 | 5, b"\x12\x34\x56", 2**64 - 1, 0.5, -1e300) +
            "é\0ab\0\0".encode() + b"\1\5\7\xff")),
            [{"low": 5, "s": -2, "x": "0x123456", "big": 2**64 - 1, "f": 0.5, "d": -1e300,
              "z": "é", "fixed": "ab", "m": {"value": -1, "label": "minus"},
              "e": [{"value": 1, "label": "a"}, {"value": 5, "label": "a|b"},
                    {"value": 7, "label": ""}]}])
        self.through_ctf("t", "ctf")

    def test_empty_strings_stay_empty(self):
        """babeltrace2 2.0 itself prints an earlier event's text for them."""
        texts = ["old"] * 50 + [""] * 50
        self.assertEqual(self.fields("string s;", *(text.encode() + b"\0" for text in texts)),
                         [{"s": text} for text in texts])

    def test_nesting(self):
        self.assertEqual(self.fields(
            "u8 n; u8 grid[n][2]; struct { string s; struct { u8 k; u16 v[k]; } in; } list[n];",
            b"\2" + b"\1\2\3\4" + b"a\0\1\7\0" + b"\0\0", b"\0"),
            [{"n": 2, "grid": [{"items": [1, 2]}, {"items": [3, 4]}],
              "list": [{"s": "a", "in": {"k": 1, "v": [7]}}, {"s": "", "in": {"k": 0, "v": []}}]},
             {"n": 0, "grid": [], "list": []}])

    def test_variants(self):
        choice = """enum : u8 { n, s, none, a } t;
                    variant <t> { u8 n; string s; struct {} none; u8 a[2]; } v;"""
        payloads = [b"\0\7", b"\1hi\0", b"\2", b"\3\1\2"]
        self.assertEqual([fields.get("v") for fields in self.fields(choice, *payloads)],
                         [{"n": 7}, {"s": "hi"}, None, {"a": [1, 2]}])
        fields, = self.fields("struct { %s } all[4];" % choice, b"".join(payloads))
        empty = {"n": [], "s": [], "a": []}
        self.assertEqual([each["v"] for each in fields["all"]],
                         [{**empty, "n": [7]}, {**empty, "s": ["hi"]}, empty,
                          {**empty, "a": [{"items": [1, 2]}]}])
        self.through_ctf("t", "ctf")

    def test_what_does_not_fit_is_said(self):
        wide = "".join(f"u8 m{n};" for n in range(128))
        for declarations, size, check in [
                ("u8 a[65536];", 65536, lambda f: len(f["a"]) == 65535),
                ("struct { %s } s;" % wide, 128, lambda f: len(f["s"]) == 127),
                ("struct { u8 n;" * 9 + "} s;" * 9, 9, lambda f: str(f).count("'n'") == 8)]:
            fields, = self.fields(declarations + "u8 last;", bytes(size) + b"\7")
            self.assertTrue(check(fields) and fields["last"] == 7)
            self.assertIn("left out", self.said)

    def test_both_headers_in_both_orders(self):
        times = [2**32 - 5, 2**32 + 5, 2**40]
        events = declare(name="p:small", number=3) + declare(name="p:large", number=70000)
        for order, sign in ("le", "<"), ("be", ">"):
            def compact(time):
                low = time % 2**27
                return struct.pack(sign + "I", low << 5 | 3 if sign == "<" else 3 << 27 | low)

            def large(time):
                return struct.pack(sign + "HI", 3, time % 2**32)

            for header, short, escape in [(COMPACT, compact, b"\x1f" if sign == "<" else b"\xf8"),
                                          (LARGE, large, b"\xff\xff")]:
                body = (short(times[0]) + b"\1" + short(times[1]) + b"\2" + escape +
                        struct.pack(sign + "IQB", 70000, times[2], 3))
                name = self.trace(metadata(events, header, order, offset=11),
                                  packet(body, times[0], times[2], order=sign))
                self.assertEqual(
                    [(nanoseconds(e) - EPOCH - 11, e["event"], e["fields"]["n"])
                     for e in self.events(name)],
                    list(zip(times, ["small", "small", "large"], [1, 2, 3])))

    def test_contexts_and_levels(self):
        context = "event.context := struct { u8 _vtid; u8 _vpid; string _procname; u8 _prio; };"
        events = "".join(declare(name="bare", number=n, more=f"loglevel = {n};") for n in range(15))
        events += declare(number=15, more="context := struct { u8 own; };")
        body = b"".join(record(1, b"\7\6sh\0\5" + b"\1" * (1 + n // 15), n) for n in range(16))
        events = self.events(self.trace(metadata(events, context=context),
                                        packet(body, 0, 1, cpu=3)))
        self.assertEqual([e["level"] for e in events], [1, 1, 1, 2, 3, 4, 4] + [5] * 8 + [None])
        self.assertEqual((events[0]["provider"], events[0]["event"]), ("ctf", "bare"))
        self.assertEqual([events[15][key] for key in "host cpu tid pid comm fields".split()],
                         ["box", 3, 7, 6, "sh", {"n": 1, "context": {"prio": 5, "own": 1}}])

    def losses(self, *stream):
        """Each loss as (since, time, count), and whether the trace is called complete."""
        name = self.trace(metadata(), b"".join(stream))
        info = json.loads(self.evring("info", "--json", name))
        losses = [(nanoseconds({"time": e["fields"]["since"]}) - EPOCH, nanoseconds(e) - EPOCH,
                   e["fields"]["count"]) for e in self.events(name) if e["provider"] == "evring"]
        self.assertEqual(info["lost"], sum(count or 0 for _, _, count in losses))
        return losses, info["complete"]

    def test_discarded_events_are_counted(self):
        self.assertEqual(self.losses(packet(record(1), 0, 9, cpu=2),
                                     packet(record(11), 10, 19, 1, 40, 2),
                                     packet(b"", 60, 69, 2, 42, 2)),
                         ([(9, 19, 40), (19, 69, 2)], not HIDES_LOSS))
        self.assertEqual([e["cpu"] for e in self.events("t")], [2] * 4)
        info = json.loads(self.evring("info", "--json", "t"))
        self.assertEqual(info["bytes"], sum(f.stat().st_size for f in self.folder.glob("t/*")))

    def test_missing_packets_have_a_place_but_no_count(self):
        self.assertEqual(self.losses(packet(record(1), 0, 9), packet(record(51), 50, 59, 4, 7)),
                         ([(9, 50, None), (9, 59, 7)], False))
        self.assertIn("t is incomplete: its tracer lost events and does not say how", self.said)
        self.assertIn(b" cpu=0 evring:lost count=unknown since=", self.evring("print", "t"))
        for form in "ctf", "perf", "nettrace", "heph":
            self.evring("convert", "--to", form, "t", form)
            self.assertEqual(self.totals(form), (2, 7), form)
        self.assertEqual(self.events("ctf"), self.events("t"))

    @needs_every_count
    def test_a_counter_that_starts_high_or_falls_gives_no_count(self):
        self.assertEqual(self.losses(packet(record(6), 5, 9, 0, 40)), ([(5, 9, None)], False))
        self.assertEqual(self.losses(packet(b"", 0, 9), packet(b"", 10, 19, 1, 40),
                                     packet(b"", 20, 29, 2, 35)),
                         ([(9, 19, 40), (19, 29, None)], False))

    def test_nothing_is_complete_with_a_library_that_hides_loss(self):
        subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-o", self.folder / "new.so", "-"],
                       input=b"unsigned int bt_version_get_minor(void) { return 1; }", check=True)
        env = {**os.environ, "LD_PRELOAD": str(self.folder / "new.so"),
               "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"}
        for sequence, state in (1, b"unknown: "), (4, b"incomplete: its tracer lost events"):
            self.trace(metadata(), packet(record(1), 0, 9) + packet(record(11), 10, 19, sequence))
            self.assertIn(state, self.evring("info", "t", env=env))

    @needs_every_count
    def test_counters_wrap(self):
        self.assertEqual(self.losses(packet(b"", 0, 9, 2**32 - 2),
                                     packet(b"", 10, 19, 2**32 - 1, 2**32 - 3),
                                     packet(b"", 20, 29, 0, 2)),
                         ([(9, 19, 2**32 - 3), (19, 29, 5)], True))

    def test_nested_traces_merge(self):
        self.trace(metadata(), *(b"".join(packets(2, cpu)) for cpu in (0, 2)),
                   name="s/a/ust/uid/0/64-bit")
        self.trace(metadata(host="other", offset=1), b"".join(packets(2)), name="s/b/kernel")
        self.assertEqual([(nanoseconds(e) - EPOCH, e["host"]) for e in self.events("s")],
                         [(n, "other" if n % 10 == 1 else "box") for n in (0, 1, 2, 10, 11, 12)])

    def test_what_a_search_passes_over_is_said(self):
        self.trace(metadata(), packets(1)[0], name="s/a")
        (self.folder / "s/a/index").mkdir()
        for name in "s/a/index/notes", "s/.hidden":
            self.save(name, b"")
        self.assertEqual((self.times("s"), self.said), ([0], ""))
        (self.folder / "s/link").symlink_to(f"../{self.trace(metadata(), packets(2)[1])}")
        self.assertEqual(self.times("s"), [0])
        self.assertIn("name its other traces and links too", self.said)
        (self.folder / "s/link").unlink()
        self.evring("convert", "t", "s/own.trace")
        self.assertEqual(self.totals("s"), (1, 0))
        self.assertIn("name its other traces and links too", self.said)

    def test_a_semicolon_is_part_of_an_events_name(self):
        printed, = self.events(self.trace(metadata(declare(name="p:read; retry")), packets(1)[0]))
        self.assertEqual((printed["event"], printed.get("attributes")), ("read; retry", None))

    def test_a_conversion_that_would_mix_hosts_is_refused(self):
        self.trace(metadata(), packets(1)[0], name="s/a")
        self.trace(metadata(host="other"), packets(1)[0], name="s/b")
        for form in "perfetto", "nettrace", "heph", "perf":
            self.evring("convert", "--to", form, "s", "-", status=1)
            self.assertIn("--host NAME", self.said)
            self.evring("convert", "--to", form, "--host", "other", "s", "-")

    def test_more_streams_than_the_soft_limit_on_files(self):
        name = self.trace(metadata(), *(packets(1, cpu)[0] for cpu in range(100)))
        limit = 64, resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        lowered = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limit)}
        self.assertEqual(self.times(name, **lowered), list(range(100)))
        info = json.loads(self.evring("info", "--json", name, **lowered))
        self.assertEqual(info["recorded"], 100)

    def test_time_that_goes_back_is_damage(self):
        name = self.trace(metadata(), packet(record(1) + record(50) + record(20), 0, 60))
        self.assertEqual(self.times(name, status=1), [1, 50])
        self.assertIn("t/stream0: the stream is damaged: time goes back at its event 3", self.said)

    def test_rotated_chunks_are_one_trace(self):
        text = metadata(uuid='uuid = "00112233-4455-6677-8899-aabbccddeeff";')
        self.trace(text, packet(record(1), 0, 9), name="s/1")
        self.trace(text, packet(record(11), 10, 19, 1, 40), name="s/2")
        self.assertEqual(self.lost(self.events("s")), [40])

    def test_damage_comes_after_the_sound_events(self):
        whole, size = b"".join(packets(20)), len(packets(1)[0])
        unknown_event = whole[:7 * size + 39] + b"\x09" + whole[7 * size + 40:]
        bad_context = whole[:5 * size + 22] + b"\xff" * 8 + whole[5 * size + 30:]
        (self.folder / "tmp").mkdir()
        for data, sound, message in [(whole[:-1], 19, f"t/stream0: offset {19 * size}:"),
                                     (whole[:3 * size + 9], 3, f"offset {3 * size}:"),
                                     (whole[:20], 0, "offset 0:"),
                                     (bad_context, 5, f"offset {5 * size}:"),
                                     (unknown_event, 7, "t/stream0: the stream is damaged")]:
            with self.subTest(message):
                name = self.trace(metadata(), data, b"".join(packets(20, 1)))
                self.assertEqual(
                    self.times(name, status=1, env={**os.environ, "TMPDIR": "tmp"}),
                    sorted([*range(0, 10 * sound, 10), *range(1, 200, 10)]))
                self.assertIn(message, self.said)
                self.assertEqual(len(self.said.splitlines()), 1)
                self.assertEqual(os.listdir(self.folder / "tmp"), [])

    def test_an_array_that_runs_past_the_end_of_its_stream(self):
        body = record(1, b"\1a") + record(2, b"\1a") + record(3, b"\x80a")
        name = self.trace(metadata(declare("u8 n; u8 a[n];")), packet(body, 0, 9),
                          packet(record(11, b"\0"), 10, 19, cpu=1))
        self.assertEqual(self.times(name, status=1), [1, 2, 11])
        self.assertIn("t/stream0: the stream is damaged: an event runs past the end", self.said)

    def test_metadata_that_crashes_libbabeltrace2(self):
        name = self.trace(metadata().replace(b"freq = 1000000000;", b""), packets(1)[0])
        self.assertEqual(self.times(name, status=1), [])
        self.assertIn("t/metadata is cut short or not valid", self.said)
        self.assertEqual(len(self.said.splitlines()), 1)

    def test_packets_that_hang_libbabeltrace2(self):
        text = metadata().replace(b"u32 content_size", b"u32 other")
        name = self.trace(text, packets(1)[0][:26] + bytes(23))
        self.assertEqual(self.times(name, status=1, timeout=120), [])
        self.assertIn("t/stream0: offset 0: the stream is cut short or damaged", self.said)

    def test_events_of_no_size_are_never_given(self):
        for fields in ["", "struct { } s[3];", "u8 a[stream.packet.context.cpu_id];",
                       "integer { size = 8; align = 8; encoding = UTF8; } text[0];"]:
            with self.subTest(fields):
                name = self.trace(metadata(declare(fields), header="struct { }"), packets(1)[0])
                self.assertEqual(self.events(name, status=1, timeout=120), [])
                self.assertIn("t/stream0: the stream is damaged: by its metadata, events take no",
                              self.said)

    def test_events_that_are_only_a_header_are_all_given(self):
        times = [1] * 40 + [2, 3, 3]
        name = self.trace(metadata(declare("")), packet(b"".join(record(n, b"") for n in times),
                                                        0, 9), packet(record(2, b""), 0, 9, cpu=1))
        self.assertEqual(self.times(name), sorted(times + [2]))

    def test_files_may_be_links(self):
        self.trace(metadata(), b"".join(packets(3)))
        (self.folder / "links").mkdir()
        for name in "metadata", "stream0":
            (self.folder / "links" / name).symlink_to(f"../t/{name}")
        self.assertEqual(self.times("links"), [0, 10, 20])

    def test_damaged_metadata(self):
        text = metadata()
        bits = 8 * (37 + len(text))
        framed = struct.pack("<I16x3I5B", 0x75D11D57, 0, bits, bits, 0, 0, 0, 1, 8) + text
        self.trace(framed, packets(1)[0], name="s/sound")
        for damaged in text[:-9], framed[:-9], framed[:20]:
            self.trace(damaged, packets(1)[0], name="s/damaged")
            for name, times in ("s", [0]), ("s/damaged", []):
                self.assertEqual(self.times(name, status=1, timeout=120), times)
                self.assertIn("damaged/metadata", self.said)


class StrayFiles(CtfCase):
    def test_they_are_passed_over_by_name(self):
        self.trace(metadata(), b"".join(packets(2)), b"".join(packets(2, 1)))
        for name, data in [("README", b"Taken on the lab's second machine.\n"), ("run2", b"ok\n"),
                           ("x", b"x"), ("plot.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256))),
                           ("metadata.orig", metadata())]:
            with self.subTest(name):
                self.save(f"t/{name}", data)
                self.assertEqual(self.times("t"), [0, 1, 10, 11])
                self.assertEqual(self.said, f"evring: warning: t: t/{name} is not a stream, and "
                                            "is passed over\n")
                (self.folder / "t" / name).unlink()

    def test_text_gives_no_events_where_packets_have_no_magic(self):
        self.trace(BARE % b"u8 n;", b"\1\2")
        self.save("t/README", b"Two events.\n")
        self.assertEqual([e["fields"]["n"] for e in self.events("t")], [1, 2])

    def test_a_damaged_stream_is_not_taken_for_one(self):
        whole = b"".join(packets(2, 1))
        for name, data in [("stream1", b"not a packet\n"), ("other_0", b"\xee" * 99),
                           ("other", bytes(99)), ("other", whole[:2]),
                           ("core_b", b"\xff\xff" + whole[2:]),
                           ("other", b"\0" + whole[1:20]), ("indexed", b"not a packet\n")]:
            with self.subTest(name=name, data=data):
                self.trace(metadata(), b"".join(packets(2)))
                (self.folder / "t/index").mkdir(exist_ok=True)
                self.save("t/index/indexed.idx", b"")
                self.save("t/README", b"Notes\n")
                self.save(f"t/{name}", data)
                self.assertEqual(self.times("t", status=1), [0, 10])
                self.assertIn(f"t/{name}: offset 0: the stream is cut short or damaged", self.said)
                (self.folder / "t" / name).unlink()

    def test_an_index_that_is_a_fifo_is_not_waited_for(self):
        self.trace(metadata(), b"".join(packets(2)))
        (self.folder / "t/index").mkdir()
        os.mkfifo(self.folder / "t/index/stream0.idx")
        self.assertEqual(self.times("t", timeout=120), [0, 10])


class Indexes(CtfCase):
    def indexed(self, size=72):
        """Two streams of four packets. Return the path of the second, and its packets."""
        self.trace(metadata(), *(b"".join(packets(4, cpu)) for cpu in range(2)))
        (self.folder / "t/index").mkdir(exist_ok=True)
        length = len(packets(1)[0])
        for cpu in range(2):
            self.save(f"t/index/stream{cpu}.idx", struct.pack(
                ">4I", 0xC1F1DCC1, 1, size == 72, size) + b"".join(
                struct.pack(">9Q", n * length, 8 * length, 8 * length, 10 * n, 10 * n + 9, 0, 0,
                            cpu, n)[:size] for n in range(4)))
        return self.folder / "t/stream1", packets(4, 1)

    def test_a_stream_that_is_shorter_than_its_index_is_damaged(self):
        for size, kept in (72, 3), (72, 0), (56, 2):
            stream, parts = self.indexed(size)
            stream.write_bytes(b"".join(parts[:kept]))
            self.assertEqual(self.times("t", status=1),
                             sorted([0, 10, 20, 30, *range(1, 10 * kept, 10)]))
            self.assertEqual(self.said, (
                f"evring: t/stream1: offset {kept * len(parts[0])}: the stream is cut short; "
                f"by t/index/stream1.idx it has {4 * len(parts[0])} bytes\n"))

    def test_a_missing_stream_is_damage(self):
        self.indexed()[0].unlink()
        self.assertEqual(self.times("t", status=1), [0, 10, 20, 30])
        self.assertIn("t/stream1: the stream is missing", self.said)
        self.assertFalse(json.loads(self.evring("info", "--json", "t", status=1))["complete"])

    def test_an_index_may_lag_or_be_of_no_use(self):
        self.indexed()
        whole = (self.folder / "t/index/stream1.idx").read_bytes()
        self.save("t/index/idle.idx", whole[:16])
        for data in whole, whole[:-72], whole[:-5], whole[:16], b"", b"\xff" * 99:
            self.save("t/index/stream1.idx", data)
            self.assertEqual((self.times("t"), self.said), ([0, 1, 10, 11, 20, 21, 30, 31], ""))


class Containment(CtfCase):
    MOST_MIB = 200

    def test_a_length_past_the_end_is_an_error_in_little_memory(self):
        for length in 2**16, 2**24, 2**31, 2**32 - 1:
            with self.subTest(length):
                name = self.trace(BARE % b"u32 n; u8 a[n];", struct.pack("<I28x", length))
                status, memory, self.said = run_measured(self.folder, "info", name)
                self.assertEqual(status, 1, self.said)
                self.assertRegex(self.said, r"\Aevring: t/stream0: the stream is damaged: .*\n\Z")
                self.assertLess(memory, self.MOST_MIB)

    def with_lengths(self, *lengths):
        """A stream for each, of 3000 events and then one with that length."""
        return self.trace(metadata(declare("u32 n; u8 a[n];")), *(
            packet(b"".join(record(10 * n + cpu, struct.pack("<I", 0)) for n in range(3000)) +
                   record(30000 + cpu, struct.pack("<I", length) + bytes(min(length, 9))),
                   0, 40000, cpu=cpu)
            for cpu, length in enumerate(lengths)))

    def test_other_streams_outlast_those_that_crash_libbabeltrace2(self):
        times = self.times(self.with_lengths(2**32 - 1, 0, 2**24), status=1,
                           preexec_fn=limit_memory)
        self.assertIn("t/stream0: the stream is damaged: libbabeltrace2 crashed", self.said)
        self.assertEqual([time for time in times if time % 10 == 1], list(range(1, 30002, 10)))
        # libbabeltrace2 decodes 15 at a time.
        for cpu in 0, 2:
            given = [time for time in times if time % 10 == cpu]
            self.assertIn(len(given), range(3000 - 14, 3001))
            self.assertEqual(given, list(range(cpu, 10 * len(given), 10)))

    def test_reading_ends_after_many_crashes(self):
        self.times(self.with_lengths(*[2**32 - 1] * 10), status=1, preexec_fn=limit_memory)
        self.assertIn("t is damaged: libbabeltrace2 crashed", self.said)

    def test_an_event_that_hangs_libbabeltrace2(self):
        header = """struct { u8 id; t64 timestamp; enum : u8 { few, many } t;
                    variant <t> { u8 few; struct { } many[2000000000][2000000000]; } v; }"""
        name = self.trace(metadata(header=header), packet(record(1, b"\1\1\1"), 0, 9),
                          packet(record(2, b"\0\1\1"), 0, 9, cpu=1))
        self.assertEqual(self.times(name, status=1, timeout=120), [2])
        self.assertIn("t: stream 0: the stream is damaged: libbabeltrace2 crashed", self.said)

    def test_long_arrays_that_are_there_are_read(self):
        payload = struct.pack("<I", 60000) + bytes(60000)
        name = self.trace(metadata(declare("u32 n; u8 a[n];")), *(
            packet(record(1, payload) * 16, 0, 9, cpu=cpu) for cpu in range(2)))
        self.assertEqual(self.totals(name), (32, 0))

    def test_large_metadata_is_read(self):
        fields = "".join(f"u8 f{n};" for n in range(20))
        text = metadata("".join(declare(fields, f"p:e{n}", n) for n in range(8000)))
        self.assertEqual(self.totals(self.trace(text, packet(record(1, bytes(20)), 0, 9))), (1, 0))

    def check_mutants(self, count, mutate):
        """Whatever is changed, evring reads the trace or gives one line of error."""
        seed = int(os.environ.get("EVRING_SEED", 1))
        choices = random.Random(seed)
        text = metadata(declare("""u32 n; u8 a[n]; u16 k; struct { string s; u32 v[k]; } list[2];
                                   enum : u8 { x, y } t; variant <t> { u8 x; u64 y[4]; } w;"""))
        payload = struct.pack("<I3sH", 3, b"abc", 1) + b"s\0\7\0\0\0" * 2 + b"\0\7"
        stream = b"".join(packet(record(10 * n, payload) * 2, 10 * n, 10 * n + 9, n)
                          for n in range(3))
        self.assertEqual(self.totals(self.trace(text, stream)), (6, 0))
        refused = 0
        for number in range(count):
            name = self.trace(*mutate(choices, bytearray(text), bytearray(stream)))
            status, memory, self.said = run_measured(self.folder, "print", name)
            errors = [line for line in self.said.splitlines() if "warning: " not in line]
            case = f"mutant {number} of seed {seed}: {self.said}"
            self.assertIn(status, (0, 1), case)
            self.assertEqual(len(errors), status, case)
            self.assertLess(memory, self.MOST_MIB, case)
            refused += status
        self.assertGreater(refused, 0)

    def test_any_length_in_a_stream(self):
        def mutate(choices, text, stream):
            # A packet's two sizes, and the lengths in its first event.
            at = choices.randrange(3) * len(stream) // 3 + choices.choice([22, 26, 48, 55])
            struct.pack_into("<I", stream, at, 2**choices.randrange(1, 33) - choices.choice([1, 2]))
            return text, stream
        self.check_mutants(30, mutate)

    def test_any_bytes_in_a_stream(self):
        def mutate(choices, text, stream):
            for _ in range(choices.randrange(1, 4)):
                stream[choices.randrange(len(stream))] = choices.randrange(256)
            return text, stream
        self.check_mutants(30, mutate)

    def test_any_number_in_the_metadata(self):
        def mutate(choices, text, stream):
            number = choices.choice(list(re.finditer(rb"(?<=\[)\d+|(?<== )\d+", bytes(text))))
            text[number.start():number.end()] = b"%d" % (2**choices.randrange(64) - 1)
            return text, stream
        self.check_mutants(30, mutate)

    def test_a_signal_leaves_no_temporary_files(self):
        name = self.trace(metadata(), b"".join(packets(5000))[:-1])
        temporary = self.folder / "tmp"
        temporary.mkdir()
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGKILL:
            with subprocess.Popen(["evring", "print", name], cwd=self.folder,
                                  stdout=subprocess.PIPE, start_new_session=True,
                                  env={**os.environ, "TMPDIR": "tmp"}) as process:
                # The pipe is too small for the rest, so evring is still reading.
                process.stdout.read(1)
                self.assertNotEqual(os.listdir(temporary), [])
                os.killpg(process.pid, number)
            deadline = monotonic() + 30
            while os.listdir(temporary) and monotonic() < deadline:
                sleep(0.01)
            self.assertEqual(os.listdir(temporary), [], number)


PROVIDER = """
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER app
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "./app.h"
#if !defined(APP_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define APP_H
#include <lttng/tracepoint.h>
TRACEPOINT_ENUM(app, side, TP_ENUM_VALUES(ctf_enum_value("even", 0) ctf_enum_value("odd", 1)))
TRACEPOINT_EVENT(app, step, TP_ARGS(int, n, const short *, list), TP_FIELDS(
    ctf_integer(int, n, -n) ctf_integer_hex(unsigned long, x, n * 0xabcdefUL)
    ctf_float(double, f, n / 4.0) ctf_string(s, "text" + n % 4)
    ctf_array(short, pair, list, 2) ctf_sequence(short, some, list, unsigned int, n % 4)
    ctf_enum(app, side, int, side, n % 2)))
TRACEPOINT_LOGLEVEL(app, step, TRACE_WARNING)
#endif
#include <lttng/tracepoint-event.h>
"""
PROGRAM = """
#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "app.h"
int main(void)
{
    for (int n = 0; n < 5000; n++)
        tracepoint(app, step, n, ((short[]){ 1, -2, 3 }));
}
"""


def braces(parts):
    return "{ " + ", ".join(parts) + " }"


def spell(value):
    """As babeltrace2 does."""
    if isinstance(value, list):
        return "[ " + "".join(f"[{n}] = {v}, " for n, v in enumerate(value))[:-2] + (
            " ]" if value else "]")
    if isinstance(value, dict):
        return '( "%(label)s" : container = %(value)d )' % value
    if isinstance(value, str):
        return "0x" + value[2:].upper() if value.startswith("0x") else f'"{value}"'
    return f"{value:g}"


class Lttng(ForeignCase):
    def run_tool(self, *command):
        run = subprocess.run(command, cwd=self.folder, capture_output=True, text=True,
                             **self.private)
        self.assertEqual(run.returncode, 0, run.stderr)
        return run

    def record(self, session="", channel="", steps=("./app",)):
        self.private = {}
        self.save("app.h", PROVIDER.encode())
        self.run_tool("cc", "-I.", "-o", "app", self.save("app.c", PROGRAM.encode()),
                      "-llttng-ust", "-ldl")
        self.private = {"env": {"PATH": os.environ["PATH"], "LTTNG_HOME": str(self.folder),
                                "HOME": str(self.folder), "LTTNG_UST_REGISTER_TIMEOUT": "60000"}}
        # Root's daemon would be the system's, whatever LTTNG_HOME says.
        if not os.geteuid():
            self.private.update(user=65534, group=65534, extra_groups=[])
            os.chown(self.folder, 65534, 65534)
        daemon = subprocess.Popen(["lttng-sessiond", "--no-kernel", "--quiet"], cwd=self.folder,
                                  **self.private)
        self.addCleanup(daemon.wait)
        self.addCleanup(daemon.terminate)
        lttng = ["lttng", "--no-sessiond", "--group", "evring-none"]
        deadline = monotonic() + 120
        while subprocess.run([*lttng, "list"], capture_output=True, **self.private).returncode:
            self.assertIsNone(daemon.poll())
            self.assertLess(monotonic(), deadline)
            sleep(0.2)
        for line in [f"create s --output=out {session}",
                     f"enable-channel -u --subbuf-size=64k --num-subbuf=2 {channel} c",
                     "enable-event -u -c c app:step", "add-context -u -t vtid -t vpid -t procname",
                     "start"]:
            self.run_tool(*lttng, *line.split())
        for step in *steps, "destroy":
            self.run_tool(*([] if step == "./app" else lttng), *step.split())

    def test_rotated_chunks_and_files_agree_with_their_indexes(self):
        self.record(channel="--tracefile-size=64k --tracefile-count=2",
                    steps=["./app"] * 4 + ["rotate", "rotate", "./app"])
        self.assertGreater(self.totals("out")[0], 0)
        stream = max(self.folder.glob("out/**/c_*[0-9]"), key=lambda path: path.stat().st_size)
        stream.write_bytes(b"")
        self.evring("info", "out", status=1)
        self.assertIn(f"{stream.name}: offset 0: the stream is cut short", self.said)

    def test_a_snapshot_is_sound(self):
        self.record("--snapshot", steps=["./app", "snapshot record"])
        self.assertGreater(self.totals("out")[0], 0)

    def test_same_events_as_babeltrace2(self):
        self.record()
        theirs = self.run_tool("babeltrace2", "--clock-seconds", "--no-delta", "out")
        events = [e for e in self.events("out") if e["provider"] == "app"]
        self.assertGreater(len(events), 500)
        self.assertEqual({e["level"] for e in events}, {3})
        ours = ["[%d.%09d] " % divmod(nanoseconds(e), 10**9) +
                "%(host)s %(provider)s:%(event)s: { cpu_id = %(cpu)d }, "
                '{ vtid = %(tid)d, vpid = %(pid)d, procname = "%(comm)s" }, ' % e +
                braces(f"{key} = {spell(value)}" for key, value in e["fields"].items())
                for e in events]
        for pair in zip(ours, theirs.stdout.splitlines(), strict=True):
            self.assertEqual(*pair)
        lost = sum(map(int, re.findall(r"discarded (\d+) event", theirs.stderr)))
        self.assertEqual(self.totals("out"), (len(events), lost))
        self.evring("convert", "out", "own.trace")
        self.assertEqual(self.totals("own.trace"), self.totals("out"))
        (next(self.folder.glob("out/**/metadata")).parent / "README").write_text("Notes\n")
        self.assertEqual([e for e in self.events("out") if e["provider"] == "app"], events)
