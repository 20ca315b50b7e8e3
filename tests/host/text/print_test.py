# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""evring print, and what all commands share."""

import datetime
import ipaddress
import os
import pty
import random
import re
import struct
import uuid

from event_files import (BINARY, CONST_ARRAY, STR8, STR16, STRUCT, U8, U16, U32, U64,
                         U128, VAR_ARRAY, Z8, Z16, Z32, Case, Perf, counted, dat, event, field)

SECOND = 10**9
EPOCH = 1700000000 * SECOND  # 2023-11-14T22:13:20Z
CONTROLS = "[\0-\x09\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]"


def timed(times, **options):
    perf = Perf(**options)
    number = perf.eventheader("Test_L4K0")
    for n, time in enumerate(times):
        perf.sample(number, time, event("Step", field("n", U8), bytes([n])))
    return perf.seekable()


class Lines(Case):
    def text(self, *events, tracepoint="Acme_L4K0"):
        self.save("in.dat", b"".join(dat(tracepoint, each) for each in events))
        return self.evring("print", "in.dat").decode()

    def test_text(self):
        fields = (field("q", U32) + field("dev", STR8) + field("err", U32, 4) +
                  field("at", STRUCT | VAR_ARRAY, 2) + field("x", U8, 2) + field("x", U16, 3) +
                  field("odd name", BINARY, 2) + field("q", U8 | CONST_ARRAY, 7, count=2))
        payload = (struct.pack("<I", 3) + counted(b'e"0') + struct.pack("<i", -5) +
                   struct.pack("<HbHbH", 2, -1, 0xab, 1, 0) + counted(b"") + b"\0\1")
        self.assertEqual(
            self.text(event("Rx", fields, payload + b"\xff", opcode=1, ids=bytes(range(16)))),
            '- level=info Acme:Rx q=3 dev="e\\"0" err=-EIO(-5) at=[{x=-1,x#2=0xAB},{x=1,x#2=0x0}] '
            '"odd name"=null q#2=[false,true] | opcode=start '
            'activity=00010203-0405-0607-0809-0a0b0c0d0e0f trailer="ff"\n')

    def test_json(self):
        self.text(event("Rx;a=b", field("n;unit=B", U8, tag=0x1f), b"\5", 2, 2, bytes(32), ">",
                        (3, 258, 0xabc)), tracepoint="Acme_L2K1fGnet")
        zero = str(uuid.UUID(int=0))
        self.assertEqual(self.events("in.dat"), [{
            "time": None, "time_ns": None, "cpu": None, "provider": "Acme", "event": "Rx",
            "level": 2,
            "fields": {"n": 5}, "keyword": "0x1F", "opcode": 2, "id": 258, "version": 3,
            "tag": "0xABC", "options": "Gnet", "attributes": "a=b", "activity": zero,
            "related_activity": zero,
            "annotations": [{"field": "n", "tag": "0x1F00", "attributes": "unit=B"}]}])

    def test_controls_are_escaped_wherever_they_are(self):
        nasty = "".join(map(chr, [*range(1, 32), *range(0x7f, 0xa0), 0x202e, 0x2066, 0x2028]))
        fields = field(nasty, STR8) + field("wide", STR16) + field("latin", STR8, 10)
        payload = counted(nasty.encode()) + counted(nasty.encode("utf-16le"), 2) + counted(b"\x9b")
        text = self.text(event(nasty, fields, payload), tracepoint=nasty + "_L4K0")
        self.assertEqual(text.count("\n"), 1)
        self.assertNotRegex(text + self.evring("print", "--json", "in.dat").decode(), CONTROLS)
        [got] = self.events("in.dat")
        self.assertEqual((got["provider"], got["event"], got["fields"]),
                         (nasty, nasty, {nasty: nasty, "wide": nasty, "latin": "\x9b"}))
        self.evring("print", nasty, status=1)
        self.assertNotRegex(self.said, CONTROLS)

    def test_bad_text_becomes_valid(self):
        fields = field(b"\xe9", Z8) + field("é", STR16) + field("é#2", Z32)
        self.text(event("E", fields, b"\xc0\x80\xed\xa0\x80\xc3\0" + counted(b"\0\xd8a\0", 2) +
                        struct.pack("<II", 0x110000, 0)))
        self.assertEqual(self.events("in.dat")[0]["fields"],
                         {"é": "\xc0\x80\xed\xa0\x80\xc3", "é#2": "\ufffda", "é#2#2": "\ufffd"})

    def test_huge_events(self):
        fields = field("s", Z8) + b"".join(field("", U8) for _ in range(20000))
        self.text(event("E", fields, b"\1" * 1000000 + bytes(20001)))
        got = self.events("in.dat")[0]["fields"]
        self.assertEqual((got["s"], len(got)), ("\1" * 1000000, 20001))

    def test_colour_only_on_a_terminal(self):
        self.assertNotIn("\033", self.text(event("E")))
        for variables, coloured in [({}, True), ({"NO_COLOR": "1"}, False)]:
            master, terminal = pty.openpty()
            self.evring("print", "in.dat", stdout=terminal,
                        env={"PATH": os.environ["PATH"], "TERM": "xterm", **variables})
            self.assertEqual(b"\033[" in os.read(master, 4096), coloured)
            os.close(master)
            os.close(terminal)

    def test_a_full_disk_is_an_error(self):
        self.text(event("E"))
        with open("/dev/full", "w") as full:
            self.evring("print", "in.dat", stdout=full, status=1)
        self.assertRegex(self.said, "^evring: .*No space left on device\n$")


