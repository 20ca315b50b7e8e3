# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Reading and writing trace.dat."""

import json
import os
import random
import struct
import subprocess
from pathlib import Path

from event_files import BINARY, CONST_ARRAY, STRUCT, U8, U16, U32, U64, Z8
from event_files import Perf, counted, event, field
from foreign_files import EPOCH, ID, recording, run_measured
from trace_cmd_files import PAGE, TraceCmdCase, TraceDat, report, time_of

SOURCE = Path(os.environ["EVRING_SOURCE"])
STATS = "CPU: %d\nentries: 0\noverrun: %d\ncommit overrun: 0\ndropped events: %d\n"


def machine(order="<", long_size=8):
    """A tracepoint with names, lines of text, calls and a stack, on two CPUs."""
    dat, word = TraceDat(order, long_size), long_size
    dat.kallsyms = ("c0001000 T outer\nc0001100 t inner\nc0001200 t tracing_mark_write\n"
                    "c0001300 T _etext\nc8000000 t nic_poll\t[nic]\n")
    dat.printk = '0xc0002000 : "reset %d of %s\\n"\n0xc0002100 : "idle"\n'
    dat.tasks = "7 worker\n8 two words\n"
    dat.options = [(5, "Linux box 3.2.0 ppc"), (2, STATS % (0, 0, 0)), (2, STATS % (1, 0, 0))]
    change = dat.event("nic", "nic_change", [
        ("unsigned long handler", word, 0), ("const char * why", word, 0), ("int state", 4, 1),
        ("__data_loc char[] name", 4, 0)],
        '"handler=%ps %s %s %s", REC->handler, REC->why, __get_str(name), '
        '__print_symbolic(REC->state, { 0, "DOWN" }, { -2, "GONE" })')
    marker = dat.event("ftrace", "print", [("unsigned long ip", word, 0), ("char buf[]", 0, 0)],
                       '"%ps: %s", (void *)REC->ip, REC->buf')
    printk = dat.event("ftrace", "bprint", [
        ("unsigned long ip", word, 0), ("const char * fmt", word, 0), ("u32 buf[]", 0, 0)],
        '"%ps: %s", (void *)REC->ip, REC->fmt')
    call = [("unsigned long func", word, 0), ("int depth", 4, 1)]
    entry = dat.event("ftrace", "funcgraph_entry", call, '"--> %ps", (void *)REC->func')
    leave = dat.event("ftrace", "funcgraph_exit", call, '"<-- %ps", (void *)REC->func')
    stack = dat.event("ftrace", "kernel_stack", [
        ("int size", word, 1), ("unsigned long caller[8]", 8 * word, 0)])

    def graph(number, function, depth):
        return dat.record(number, dat.pack("Li", function, depth))

    place = 5 << 16 | 16 + 2 * word
    dat.page(0, [
        (1000, graph(entry, 0xc0001000, 0)), (1100, graph(entry, 0xc8000000, 1)),
        (1200, dat.record(change, dat.pack("LLiI", 0xc0001104, 0xc0002100, -2, place) + b"eth0\0")),
        (1210, dat.record(stack, dat.pack("9L", 2, 0xc0001110, 0xc0001020, *[0] * 6))),
        (1400, graph(leave, 0xc8000000, 1)), (5 * 10**9, graph(leave, 0xc0001000, 0))])
    dat.page(1, [
        (1150, dat.record(marker, dat.pack("L", 0xc0001204) + b"step " + b"x" * 200 + b"\n\0", 8)),
        (1300, dat.record(printk, dat.pack("LLi", 0xc0001108, 0xc0002000, -5) + b"eth0\0", 9))])
    return dat


def counter(nr_pages, per_page=3):
    dat = TraceDat()
    tick = dat.event("p", "tick", [("int n", 4, 1)], '"%d", REC->n')
    for page in range(nr_pages):
        first = page * per_page
        dat.page(page % 2, [(100 * n, dat.record(tick, dat.pack("i", n)))
                            for n in range(first + 1, first + per_page + 1)])
    return dat


