# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Reading .dat and perf.data files, and evring convert."""

import itertools
import os
import resource
import signal
import subprocess

from event_files import U32, Z8, Case, Perf, dat, event, field

KERNEL_FIELDS = [
    ("char comm[16]", 8, 16, 0), ("pid_t pid", 24, 4, 1), ("short delta", 28, 2, 1),
    ("bool ok", 30, 1, 0), ("unsigned long ip", 32, 8, 0), ("__u8 addr[4]", 40, 4, 0),
    ("__data_loc char[] name", 44, 4, 0), ("__rel_loc u16[] list", 48, 4, 0),
    ("char rest[]", 60, 0, 0),
]
KERNEL_VALUES = {"comm": "sh", "pid": 12, "delta": -2, "ok": True, "ip": "0xABC",
                 "addr": [10, 0, 0, 1], "name": "abc", "list": [5, 258], "rest": "end"}


def step(n, order="<"):
    return event("Step", field("n", U32), n.to_bytes(4, "little" if order == "<" else "big"),
                 order=order)


def mixed(order="<"):
    """A kernel tracepoint, loss, and EventHeader events of both byte orders."""
    perf = Perf(order, epoch=10**18, host="box")
    kernel = perf.tracepoint("demo", "thing", KERNEL_FIELDS, '"ip=%pS", (void *)REC->ip')
    ours = perf.eventheader("Test_L4K0")
    perf.add(3, perf.pack("ii8s", 7, 7, b"worker"), time=0)
    perf.sample(kernel, 100, perf.pack("16sihBxQ4BII4sHH4s", b"sh\0junk", 12, -2, 1, 0xabc, 10, 0,
                                       0, 1, 4 << 16 | 52, 4 << 16 | 4, b"abc", 5, 258, b"end"),
                cpu=1, flags=0x09)
    perf.sample(ours, 200, step(1))
    perf.add(2, perf.pack("QQ", 1, 40), time=250, cpu=1)
    perf.sample(ours, 300, step(2, ">"))
    return perf


