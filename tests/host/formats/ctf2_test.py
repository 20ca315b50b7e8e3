# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Reading and writing CTF 2, with babeltrace2 2.1 as the judge."""

import json
import os
import random
import re
import shutil
import struct
import subprocess
from pathlib import Path

from event_files import CONST_ARRAY, STRUCT, U8, U16, U32, U128, VAR_ARRAY, Z8, BINARY, STR8, Perf
from event_files import counted, event, field
from foreign_files import EPOCH, ID, ForeignCase, nanoseconds, recording, run_measured

SOURCE = Path(os.environ["EVRING_SOURCE"])


def number(length, kind="unsigned-integer", order="little", alignment=8, **more):
    return {"type": f"fixed-length-{kind}", "length": length, "byte-order": f"{order}-endian",
            "alignment": alignment, **more}


def structure(*members, **named):
    return {"type": "structure", "member-classes": [
        {"name": name, "field-class": value} for name, value in (*members, *named.items())]}


def at(*path, origin=None):
    return {"path": list(path), **({"origin": origin} if origin else {})}


def dynamic(kind, location, **more):
    return {"type": f"dynamic-length-{kind}", "length-field-location": location, **more}


def optional(selector, value, ranges=None):
    return {"type": "optional", "selector-field-location": at(selector), "field-class": value,
            **({"selector-field-ranges": ranges} if ranges else {})}


BYTE, TEXT = number(8), {"type": "null-terminated-string"}