class Reading(TraceCmdCase):
    def convert(self, name, *options):
        subprocess.run(["trace-cmd", "convert", "-i", name, "-o", "v7", "--file-version", "7",
                        *options], cwd=self.folder, check=True, capture_output=True)
        return "v7"

    def info(self, name, **options):
        return json.loads(self.evring("info", "--json", name, **options))

    def test_each_kind_of_machine_gives_the_same_names(self):
        for order, long_size in ("<", 8), ("<", 4), (">", 8), (">", 4):
            with self.subTest(order=order, long_size=long_size):
                name = self.save("any name", machine(order, long_size).bytes())
                events = self.check_against_trace_cmd(name)
                self.assertEqual([(e["provider"], e["event"]) for e in events], [
                    ("func", "outer"), ("func", "nic_poll"), ("trace_marker", "Message"),
                    ("nic", "nic_change"), ("trace_printk", "Message"), ("func", "nic_poll"),
                    ("func", "outer")])
                self.assertEqual(events[3]["labels"],
                                 {"handler": "inner+0x4", "why": "idle", "state": "GONE"})
                self.assertEqual(events[3]["stack_symbols"], ["inner+0x10", "outer+0x20"])
                self.assertEqual(events[4]["fields"],
                                 {"function": "inner", "text": "reset -5 of eth0"})
                self.assertEqual([e.get("comm") for e in events[2:5]],
                                 ["two words", "worker", None])
                self.assertEqual(events[1]["related_activity"], events[0]["activity"])
                self.assertEqual(events[1]["attributes"], "module=nic")
                info = self.info(name)
                self.assertEqual([info[key] for key in ("format", "host", "kernel", "complete")],
                                 ["trace-cmd", "box", "3.2.0", True])

    def test_a_module_that_is_listed_twice_keeps_its_names(self):
        """As after its init was traced. Those pages may be in use again."""
        dat = machine()
        dat.kallsyms += ("c9000000 t disk_poll\t[disk]\nc9000000 t nic_setup\t[nic]\n"
                         "c9000040 t nic_probe\t[nic]\nca000000 t nic_init\t[nic]\n")
        dat.page(0, [(6 * 10**9, dat.record(4, dat.pack("Li", address, 0)))
                     for address in (0xc8000000, 0xc9000044, 0xca000000)])
        self.assertEqual([e["event"] for e in self.events(self.save("t", dat.bytes()))[-3:]],
                         ["nic_poll", "disk_poll", "nic_init"])

    def test_version_7_with_each_compression_and_through_a_pipe(self):
        expected = self.events(self.save("v6", machine().bytes()))
        for scheme in "none", "zstd":
            name = self.convert("v6", "--compression", scheme)
            self.assertEqual(self.events(name), expected)
            self.assertEqual(self.events("-", stdin=(self.folder / name).read_bytes()), expected)

    def test_every_answer_works_on_it(self):
        name = self.save("trace.dat", machine().bytes())
        self.assertEqual(
            self.evring("query", "--csv", "SELECT kind, duration_ns FROM spans ORDER BY 2", name)
            .decode().split(), ['"kind","duration_ns"', '"func:nic_poll",300',
                                '"func:outer",4999999000'])
        self.assertIn(b"func:nic_poll", self.evring("report", name))
        self.assertIn(b"func:outer", self.evring("diff", name, name))
        self.assertIn(b"nic_poll", self.evring("print", "--tree", "-e", "func:nic:*", name))
        self.assertEqual(len(self.events("-e", "nic", "--filter", "state == GONE", name)), 1)
        self.evring("report", "--html", "page.html", name)
        self.assertIn("nic_poll", (self.folder / "page.html").read_text())
        self.evring("convert", name, "own.trace")
        self.assertEqual(self.events("own.trace"), self.events(name))

    def losses(self, name):
        return [(e["cpu"], time_of(e), e["fields"]["count"]) for e in self.events(name)
                if e["provider"] == "evring"]

    def test_loss_is_counted_from_marks_and_statistics(self):
        dat = counter(2)
        dat.page(0, [(1000, dat.record(1, bytes(4)))], missed=40)
        dat.page(1, [(1100, dat.record(1, bytes(4)))], missed=-1)
        self.assertEqual(self.losses(self.save("bare", dat.bytes())),
                         [(0, 1000, 40), (1, 1100, None)])
        self.assertIn("does not say how many", self.said)

        dat.options = [(2, STATS % (0, 40, 3)), (2, STATS % (1, 500, 0))]
        info = self.info(self.save("counted", dat.bytes()))
        self.assertEqual((info["complete"], info["lost"], info["lost_by_cause"]["full"]),
                         (True, 543, 3))
        self.assertFalse(self.info(self.save("old", counter(2).bytes()))["complete"])

    def test_what_the_statistics_do_not_bear_out_is_incomplete(self):
        dat = counter(4)
        dat.options = [(2, STATS % (cpu, 0, 0) + "read events: 6\n") for cpu in (0, 1)]
        self.assertTrue(self.info(self.save("t", dat.bytes()))["complete"])
        info = self.info(self.save("t", dat.bytes()[:-PAGE] + bytes(PAGE)))
        self.assertEqual((info["recorded"], info["complete"]), (9, False))
        self.assertIn("fewer records", info["incomplete_reason"])
        dat.page(1, [(2000, dat.record(1, bytes(4)))], missed=-1)
        self.assertIn("does not say how many",
                      self.info(self.save("t", dat.bytes()))["incomplete_reason"])

    def test_a_range_does_not_hide_damage(self):
        self.evring("print", "--end", "+500ns", self.save("t", counter(4).bytes()[:-2 * PAGE]),
                    status=1)
        self.assertIn("cut short", self.said)

    def test_a_date_and_a_clock_that_is_none(self):
        dat = counter(1)
        dat.options = [(1, hex(EPOCH // 1000)), (4, "local [x86-tsc]")]
        self.assertEqual(time_of(self.events(self.save("t", dat.bytes()))[0]), EPOCH + 100)
        self.assertIn("x86-tsc", self.said)

    def test_a_record_without_a_format_is_kept_as_bytes(self):
        dat = counter(1)
        dat.page(1, [(900, dat.record(77, b"abcd"))])
        self.assertEqual(self.events(self.save("t", dat.bytes()))[-1]["fields"],
                         {"id": 77, "data": "61 62 63 64"})
        self.assertIn("no usable format", self.said)

    def numbers(self, data):
        return [e["fields"]["n"] for e in self.events(self.save("t", data), status=1)
                if e["provider"] == "p"]

    def test_a_cut_file_gives_its_whole_pages(self):
        data = counter(4).bytes()
        self.assertEqual(self.numbers(data[:-100]), list(range(1, 10)))
        self.assertIn("cut short", self.said)
        self.assertEqual(self.numbers(data[:-3 * PAGE]), [1, 2, 3])
        self.assertEqual(self.numbers(data[:200]), [])
        self.assertIn("cut short", self.said)

    def test_damage_ends_one_cpu_and_is_an_error(self):
        data = bytearray(counter(4).bytes())
        struct.pack_into("<I", data, len(data) - 3 * PAGE + 8, 2 * PAGE)
        self.assertEqual(self.numbers(data), [1, 2, 3, 4, 5, 6, 10, 11, 12])
        self.assertRegex(self.said, "CPU 0.*page is damaged")

        dat = counter(2)
        dat.page(0, [(900, dat.record(1, b""))])
        self.assertEqual(self.numbers(dat.bytes()), [1, 2, 3, 4, 5, 6])
        self.assertIn("does not fit its format", self.said)

    def test_a_damaged_chunk_is_an_error(self):
        name = self.convert(self.save("v6", counter(60, 200).bytes()), "--compression", "zstd")
        data = (self.folder / name).read_bytes()
        frames = [at for at in range(len(data)) if data.startswith(b"\x28\xb5\x2f\xfd", at)]
        at = frames[-3]
        self.assertTrue(0 < len(self.numbers(data[:at] + bytes(4) + data[at + 4:])) < 12000)
        self.assertIn("page is damaged", self.said)

    def test_what_it_cannot_read_is_named(self):
        data = counter(1).bytes()
        for old, new, words in [(b"flyrecord", b"latency  ", "latency tracer"),
                                (b"tracing6", b"tracing8", "version 8")]:
            self.evring("print", self.save("t", data.replace(old, new)), status=1)
            self.assertIn(words, self.said)

    def test_random_damage_never_crashes_or_balloons(self):
        dice = random.Random(int(os.environ.get("EVRING_SEED", "1")))
        plain = machine().bytes()
        packed = (self.folder / self.convert(self.save("v6", plain), "--compression", "zstd"))
        for n in range(120):
            data = bytearray(plain if n % 3 else packed.read_bytes())
            used = [at for at, byte in enumerate(data) if byte]
            for at in dice.sample(used, dice.randint(1, 4)):
                data[at] = dice.choice([0, 0x7f, 0xff, dice.randrange(256)])
            status, mib, said = run_measured(self.folder, "print", self.save("t", data))
            self.assertIn(status, (0, 1), said)
            self.assertTrue(status == 0 or said.startswith("evring: "), said)
            self.assertLess(mib, 600)


class Writing(TraceCmdCase):
    def export(self, name):
        self.evring("convert", "--force", name, "trace.dat")
        return report(self.folder / "trace.dat")

    def test_the_kernels_events_keep_their_fields_names_and_stacks(self):
        name = self.save("old", machine().bytes())
        records, text = self.export(name)
        self.assertEqual([r.name for r in records], [
            "outer", "nic_poll", "Message", "nic_change", "kernel_stack", "Message", "nic_poll",
            "outer"])
        self.assertEqual(records[3][1:], ("worker", 7, 0, 1200, "nic_change",
                                          "handler=inner+0x4 why=idle state=GONE name=eth0"))
        self.assertRegex(records[4].text, r"=> inner \(c0001110\)\n=> outer \(c0001020\)$")
        self.assertRegex(records[0].text, "^opcode=start activity=[-0-9a-f]{36}$")
        back, = (e for e in self.check_against_trace_cmd("trace.dat") if e["provider"] == "nic")
        self.assertEqual(back, self.events(name)[3])

    def test_names_for_no_flags_and_for_groups_of_bits_are_kept(self):
        dat = TraceDat()
        state = dat.event("p", "state", [("long n", 8, 1)], '"%s%s%s", REC->n & 3 ? '
                          '__print_flags(REC->n & 3, "|", { 1, "S" }, { 2, "D" }) : "R", '
                          'REC->n & 4 ? "+" : "", __print_symbolic(REC->n & 24, { 16, "PIPE" })')
        dat.page(0, [(n + 1, dat.record(state, dat.pack("q", n))) for n in (0, 2, 4, 17)])
        name = self.save("in", dat.bytes())
        self.assertEqual([r.text for r in self.export(name)[0]],
                         ["n=R", "n=D", "n=R+", "n=PIPE|S"])
        for each in name, "trace.dat":
            self.assertEqual([set(e["labels"]["n"].split("|")) for e in self.events(each)],
                             [{"R"}, {"D"}, {"R+"}, {"S", "PIPE"}])

    def test_any_field_and_any_name_can_be_shown(self):
        perf = Perf(epoch=EPOCH + 123, host="box")
        fields = (field("a b", STRUCT, 2) + field("x", U16, 2) + field("common_pid", U64, 8) +
                  field("list", U8 | CONST_ARRAY, count=2) + field('"%s', Z8) +
                  field("error", U32, 4) + field("common_pid", BINARY))
        payload = (struct.pack("<hd", -3, 0.5) + b"\1\2" + b"two\nlines\x1b\0" +
                   struct.pack("<i", -5) + counted(b"\xff" * 9000))
        perf.sample(perf.eventheader("Odd_L2K0"), 5,
                    event("Größe %d", fields, payload, level=2, ids=ID.bytes), cpu=3)
        (record,), _ = self.export(self.save("in", perf.seekable()))
        self.assertEqual((record.cpu, record.time, record.name), (3, EPOCH + 128, "Gr____e__d"))
        self.assertEqual(record.text, "a_b_x=-3 a_b_common_pid=0.5 list=[1,2] __s=two lines  "
                         f"error=-EIO common_pid_2={' '.join(['ff'] * 9000)} level=error "
                         f"activity={ID}")

    def test_loss_is_marked_and_reads_back(self):
        name = self.save("in", recording().seekable())
        records, text = self.export(name)
        self.assertEqual([r.name for r in records if r.name != "lost"],
                         ["Request", "Note", "Done", "Done", "Request"])
        for mark in "CPU:0 [5 EVENTS DROPPED]", "CPU:1 [40 EVENTS", "CPU:0 [EVENTS DROPPED]":
            self.assertIn(mark, text)
        self.assertIn(f"count={2**33} ", records[-1].text)
        before, after = (json.loads(self.evring("info", "--json", each))
                         for each in (name, "trace.dat"))
        for key in "recorded", "lost_by_cause", "complete", "host", "first_time", "last_time":
            self.assertEqual(after[key], before[key])

    def test_many_pages_and_long_pauses_through_a_pipe(self):
        perf = Perf()
        tick = perf.tracepoint("p", "tick", [("int n", 8, 4, 1)])
        times = [n * 10 + (n // 700) * 2**33 for n in range(20000)]
        for n, time in enumerate(times):
            perf.sample(tick, time, struct.pack("<i", n), cpu=n % 3)
        self.save("out", self.evring("convert", "--to", "trace-cmd",
                                     self.save("in", perf.seekable()), "-"))
        self.assertEqual([(r.time, r.cpu, r.text) for r in report(self.folder / "out")[0]],
                         [(time, n % 3, f"n={n}") for n, time in enumerate(times)])

    def test_other_names_that_end_in_dat_are_eventheaders(self):
        self.evring("convert", self.save("in", recording(lossy=False).seekable()), "events.dat")
        self.assertIn("--to trace-cmd", self.said)
        self.assertEqual(json.loads(self.evring("info", "--json", "events.dat"))["format"], "dat")


RECORD = """set -e
out=$PWD
cd /tmp
trace-cmd record -o v7 -e sched:sched_switch -e kmem:kmalloc -T -B other -e sched:sched_waking \\
    -e irq sh -c 'ls /proc; echo a line >/sys/kernel/tracing/trace_marker' >/dev/null 2>&1
trace-cmd record -o graph --file-version 6 -p function_graph -l 'vfs_*' -l ksys_read \\
    -F cat /proc/version >/dev/null 2>&1
trace-cmd start -b 8 -e raw_syscalls
dd if=/dev/zero of=/dev/null bs=1 count=2000 2>/dev/null
trace-cmd stop
cat /sys/kernel/tracing/per_cpu/*/stats >stats
trace-cmd extract -o lossy >/dev/null 2>&1
trace-cmd reset
evring record -o own -e sched --context tid,comm,stack -- ls /proc >/dev/null 2>&1
cp -r v7 graph lossy stats own "$out"
"""


class Recorded(TraceCmdCase):
    def check_recordings_of_both_tools(self):
        self.save("record", RECORD.encode())
        subprocess.run([SOURCE / "scripts/vm", "--cpus", "1", "bash", "record"], cwd=self.folder,
                       check=True)
        events = self.check_against_trace_cmd("v7")
        self.assertIn({"text": "a line"}, [e["fields"] for e in events])
        self.assertTrue(any("GFP_" in e.get("labels", {}).get("gfp_flags", "") for e in events))
        streams = json.loads(self.evring("info", "--json", "v7"))["streams"]
        self.assertEqual({s["channel_name"] for s in streams}, {None, "other"})

        calls = self.check_against_trace_cmd("graph")
        outer = {e["activity"] for e in calls if e["event"] == "ksys_read"}
        self.assertTrue(outer & {e.get("related_activity") for e in calls
                                 if e["event"] == "vfs_read"})

        self.check_against_trace_cmd("lossy")
        overrun = sum(int(line.split()[1]) for line in
                      (self.folder / "stats").read_text().splitlines()
                      if line.startswith("overrun:"))
        self.assertGreater(overrun, 1000)
        self.assertEqual(json.loads(self.evring("info", "--json", "lossy"))["lost"], overrun)

        self.evring("convert", "own", "trace.dat")
        own, exported = self.events("own"), self.check_against_trace_cmd("trace.dat")
        for key in "time", "cpu", "tid", "event", "fields", "stack_symbols":
            self.assertEqual([e[key] for e in exported], [e[key] for e in own])
        self.assertRegex(report(self.folder / "trace.dat")[1], r"sched_switch: .*\] \S+ ==> ")

    # It boots the stock kernel, whichever is under test.
    if Path(os.environ["EVRING_BUILD"]).name == "stock":
        test_recordings_of_both_tools = check_recordings_of_both_tools
