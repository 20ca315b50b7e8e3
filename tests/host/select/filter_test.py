# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The filter language, through print."""

import operator
import os
import random
import re
import struct

from event_files import (CONST_ARRAY, STR8, STRUCT, U8, U16, U32, U64, U128,
                         VAR_ARRAY, Z8, Z16, Case, Perf, counted, dat, event, field)

SIGNED, FLOAT, PORT = 2, 8, 16
NUMBERS = {"u8": (U8, "B"), "s8": (U8, "b"), "u16": (U16, "H"), "s16": (U16, "h"),
           "u32": (U32, "I"), "s32": (U32, "i"), "u64": (U64, "Q"), "s64": (U64, "q")}
TEXTS = ["counted", "ended"]
EDGES = sorted({sign * 2**bits + step for bits in (0, 7, 8, 15, 16, 31, 32, 63, 64)
                for sign in (1, -1) for step in (-1, 0, 1)})
COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le,
               ">": operator.gt, ">=": operator.ge, "&": operator.and_}
GLOB_PARTS = {"a": "a", "b": "b", "*": ".*", "?": ".", "\\*": r"\*", "\\\\": r"\\"}


def limits(name):
    bits = int(name[1:])
    return (-2**(bits - 1), 2**(bits - 1) - 1) if name[0] == "s" else (0, 2**bits - 1)


def encode(row, order="<"):
    fields = payload = b""
    for name, value in row.items():
        if name in TEXTS:
            fields += field(name, STR8 if name == "counted" else Z8)
            payload += (counted(value.encode(), order=order) if name == "counted" else
                        value.encode() + b"\0")
        else:
            encoding, code = NUMBERS.get(name, (U32, "I"))
            fields += field(name, encoding, SIGNED if code.islower() else 0)
            payload += struct.pack(order + code, value)
    return event("Row", fields, payload, order=order)


class Dice(random.Random):
    """Makes rows, and filters as (text, function of a row, how tightly the text binds)."""

    def value(self, name):
        if name in TEXTS:
            return "".join(self.choices("aab*\\", k=self.randrange(5)))
        low, high = limits(name)
        return self.choice([n for n in EDGES if low <= n <= high])

    def row(self, number):
        names = self.sample([*NUMBERS, *TEXTS], 8)
        return {"n": number, **{name: self.value(name) for name in names}}

    def test(self):
        name = self.choice([*NUMBERS, *TEXTS * 2])
        if name in TEXTS:
            parts, word = self.choices(list(GLOB_PARTS), k=self.randrange(5)), self.choice("=!")
            pattern = re.compile("".join(GLOB_PARTS[part] for part in parts))
            return (f'{name} {word}= "{"".join(parts)}"',
                    lambda row: name in row and bool(pattern.fullmatch(row[name])) == (word == "="))
        word = self.choice(list(COMPARISONS))
        # Asking whether an unsigned field is negative is refused as a mistake.
        least = -2**63 if name[0] == "s" else int(word == "<")
        value = self.choice([n for n in EDGES if least <= n < 2**64])
        return (f"{name}{self.choice(['', ' '])}{word} {self.choice([str, hex])(value)}",
                lambda row: name in row and bool(COMPARISONS[word](row[name], value)))

    def part(self, depth, binding):
        text, passes, own = self.filter(depth)
        return f"({text})" if own < binding or self.random() < 0.1 else text, passes

    def filter(self, depth):
        kind = self.choice(["test", "!", "&&", "||"]) if depth else "test"
        if kind == "test":
            return (*self.test(), 2)
        if kind == "!":
            text, passes = self.part(depth - 1, 2)
            return "!" + text, lambda row: not passes(row), 2
        binding, join = (1, all) if kind == "&&" else (0, any)
        parts = [self.part(depth - 1, binding) for _ in range(self.randint(2, 3))]
        return (f" {kind} ".join(text for text, _ in parts),
                lambda row: join(passes(row) for _, passes in parts), binding)