class RandomValues(Case):
    """Random classes and values, against what Python makes of the same bytes."""

    def scalar(self, order):
        """An encoding, a format, and a maker of (bytes, value in JSON)."""
        rng, endian = self.rng, "le" if order == "<" else "be"
        width = rng.randrange(4)

        def number(signed, show=int):
            data = rng.getrandbits(rng.randint(1, 8 << width)).to_bytes(1 << width, "little")
            return (data[::1 if order == "<" else -1],
                    show(int.from_bytes(data, "little", signed=signed)))

        def text(unit, terminated):
            value = "".join(rng.choices("a \"\\\n\x1bé\u202e€😀", k=rng.randrange(6)))
            data = value.encode("utf-8" if unit == 1 else f"utf-{8 * unit}{endian}")
            return data + bytes(unit) if terminated else counted(data, unit, order), value

        def blob(size, show):
            data = rng.randbytes(size)
            return data, show(data)

        def nullable():
            data, value = rng.choice([(b"", None), number(True)])
            return counted(data, 1, order), value

        def real():
            value = rng.uniform(-1, 1) * 10.0 ** rng.randint(-320, 300)
            return struct.pack(order + "d", value), value

        def date(data):
            seconds = datetime.timedelta(seconds=struct.unpack(order + "i", data)[0])
            return (datetime.datetime(1970, 1, 1) + seconds).isoformat()

        return rng.choice([
            (U8 + width, 1, lambda: number(False)),
            (U8 + width, 2, lambda: number(True)),
            (U8 + width, 3, lambda: number(False, "0x{:X}".format)),
            (U8 + width, 99, lambda: number(False)),
            (U64, 8, real),
            (U32, 6, lambda: blob(4, date)),
            (U16, 16, lambda: blob(2, lambda data: int.from_bytes(data, "big"))),
            (U32, 17, lambda: blob(4, lambda data: str(ipaddress.ip_address(data)))),
            (U128, 15, lambda: blob(16, lambda data: str(uuid.UUID(bytes=data)))),
            (U128, 0, lambda: blob(16, lambda data: data.hex(" "))),
            (BINARY, 2, nullable),
            (Z8, 0, lambda: text(1, True)), (Z16, 0, lambda: text(2, True)),
            (Z32, 11, lambda: text(4, True)), (STR8, 0, lambda: text(1, False)),
            (STR16, 14, lambda: text(2, False)),
        ])

    def members(self, count, depth, order):
        parts = [self.member(f"f{n}", depth, order) for n in range(count)]

        def make():
            made = [maker() for _, maker in parts]
            return (b"".join(data for data, _ in made),
                    {f"f{n}": value for n, (_, value) in enumerate(made)})

        return b"".join(definition for definition, _ in parts), make

    def member(self, name, depth, order):
        rng, inner = self.rng, b""
        if depth < 8 and rng.random() < 0.2:
            encoding, form = STRUCT, rng.randint(1, 3)
            inner, one = self.members(form, depth + 1, order)
        else:
            encoding, form, one = self.scalar(order)
        array = rng.choice([0, 0, 0, CONST_ARRAY, VAR_ARRAY])
        count = rng.randint(1, 3) if array == CONST_ARRAY else 0

        def many():
            made = [one() for _ in range(count or rng.randrange(3))]
            prefix = b"" if count else struct.pack(order + "H", len(made))
            return prefix + b"".join(data for data, _ in made), [value for _, value in made]

        return field(name, encoding | array, form, 0, count, order) + inner, many if array else one

    def test_values_and_bytes_survive_each_format(self):
        for seed in range(5):
            self.rng, data, expected = random.Random(seed), b"", []
            for n in range(100):
                order = self.rng.choice("<>")
                fields, make = self.members(self.rng.randrange(8), 0, order)
                for payload, values in (make() for _ in range(3)):
                    data += dat("Test_L4K0", event(f"E{n}", fields, payload, order=order))
                    expected.append(values)
            name = self.save("in.dat", data)
            for output in "a.trace", "a.data", "a.dat":
                with self.subTest(seed=seed, output=output):
                    self.evring("convert", "--force", name, output)
                    self.assertEqual([e["fields"] for e in self.events(output)], expected)
                name = output
            self.assertEqual((self.folder / name).read_bytes(), data)