class Reading(Case):
    def numbers(self, name, **options):
        return [e["fields"].get("n") for e in self.events(name, **options)]

    def check_mixed(self, events):
        self.assertEqual(events[0], {
            "time": "2001-09-09T01:46:40.000000100Z", "time_ns": 10**18 + 100,
            "host": "box", "cpu": 1, "pid": 7, "tid": 7,
            "comm": "worker", "irq": "hard,off", "preempt": 0, "provider": "demo",
            "event": "thing", "level": 4, "fields": KERNEL_VALUES})
        self.assertEqual([e["fields"] for e in events[1:]], [
            {"n": 1}, {"count": 40, "full": 40, "since": events[0]["time"]}, {"n": 2}])
        self.assertFalse(any("trailer" in e for e in events))

    def test_perf_in_each_mode_and_byte_order(self):
        for order in "<>":
            for data in mixed(order).seekable(), mixed(order).pipe():
                self.check_mixed(self.events(self.save("in", data)))
                self.check_mixed(self.events("-", stdin=data))
                self.evring("convert", "-f", "in", "out.data")
                self.check_mixed(self.events("out.data"))

    def test_compressed_perf(self):
        perf = mixed()
        packed = subprocess.run(["zstd", "-c"], input=perf.records, capture_output=True).stdout
        perf.records = b""
        perf.add(81, packed[:50])
        perf.add(83, perf.pack("Q", len(packed) - 50) + packed[50:] + b"pad")
        self.check_mixed(self.events(self.save("in", perf.seekable())))

    def test_perf_is_sorted_across_rounds(self):
        perf = Perf()
        number = perf.eventheader("Test_L4K0")
        for times in [3, 1], [5, 2], [4, 7], [6]:
            for time in times:
                perf.sample(number, time, step(time))
            perf.add(68)
        self.assertEqual((self.numbers(self.save("in", perf.pipe())), self.said),
                         (list(range(1, 8)), ""))
        perf.sample(number, 1, step(1))
        self.assertEqual(len(self.numbers(self.save("in", perf.pipe()))), 8)
        self.assertIn("too late", self.said)

    def test_closing_count_of_loss_adds_only_what_is_new(self):
        perf = mixed()
        perf.add(13, perf.pack("Q", 45), time=0)
        events = self.events(self.save("in", perf.seekable()))
        self.assertEqual([e["fields"].get("count") for e in events], [None, None, 40, None, 5])

    def test_a_sample_without_a_period_has_that_of_its_event(self):
        ip, time, period, frequency = 0x1, 0x4, 0x100, 1 << 10
        for fields, flags, values, expected in ((ip | time, 0, [], {"period": 1000}),
                                                (ip | time | period, 0, [7], {"period": 7}),
                                                (ip | time, frequency, [], {})):
            perf = Perf()
            perf.add(64, perf.pack("IIQQQQQ", 1, 128, 0, 1000, fields, 0, flags).ljust(128, b"\0"))
            perf.add(9, b"".join(perf.pack("Q", n) for n in (0xabc, 5, *values)))
            sample, = self.events(self.save("in", perf.pipe()))
            self.assertEqual(sample["fields"],
                             {"type": 1, "config": "0x0", "ip": "0xABC", **expected})

    def test_the_header_file_of_a_threaded_recording_is_refused(self):
        data = bytearray(mixed().seekable())
        data[72 + 24 // 8] |= 1
        self.evring("info", self.save("data", data), status=1)
        self.assertIn("record without --threads", self.said)

    def test_a_cut_file_gives_its_whole_events_and_the_offset(self):
        record = dat("Test_L4K0", step(1))
        self.assertEqual(self.numbers(self.save("in", (record * 3)[:-1]), status=1), [1, 1])
        self.assertIn(f"in: offset {2 * len(record)}: the file ends inside", self.said)
        self.assertEqual(len(self.events(self.save("in", mixed().pipe()[:-1]), status=1)), 3)
        self.assertRegex(self.said, r"in: offset \d+: the file ends inside")
        self.assertEqual(len(self.events(self.save("in", mixed().seekable()[:-1]), status=1)), 4)
        self.assertEqual(self.events(self.save("in", mixed().seekable()[:500]), status=1), [])
        self.assertIn("in: offset 500: the file ends before its tracepoint formats", self.said)

    def test_declarations_that_libtraceevent_would_leak_on_are_refused(self):
        for declaration in "char[] name", "int STA_PR_FMT":
            perf = Perf()
            perf.sample(perf.tracepoint("demo", "thing", [(declaration, 8, 4, 0)], '""'), 1,
                        bytes(4))
            self.events(self.save("in", perf.pipe()), status=1)
            self.assertIn("tracepoint 1 is missing or malformed", self.said)

    def test_a_bad_event_costs_only_itself(self):
        good, bad = dat("Test_L4K0", step(1)), dat("Test_L4K0", step(2)[:-1])
        self.assertEqual(self.numbers(self.save("in", good + bad + good), status=1), [1, 1])
        self.assertEqual(self.said, f"evring: in: offset {len(good)}: "
                                    "the event Test:Step ends inside a field\n")


class Converting(Case):
    def setUp(self):
        super().setUp()
        self.save("in", mixed().seekable())

    def files(self):
        return sorted(os.listdir(self.folder))

    def test_perf_script_reads_both_modes(self):
        self.evring("convert", "in", "out.data")
        for name, data in ("out.data", b""), ("-", self.evring("convert", "-t", "perf", "in", "-")):
            lines = subprocess.run(["perf", "script", "--ns", "--show-lost-events", "-i", name],
                                   cwd=self.folder, input=data, capture_output=True,
                                   check=True).stdout.decode().splitlines()
            self.assertEqual(len(lines), 4)
            self.assertRegex(lines[0], r"worker +7 \[001\] +0.000000100: +demo:thing: comm=sh "
                                       "pid=12 delta=-2 ok=1 ip=0xabc .* name=abc .* rest=end")
            self.assertIn("user_events:Test_L4K0: eventheader_flags=7", lines[1])
            self.assertIn("lost 40", lines[2])

    def test_both_modes_tell_perf_how_many_cpus_there_are(self):
        perf = mixed()
        perf.sample(2, 400, step(3), cpu=299)
        self.evring("convert", self.save("in", perf.seekable()), "out.data")
        for name, data in ("out.data", b""), ("-", self.evring("convert", "-t", "perf", "in", "-")):
            text = subprocess.run(["perf", "script", "--header", "-i", name], cwd=self.folder,
                                  input=data, capture_output=True, check=True).stdout.decode()
            self.assertIn("nrcpus avail : 300\n", text)
            self.assertIn("[299]", text)

    def test_any_provider_name_and_no_events_suit_perf(self):
        for data in dat("X-é.x_L4K0", step(1)), b"":
            self.evring("convert", "-f", self.save("a.dat", data), "a.data")
            run = subprocess.run(["perf", "script", "-i", self.folder / "a.data"], check=True,
                                 capture_output=True)
            self.assertEqual(run.stdout.count(b"eventheader_flags"), bool(data))
            self.assertEqual(self.evring("convert", "--to=dat", "a.data", "-"), data)

    def test_it_says_what_it_leaves_out(self):
        self.evring("convert", "in", "out.dat")
        self.assertRegex(self.said, "leaves out loss counts, times, host names, CPU numbers")
        self.evring("convert", "in", "out.trace")
        self.assertEqual(self.said, "evring: converted 3 events into out.trace\n")
        self.save("big.dat", dat("A_L4K0", event("E", field("s", Z8), b"x" * 70000 + b"\0")))
        self.evring("convert", "big.dat", "big.data")
        self.assertIn("events too large", self.said)
        self.assertEqual([e["event"] for e in self.events("big.data")], ["lost"])

    def test_the_format_must_be_clear(self):
        for arguments in ["out"], ["out.dat", "--to", "xml"]:
            self.evring("convert", "in", *arguments, status=2)
            self.assertIn("choose from: ctf, ctf2, perf", self.said)
        self.assertEqual(self.files(), ["in"])

    def test_only_force_replaces_and_only_a_trace(self):
        self.evring("convert", "in", "out.dat")
        self.assertEqual((self.folder / "out.dat").stat().st_mode & 0o777, 0o600)
        self.evring("convert", "in", "out.dat", status=1)
        self.assertIn("--force", self.said)
        self.evring("convert", "--force", "-e", "Test", "out.dat", "out.dat")
        self.assertEqual(len(self.events("out.dat")), 2)
        self.evring("convert", "--force", "in", self.save("notes.dat", b"my notes"), status=1)
        self.assertEqual((self.folder / "notes.dat").read_bytes(), b"my notes")

    def test_failure_leaves_nothing(self):
        self.save("cut", mixed().pipe()[:-1])
        for name in "out.dat", "out.data", "out.trace":
            self.evring("convert", "cut", name, status=1)
            self.evring("convert", "in", name, status=1,
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)))
            self.assertIn("File too large", self.said)
            self.assertEqual(self.files(), ["cut", "in"])

    def test_interruption_leaves_nothing(self):
        names = "out.dat", "out.data", "out.trace", "new/folders/out.trace"
        for name, number in itertools.product(names, (signal.SIGTERM, signal.SIGKILL)):
            with subprocess.Popen(["evring", "convert", "-", name], cwd=self.folder,
                                  stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
                # More than a pipe holds, so that the conversion has begun.
                child.stdin.write(dat("Test_L4K0", step(1)) * 50000)
                child.stdin.flush()
                child.send_signal(number)
            self.assertEqual((child.returncode, self.files()), (-number, ["in"]))