class Filters(Case):
    def store(self, *events):
        self.save("in.dat", b"".join(dat("Test_L4K0", each) for each in events))

    def chosen(self, *options):
        return [e["fields"]["n"] for e in self.events(*options, "in.dat")]

    def refused(self, text, words, status=2):
        with self.subTest(text[:40]):
            self.evring("print", "--filter", text, "in.dat", status=status)
            self.assertIn(words, self.said)
            self.assertEqual(self.said.count("\n"), 1, self.said)

    def test_random_filters_agree_with_a_naive_evaluator(self):
        seed = int(os.environ.get("EVRING_SEED", "1"))
        dice = Dice(seed)
        rows = [dice.row(n) for n in range(60)]
        # Each provider has the same rows and its own filter, so one run tries many.
        for _ in range(4):
            filters = [dice.filter(n % 4) for n in range(100)]
            events = [encode(row, dice.choice("<>")) for row in rows]
            self.save("in.dat", b"".join(dat(f"P{n}_L4K0", each) for n in range(len(filters))
                                         for each in events))
            options = [word for n, (text, _, _) in enumerate(filters)
                       for word in ("-e", f"P{n}", "--filter", text)]
            seen = self.events(*options, "in.dat")
            for n, (text, passes, _) in enumerate(filters):
                self.assertEqual([e["fields"]["n"] for e in seen if e["provider"] == f"P{n}"],
                                 [row["n"] for row in rows if passes(row)],
                                 f"{text} with EVRING_SEED={seed}")

    def test_other_spellings_mean_the_same(self):
        self.store(*(encode({"n": n, "ended": f"eth{n}", "a b": n, "p->x.y": n, "notes": n,
                             "p->v[0]": n, "*p": n})
                     for n in range(3)))
        for text in ["n==1", "\tn =\r\n+1 ", "n == 0X1", "n == true", "NOT n > 1 AND n or n > 9",
                     "!!(((n & 1)))", "ended ~ '*1'", '"a b" == 1', "p->x.y == 1", "notes == 1",
                     "p->v[0]==1", "*p == 1"]:
            with self.subTest(text):
                self.assertEqual(self.chosen("--filter", text), [1])

    def test_filters_of_a_rule_narrow_and_rules_add_up(self):
        self.store(*(encode({"n": n}) for n in range(6)))
        self.assertEqual(self.chosen("-e", "Test", "--filter", "n == 1 || n > 2", "--filter",
                                     "!(n == 3 || n == 5)", "-e", "Row", "--filter", "n < 2"),
                         [0, 1, 4])
        self.assertEqual(len(self.chosen("-e", "Test", "--filter", "n == 1", "-e", "Row")), 6)

    def test_fields_behind_arrays_structs_and_wide_strings(self):
        fields = (field("pair", U16 | CONST_ARRAY, count=2) + field("id", U128) +
                  field("port", U16, PORT) + field("s", STRUCT, 1) + field("n", U8) +
                  field("some", U8 | VAR_ARRAY) + field("wide", Z16) + field("n;unit=ms", U8))
        self.store(*(event("E", fields, bytes(20) + struct.pack(">HB", 80 + n, 1) +
                           counted(bytes(n)) + b"x\0" * n + b"\0\0" + bytes([n]), ids=bytes(32))
                     for n in range(3)))
        self.assertEqual(self.chosen("--filter", "n == 1 || port == 82"), [1, 2])

    def test_a_format_that_does_not_fit_leaves_the_byte_order_alone(self):
        self.store(*(event("E", field("n", U32, form), struct.pack("<I", 1))
                     for form in (PORT, 99)))
        self.assertEqual(self.chosen("--filter", "n == 1"), [1, 1])

    def test_the_context(self):
        perf = Perf()
        source = perf.eventheader("Test_L4K0")
        for n in range(6):
            perf.sample(source, n + 1, encode({"n": n, "tid": 9}), cpu=n % 3, tid=100 + n)
        self.save("in.dat", perf.seekable())
        self.assertEqual(self.chosen("--pid", "101 103-104"), [1, 3, 4])
        self.assertEqual(self.chosen("--cpu", "0,2", "-e", "Row", "--filter", "n"), [2, 3, 5])
        self.assertEqual(self.chosen("--filter", "tid == 9 && $tid == 102 && cpu == 2"), [2])

    def test_wide_strings_of_either_byte_order(self):
        self.store(*(event("Row", field("n", U8) + field("w", Z16),
                           bytes([n]) + f"{text}\0".encode(code), order=order)
                     for n, (text, code, order) in enumerate([
                         ("é1", "utf-16-le", "<"), ("é2", "utf-16-be", ">"),
                         ("e", "utf-16-le", "<")])))
        self.assertEqual(self.chosen("--filter", 'w == "é?"'), [0, 1])
        self.refused("w == 1", "is text", status=1)

    def test_bad_syntax_is_pointed_at(self):
        self.store(encode({"n": 1}))
        for text, words in [
                ("", "at its end"), ("n == 1 &&", "at its end"), ("(n", "expected &&, || or )"),
                ("n)", "column 2"), ("1 < n", "column 1"), ("n | 1", "column 3"),
                ("n == @", "double quotes"), ("n == 4K", "whole number"),
                ("n == 1.5", "whole number"), ("n == 010", "octal"), ("n == 0x", "whole number"),
                (f"n == {2**64}", "64 bits"), (f"n == {-2**63 - 1}", "64 bits"),
                ('n == "a', "not closed"), ('n == "a\\"', "not closed"), ('n < "a"', "only with"),
                ("$n", "$tid"), ("n n\n\033[2J", "column 3"), ("n == \u201ca\u201d", "quotes")]:
            self.refused(text, words)
            self.assertNotIn("\033", self.said)

    def test_limits(self):
        self.store(encode({"n": 1, "n" * 63: 1, "ended": "x" * 127}))
        for make, most, words in [(lambda n: "(" * n + "n" + ")" * n, 32, "32 deep"),
                                  (lambda n: "&&".join("n" * n), 256, "256 tests"),
                                  (lambda n: "n" * n, 63, "63 bytes"),
                                  (lambda n: f'ended == "{"x" * n}"', 127, "127 bytes")]:
            self.assertEqual(self.chosen("--filter", make(most)), [1])
            self.refused(make(most + 1), words)
        self.refused("!" * 100000, "16384 bytes")

    def test_unknown_fields_and_wrong_types_are_pointed_at(self):
        self.store(encode({"n": 1, "ended": "x"}), event("E", field("f", U32, FLOAT), bytes(4)))
        for text, words in [("!n && m", "column 7 ('m'): no selected event has a field 'm'"),
                            ("ended == 1", "is text"), ('n == "1"', "is a number"),
                            ("n < 0", "unsigned"), ("f > 1", "cannot be filtered"),
                            ('comm == "sh"', "--context")]:
            self.refused(text, words, status=1)