class Selection(Case):
    def test_rules(self):
        self.save("in.dat", b"".join(
            dat(f"{provider}_L{level}K{keyword}", event(name, level=level))
            for provider, level, keyword, name in [
                ("Nic", 4, 1, "a"), ("Nic", 2, 2, "b"), ("Nic", 5, 0, "c"), ("Disk", 4, 1, "d")]))
        for options, names in {
            "-e Nic": "abc", "-e d": "d", "-e Nic:[ab]": "ab", "-e a,Disk": "ad",
            "-e Nic_L2K2": "b", "--level err": "b", "--level 4 --keyword 0x1": "ad",
            "-e Nic --level=INFO -e Disk": "abd", "-e Nic --keyword 2": "bc",
            "-e Disk,Nic --level 4": "abd",
        }.items():
            with self.subTest(options):
                got = self.events("in.dat", *options.split())
                self.assertEqual(("".join(e["event"] for e in got), self.said), (names, ""))
        self.assertEqual(self.events("in.dat", "-e", "Dsik"), [])
        self.assertIn("'Dsik' matched no event; did you mean 'Disk'?", self.said)

    def numbers(self, *arguments, **options):
        return [e["fields"]["n"] for e in self.events(*arguments, **options)]

    def test_ranges(self):
        self.save("in.data", timed([n * SECOND + 5 for n in range(10, 15)], epoch=EPOCH))
        self.evring("convert", "in.data", "in.trace")
        shown = self.events("in.data")[2]["time"]
        self.assertEqual(shown, "2023-11-14T22:13:32.000000005Z")
        for options, expected in [
            (["--begin", shown, "--end", shown], [2]),
            (["--begin", "2023-11-14 22:13:32.000000006"], [3, 4]),
            (["--end", "2023-11-14T23:13:32+01:00"], [0, 1]),
            (["--begin", "22:13:33"], [3, 4]),
            (["--begin", "22:13", "--end", "22:14"], [0, 1, 2, 3, 4]),
            (["--begin", "+1", "--end", "2500ms"], [1, 2]),
            (["--begin", "3.5"], [4]),
            (["--begin", " +3.5\r\n", "--pid", "6\r\n7\t8\r"], [4]),
            (["--begin", "1700000013"], [3, 4]),
            (["--begin", "1h"], []),
        ]:
            for name in "in.data", "in.trace":
                with self.subTest(options=options, name=name):
                    self.assertEqual(self.numbers(name, *options), expected)
        self.evring("print", "in.data", "--begin", "2s", "--end", "1s", status=2)

    def test_a_range_outside_the_trace_gets_one_warning(self):
        self.evring("convert", self.save("in.data", timed([SECOND, 3 * SECOND], epoch=EPOCH)),
                    "in.trace")
        for command in "print", "report":
            for name in "in.data", "in.trace":
                for options, words in [("--begin +2.1", "begins after the last event"),
                                       ("--end 2001-01-01", "before the first event")]:
                    self.evring(command, name, *options.split())
                    self.assertEqual((self.said.count(words), self.said.count("\n")), (1, 1))
                self.evring(command, name, "--begin", "+2")
                self.assertEqual(self.said, "")

    def test_damage_at_the_start_does_not_end_a_range(self):
        self.save("in.data", timed([SECOND, 3 * SECOND], epoch=EPOCH))
        self.save("cut.dat", dat("A_L4K0", event("E"))[:-1])
        self.assertEqual(self.numbers("cut.dat", "in.data", "--begin", "+1", status=1), [1])
        self.assertRegex(self.said, r"^evring: cut.dat: offset 0: .*\n$")
        self.evring("convert", "--begin", "+1", "cut.dat", "out.dat", status=1)

    def test_what_narrows_to_nothing_is_named(self):
        self.save("in.dat", dat("A_L4K0", event("E")))
        self.evring("print", "in.dat", "--level", "error")
        self.assertIn("matched no event at this --level", self.said)
        self.evring("print", "in.dat", "--cpu", "0", status=1)
        self.assertIn("have no CPU numbers", self.said)

    def test_ranges_without_a_wall_clock(self):
        self.save("in.data", timed([n * SECOND for n in range(10, 15)]))
        self.assertRegex(self.evring("print", "in.data").decode(), r"^10\.000000000 cpu=0 ")
        self.assertEqual(self.numbers("in.data", "--begin", "12.000000000", "--end", "+3"), [2, 3])
        self.evring("print", "in.data", "--begin", "12:00", status=1)
        self.evring("print", self.save("in.dat", dat("A_L4K0", event("E"))), "--end=1", status=1)
        self.assertIn("leave out --begin and --end", self.said)

    def test_inputs_merge_on_the_wall_clock(self):
        self.save("a.data", timed([10, 30, 50], epoch=EPOCH, host="a"))
        self.evring("convert", self.save("b.data", timed([5, 25], epoch=EPOCH + 15, host="b")),
                    "b.trace")
        self.assertEqual("".join(e["host"] for e in self.events("a.data", "b.trace")), "ababa")
        self.events("a.data", self.save("c.data", timed([1])))
        self.assertIn("c.data has no wall clock", self.said)