def fragments(payload, aliases=()):
    def role(length, name):
        return number(length, roles=[name])

    return [
        {"type": "preamble", "version": 2},
        *({"type": "field-class-alias", "name": name, "field-class": value}
          for name, value in aliases),
        {"type": "trace-class", "environment": {"hostname": 'a "box"\\'},
         "packet-header-field-class": structure(first=role(32, "packet-magic-number"))},
        {"type": "clock-class", "id": "a clock", "frequency": 1000, "origin": "unix-epoch",
         "offset-from-origin": {"seconds": EPOCH // 10**9}},
        {"type": "data-stream-class", "default-clock-class-id": "a clock",
         "packet-context-field-class": structure(
             bits=role(32, "packet-total-length"), begin=role(32, "default-clock-timestamp"),
             end=role(32, "packet-end-default-clock-timestamp"),
             gone=role(32, "discarded-event-record-counter-snapshot"), cpu_id=BYTE),
         "event-record-header-field-class": structure(
             kind=role(8, "event-record-class-id"), when=role(32, "default-clock-timestamp")),
         "event-record-common-context-field-class": structure(vtid=BYTE)},
        {"type": "event-record-class", "name": "p:e", "payload-field-class": payload,
         "attributes": {"lttng.org,2009": {"log-level": "warning"}}}]


def text_of(parts):
    return "".join(f"\x1e{json.dumps(part)}\n" for part in parts).encode()


def packet(payloads, time=1, gone=0):
    body = b"".join(struct.pack("<BIB", 0, time, 9) + payload for payload in payloads)
    return struct.pack("<IIIIIB", 0xC1FC1FC1, 8 * (21 + len(body)), time, time, gone, 3) + body


class Ctf2Case(ForeignCase):
    @classmethod
    def setUpClass(cls):
        cls.judge = Path(subprocess.check_output([SOURCE / "scripts/kernel", "babeltrace2"],
                                                 text=True).strip(), "babeltrace2")

    def babeltrace(self, name, *options):
        run = subprocess.run([self.judge, "--clock-seconds", *options, self.folder / name],
                             capture_output=True, text=True)
        self.assertEqual(run.returncode, 0, run.stderr)
        self.warned = run.stderr
        return [line for line in run.stdout.splitlines() if " evring:" not in line]

    def trace(self, metadata, stream):
        (self.folder / "t").mkdir(exist_ok=True)
        self.save("t/metadata", metadata)
        self.save("t/stream", stream)
        return "t"

    def fields(self, payload, *payloads, **options):
        name = self.trace(text_of(fragments(payload, **options)), packet(payloads))
        self.judged = self.babeltrace(name)
        self.assertEqual(len(self.judged), len(payloads))
        return [e["fields"] for e in self.events(name)]

    def refusal(self, parts):
        self.evring("print", self.trace(text_of(parts), packet([b"\1"])), status=1)
        return self.said


class Reading(Ctf2Case):
    def test_roles_context_and_loss(self):
        name = self.trace(text_of(fragments(structure(id=BYTE))),
                          packet([b"\1"], 5) + packet([b"\2"], 7, gone=4))
        first, second, loss = self.events(name)
        self.assertEqual([first[key] for key in ("host", "cpu", "tid", "level", "event", "fields")],
                         ['a "box"\\', 3, 9, 3, "e", {"id": 1}])
        self.assertEqual([nanoseconds(e) - EPOCH for e in (first, second)], [5 * 10**6, 7 * 10**6])
        self.assertEqual((loss["cpu"], loss["fields"]["count"]), (3, 4))
        self.assertEqual(json.loads(self.evring("info", "--json", name))["format"], "ctf2")
        self.assertIn("[1000000000.005000000]", self.babeltrace(name)[0])
        self.assertIn("discarded 4 events", self.warned)

    def test_numbers(self):
        self.assertEqual(self.fields(structure(
            low=number(3, alignment=1), s=number(13, "signed-integer", alignment=1),
            big=number(16, order="big", **{"preferred-display-base": 16}),
            yes=number(16, "boolean"), f=number(32, "floating-point-number"),
            e=number(64, mappings={"a b": [[1, 2], [2**64 - 1] * 2], "_c": [[2**63, 2**64 - 1]]}),
            flags=number(64, "bit-map", flags={"R": [[0, 0]], "W": [[1, 1]], "HI": [[62, 63]]}),
            u={"type": "variable-length-unsigned-integer"},
            v={"type": "variable-length-signed-integer"}),
            struct.pack("<h2sHfQQ", -2 << 3 | 5, b"\x12\x34", 256, 0.5, 2**64 - 1, 2**63 + 2) +
            b"\xff" * 9 + b"\1" + b"\xe4\x7e"),
            [{"low": 5, "s": -2, "big": "0x1234", "yes": True, "f": 0.5,
              "e": {"value": 2**64 - 1, "label": "a b|_c"},
              "flags": {"value": "0x8000000000000002", "label": "W|HI"},
              "u": 2**64 - 1, "v": -156}])
        self.assertIn("u = 18446744073709551615, v = -156", self.judged[0])

    def test_a_number_past_64_bits_is_damage(self):
        for sign in "signed", "unsigned":
            parts = fragments(structure(n={"type": f"variable-length-{sign}-integer"}))
            self.evring("print", self.trace(text_of(parts), packet([b"\xff" * 9 + b"\3"])),
                        status=1)

    def test_text_bytes_and_arrays(self):
        self.assertEqual(self.fields(structure(
            ("n;é\"", BYTE), inner=structure(
                s=dynamic("string", at(None, "n;é\"")),
                blob=dynamic("blob", at("n;é\"", origin="event-record-payload"))),
            wide={"type": "static-length-string", "length": 6, "encoding": "utf-16be"},
            by_context=dynamic("array", at("cpu_id", origin="packet-context"),
                               **{"element-field-class": "flag"})),
            b"\2hi\xab\xcd\0\xe9\0\0\0x\1\0\2", aliases=[("flag", number(8, "boolean"))]),
            [{"n;é\"": 2, "inner": {"s": "hi", "blob": "ab cd"}, "wide": "é",
              "by_context": [True, False, True]}])

    def test_variants_and_optional_fields_share_a_selector(self):
        options = [{"name": "small", "selector-field-ranges": [[128, 255]], "field-class": BYTE},
                   {"name": "text", "selector-field-ranges": [[1, 127]], "field-class": TEXT}]
        self.assertEqual(self.fields(structure(
            n=BYTE, has=number(8, "boolean"),
            v={"type": "variant", "selector-field-location": at("n"), "options": options},
            odd=optional("n", TEXT, [[3, 3], [0, 1]]), more=optional("has", BYTE)),
            b"\xff\0\7", b"\2\5b\0\x08", b"\3\0c\0d\0"),
            [{"n": 255, "has": False, "v": {"small": 7}},
             {"n": 2, "has": True, "v": {"text": "b"}, "more": 8},
             {"n": 3, "has": False, "v": {"text": "c"}, "odd": "d"}])

    def test_metadata_in_packets(self):
        text, packets = text_of(fragments(structure(n=BYTE))), b""
        for part in text[:100], text[100:]:
            bits = 8 * (44 + len(part))
            packets += struct.pack("<I20xII3xBB3xI", 0x75d11d57, bits, bits + 16, 2, 0, 352)
            packets += part + b"\0\0"
        self.assertEqual(self.events(self.trace(packets, packet([b"\1"])))[0]["fields"], {"n": 1})
        self.evring("print", self.trace(packets[:-9], packet([b"\1"])), status=1)
        self.assertIn("cut short", self.said)

    def test_a_torn_stream_gives_its_whole_packets(self):
        name = self.trace(text_of(fragments(structure(n=BYTE))),
                          packet([b"\1"]) + packet([b"\2", b"\3"], 2)[:-1])
        self.assertEqual([e["fields"] for e in self.events(name, status=1)], [{"n": 1}])
        self.assertIn("t/stream: offset 28", self.said)

    def test_what_it_cannot_read_is_named(self):
        varint = {"type": "variable-length-unsigned-integer"}
        for payload, words in [
            (structure(n=varint, s=dynamic("blob", at("n"))), "variable length itself"),
            (structure(s=TEXT | {"encoding": "utf-32le"}), "terminated string in utf-32le"),
            (structure(n=number(8, **{"bit-order": "last-to-first"})), "reverse order"),
            (structure(n=number(128)), "128 bits"),
            (structure(s=dynamic("blob", at("later")), later=BYTE), "no earlier integer"),
            (structure(n="absent"), "missing"),
        ]:
            self.assertRegex(self.refusal(fragments(payload)), f"t/metadata: fragment 5: .*{words}")
        self.assertIn("extension", self.refusal(
            [{"type": "preamble", "version": 2, "extensions": {"x": {"y": 1}}}]))

    def test_aliases_cannot_multiply_without_end(self):
        aliases = [("0", BYTE)] + [(str(n + 1), structure(a=str(n), b=str(n))) for n in range(30)]
        name = self.trace(text_of(fragments("30", aliases)), packet([b"\1"]))
        status, mib, said = run_measured(self.folder, "print", name)
        self.assertEqual(status, 1)
        self.assertIn("over 200000 fields", said)
        self.assertLess(mib, 100)

    def test_wrong_metadata_is_an_error_or_is_read(self):
        dice = random.Random(int(os.environ.get("EVRING_SEED", "1")))
        text = text_of(fragments(structure(
            n=number(8, mappings={"a": [[0, 1]]}), o=optional("n", TEXT, [[1, 1]]),
            s=dynamic("string", at("n"))))).decode()
        values = list(re.finditer(r'(?<=: )(\d+|"[^"]*"|\[[^][]*\])', text))
        for value in dice.sample(values, 40):
            other = dice.choice(["null", "-1", "[]", "[null]", '"n"', "{}", str(2**64 - 1), "0"])
            name = self.trace((text[:value.start()] + other + text[value.end():]).encode(),
                              packet([b"\1a\0b"]))
            status, mib, said = run_measured(self.folder, "print", name)
            self.assertTrue(status == 0 or (status == 1 and said.startswith("evring: ")), said)
            self.assertLess(mib, 300)


class Writing(Ctf2Case):
    def export(self, name):
        self.evring("convert", name, "out.ctf2")
        self.assertNotIn("leaves out", self.said)
        self.assertEqual(self.events("out.ctf2"), self.events(name))
        return self.babeltrace("out.ctf2")

    def as_foreign(self):
        shutil.rmtree(self.folder / "out.ctf2/evring")
        return [e for e in self.events("out.ctf2") if e["provider"] != "evring"]

    def test_types_and_names_in_its_own_terms(self):
        fields = (field("state;evring.enum=0x1:UP,0xfe:GONE,0x2:UP", U8, 2) +
                  field("mode;evring.flags=0x1:R,0x2:W,0x3:RW", U16) + field("error", U32, 4) +
                  field("ok", U8, 7) + field("id", U128, 15) + field('a "b"', STR8) +
                  field("a \"b\"_len", Z8) + field("list", STRUCT | VAR_ARRAY, 1) +
                  field("n", U8 | CONST_ARRAY, count=2) + field("blobs", BINARY | VAR_ARRAY))
        perf = Perf(epoch=EPOCH, host="box")
        for order in "<>":
            payload = (struct.pack(order + "bHiB", -2, 0x43, -5, 1) + ID.bytes +
                       counted(b"hi", order=order) + b"z\0" + struct.pack(order + "H", 1) +
                       b"\1\2" + struct.pack(order + "H", 1) + counted(b"\xab", order=order))
            own = fields if order == "<" else fields.replace(b"\2\0blobs", b"\0\2blobs")
            perf.sample(perf.eventheader("Nic_L3K0"), 5, event("Größe", own, payload, level=3,
                                                               order=order))
        for line in self.export(self.save("in", perf.seekable())):
            for part in ['Nic:Größe: ', 'state = ( "GONE" : container = -2 )', 'ok = true',
                         'mode = 0x43 { "R", "W" }', 'error = ( "-EIO" : container = -5 )',
                         'a "b" = "hi"', "n = [ [0] = 1, [1] = 2 ]", "[1000000000.000000005]"]:
                self.assertIn(part, line)
        little, big = self.as_foreign()
        self.assertEqual(little["fields"], big["fields"])
        self.assertEqual([little["fields"][key] for key in ("mode", 'a "b"', "id")],
                         [{"value": "0x43", "label": "R|W"}, "hi", ID.bytes.hex(" ")])
        self.assertEqual(little["level"], 3)

    def test_loss_and_activities(self):
        lines = self.export(self.save("in", recording().seekable()))
        self.assertEqual(len(lines), 5)
        self.assertEqual(sorted(map(int, re.findall(r"discarded (\d+) events", self.warned))),
                         [5, 40, 2**33])
        self.assertEqual(json.loads(self.evring("info", "--json", "out.ctf2"))["format"], "ctf2")
        self.assertEqual([nanoseconds(e) - EPOCH for e in self.as_foreign()],
                         [100, 150, 400, 500, 600])

    def test_a_recording_with_all_context(self):
        name = SOURCE / "tests/data/version-2-recorded/plain"
        lines, own = self.export(name), [e for e in self.events(name) if e["provider"] != "evring"]
        self.assertEqual([line.split("]")[0] for line in lines],
                         ["[%d.%09d" % divmod(nanoseconds(e), 10**9) for e in own])
        self.assertEqual([(e["time"], e["cpu"], e["tid"], e["event"]) for e in self.as_foreign()],
                         [(e["time"], e["cpu"], e["tid"], e["event"]) for e in own])

    def test_its_metadata_is_checked_and_repaired_as_ctf_2(self):
        self.export(self.save("in", recording().seekable()))
        self.evring("check", "out.ctf2")
        metadata = self.folder / "out.ctf2/metadata"
        whole = metadata.read_bytes()
        metadata.write_bytes(whole.replace(b"Request", b"Requiem"))
        self.evring("check", "out.ctf2", status=1)
        subprocess.run(["evring", "check", "--repair", "out.ctf2"], cwd=self.folder,
                       capture_output=True)
        self.assertEqual(metadata.read_bytes(), whole)

    def test_it_is_never_compressed_or_sent(self):
        name = self.save("in", recording().seekable())
        self.evring("convert", "--compress", "zstd", name, "out.ctf2", status=2)
        self.assertIn("--to ctf", self.said)
        self.assertEqual(os.listdir(self.folder), ["in"])
