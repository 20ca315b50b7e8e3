# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Names for values when reading, and the forms of a printed line."""

import json
import os
import pty
import struct
import subprocess

from event_files import (CONST_ARRAY, STR8, STRUCT, U8, U16, U32, VAR_ARRAY, Case, Perf, counted,
                         dat, event, field)

SIGNED = 2
SECOND = 10**9
STATE = "state;evring.enum=0x0:DOWN,0x1:UP,0xffff:GONE,0x5:two words"
FLAGS = "flags;unit=x;evring.flags=0x0/0x30:FILE,0x20/0x30:PIPE,0x3:BOTH,0x1:READ,0x2:WRITE,0x80:+"


def row(state, flags):
    return event("Row", field(STATE, U16, SIGNED) + field(FLAGS, U8) + field("error", U32, 4),
                 struct.pack("<hBi", state, flags, flags & 5))


class Labels(Case):
    def given(self, *events):
        self.save("in.dat", b"".join(dat("Acme_L4K0", each) for each in events))

    def text(self, *options):
        lines = self.evring("print", *options, "in.dat").decode().splitlines()
        return [line.partition("Acme:Row ")[2] for line in lines]

    def objects(self, path="in.dat"):
        return list(map(json.loads, self.evring("print", "--json", path).splitlines()))

    def setUp(self):
        super().setUp()
        self.given(row(1, 0x25), row(-1, 0x83), row(5, 0x10), row(7, 0x02))

    def test_text_has_names_and_json_keeps_numbers(self):
        self.assertEqual(self.text(), ["state=UP(1) flags=PIPE|READ|0x4(0x25) error=EIO(5)",
                                       "state=GONE(-1) flags=FILE|BOTH+(0x83) error=EPERM(1)",
                                       'state="two words"(5) flags=0x10 error=0',
                                       "state=7 flags=FILE|WRITE(0x2) error=0"])
        first, _, _, last = self.objects()
        self.assertEqual(first["fields"], {"state": 1, "flags": 0x25, "error": "EIO(5)"})
        self.assertEqual(first["labels"], {"state": "UP", "flags": "PIPE|READ|0x4"})
        self.assertEqual(first["annotations"], [{"field": "flags", "attributes": "unit=x"}])
        self.assertEqual((last["labels"], last["fields"]["error"]),
                         ({"flags": "FILE|WRITE"}, "ERRNO(0)"))

    def test_filters_take_names(self):
        for test, states in [("state == UP", [1]), ("state != GONE", [1, 5, 7]),
                             ("state < DOWN", [-1]), ('state == "two words"', [5]),
                             ("flags & WRITE", [-1, 7]), ("flags == FILE", [-1, 7]),
                             ("flags & PIPE", [1]), ("flags != PIPE", [-1, 5, 7]),
                             ("flags == BOTH+", [-1]),
                             ("flags == READ|WRITE", []), ("flags & ( READ | WRITE )", [1, -1, 7]),
                             ("error == EIO || state==GONE", [1, -1]), ("state == -EPERM", [-1])]:
            printed = self.evring("print", "--json", "--filter", test, "in.dat").splitlines()
            self.assertEqual([json.loads(line)["fields"]["state"] for line in printed], states,
                             test)
        for test, words in [("state == up", "no value 'up'; there are DOWN, UP, GONE,"),
                            ("error == UP", "has no names"), ("state == -UP", "a minus sign"),
                            ("state == 1:x", "MAJOR:MINOR"), ("state == EIO", "no value 'EIO'")]:
            result = subprocess.run(["evring", "print", "--filter", test, self.folder / "in.dat"],
                                    capture_output=True, text=True)
            self.assertNotEqual(result.returncode, 0)
            self.assertIn(words, result.stderr)

    def test_other_readers_get_the_names(self):
        self.evring("convert", "in.dat", "out.ctf")
        self.assertEqual(self.objects("out.ctf"), self.objects())
        other = subprocess.run(["babeltrace2", self.folder / "out.ctf"], capture_output=True,
                               text=True)
        self.assertEqual(other.returncode, 0, other.stderr)
        self.assertIn('state = ( "GONE" : container = -1 )', other.stdout)
        self.evring("convert", "in.dat", "out.pftrace")
        with open(self.folder / "out.pftrace", "rb") as file:
            self.assertIn(b"PIPE|READ|0x4", file.read())

    def test_odd_meanings_are_harmless(self):
        hostile = 'a;evring.enum=0x1:"}\\\x1b[2J,0x1:again,0x2:again,0x100:wide,junk'
        fields = (field(hostile, U8) + field("b;evring.mac", U8 | CONST_ARRAY, count=2) +
                  field("c;;evring.dev", U8) + field("d;evring.symbol", U8) +
                  field("e", STRUCT | VAR_ARRAY, 1) + field("f;evring.enum=0x1:F", U8) +
                  field("g;evring.sockaddr", U8 | CONST_ARRAY, count=16) +
                  field("h;evring.flags=0x1:H", STR8))
        self.given(event("Row", fields, b"\1\2\3\4\5\1\0\1" + b"\x0a" + bytes(15) + counted(b"x")))
        self.assertEqual(self.text(), ['a=?}??[2J(1) b=[2,3] c;evring.dev=4 d=0x5 e=[{f=F(1)}] '
                                       f'g=[10{",0" * 15}] h="x"'])
        self.assertEqual(self.objects()[0]["labels"], {"a": "?}??[2J"})
        self.evring("convert", "in.dat", "out.ctf")
        self.assertEqual(subprocess.run(["babeltrace2", self.folder / "out.ctf"],
                                        capture_output=True).returncode, 0)