class Usage(Case):
    def test_mistakes(self):
        for line, message in {
            "pritn": "unknown command 'pritn'; did you mean 'print'?",
            "print --jsno": "unknown option '--jsno'; did you mean '--json'?",
            "print --e x": "'--e' is ambiguous",
            "print --json=1": "--json takes no value",
            "print -xe a": "unknown option '-x'",
            "print --begin": "--begin needs a value",
            "print --begin 2023-02-30": "is not a time",
            "print --begin 1h30": "is not a time",
            "print --level loud": "'loud' is not a level",
            "print --level 256": "use 1 to 255",
            "print --keyword -1": "is not a whole number",
            "print --level 2 -e a": "write -e RULE first",
            "print -e ,a": "a rule is empty",
            "print - -": "give - only once",
            "convert a": "an input and an output",
        }.items():
            with self.subTest(line):
                self.assertEqual(self.evring(*line.split(), status=2), b"")
                self.assertIn(message, self.said)
                self.assertEqual(self.said.count("\n"), 1)

    def test_every_command_has_help(self):
        commands = re.findall(r"^  (\w+)", self.evring("--help").decode(), re.MULTILINE)
        self.assertIn("print", commands)
        for command in commands:
            self.assertRegex(self.evring("help", command).decode(), f"(?i)^usage: evring {command}")
        self.assertRegex(self.evring("--version").decode(), r"^evring \d+\.\d+\.\d+\n$")

    def test_what_is_not_a_trace(self):
        for name, message in [("none", "No such file"), (".", "is not a trace"),
                              (self.save("empty", b""), "is empty"),
                              (self.save("trace.dat", b"some other text"), "is not a trace")]:
            self.evring("print", name, status=1)
            self.assertIn(message, self.said)