class Forms(Case):
    def setUp(self):
        super().setUp()
        perf = Perf(epoch=1700000000 * SECOND)
        number = perf.eventheader("Test_L4K0")
        many = b"".join(field(f"field_{n}", STR8) for n in range(12))
        for time, data in [(5000, event("Go", opcode=1, ids=bytes(15) + b"\7")),
                           (SECOND, event("Wide", many, counted(b"a, b c") * 12)),
                           (SECOND + 2500, event("Go", opcode=2, ids=bytes(15) + b"\7"))]:
            perf.sample(number, time, data)
        self.save("in", perf.seekable())

    def lines(self, *options):
        return self.evring("print", *options, "in").decode().splitlines()

    def test_brief_lines_fit_and_lose_no_field(self):
        lines = self.lines("--brief")
        self.assertRegex(lines[0], r"^22:13:20\.000005 \[\d+\] \d+ Test:Go start #7$")
        self.assertLessEqual(max(map(len, lines)), 100)
        self.assertEqual("".join(lines).count('="a, b c"'), 12)
        self.assertEqual([line[0] for line in lines if line[0] != " "], ["2"] * 3)

    def test_brief_is_the_default_on_a_terminal_only(self):
        def on_terminal(*options):
            main, other = pty.openpty()
            subprocess.run(["evring", "print", *options, self.folder / "in"], stdout=other,
                           check=True, env={**os.environ, "NO_COLOR": "1"})
            os.close(other)
            with open(main, "rb", buffering=0) as terminal:
                return terminal.read(4096).decode().splitlines()

        self.assertEqual(on_terminal(), self.lines("--brief"))
        self.assertEqual(on_terminal("--long"), self.lines())
        self.assertEqual(len(self.lines()), 3)

    def test_times(self):
        def times(*options):
            return [line.split()[0] for line in self.lines(*options) if line[0] != " "]

        self.assertEqual(times("--time", "relative"), ["0.000000000", "0.999995000", "0.999997500"])
        self.assertEqual(times("--time=Delta", "--brief"), ["+0.000000", "+0.999995", "+0.000002"])
        self.assertEqual(json.loads(self.lines("--json")[0])["time_ns"], 1700000000 * SECOND + 5000)
        self.evring("print", "--json", "--time", "delta", "in", status=2)
