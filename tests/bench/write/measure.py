# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The half of write.bench that runs as root on the kernel being measured."""
import argparse
import operator
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, chdir, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import tracers
from tracers import Recording, Unavailable

PARAMETERS = Path("/sys/module/evring_bench/parameters")
EVENTS = 40_000
ISOLATED_EVENTS = 200
ISOLATED_GAP_US = 150
STAMPED_EVENTS = 3000
DRAINED_BURST = 1000
# The least that an event of each shape can take.
PAYLOADS = {"small": 12, "string": 36, "large": 256}
BUSIEST = ["sched:sched_switch", "sched:sched_waking", "sched:sched_wakeup",
           "irq:irq_handler_entry", "irq:irq_handler_exit", "irq:softirq_raise",
           "irq:softirq_entry", "irq:softirq_exit", "raw_syscalls:sys_enter",
           "raw_syscalls:sys_exit"]

Tracer = Callable[[], AbstractContextManager[Recording]]


class Lost(Exception):
    """A figure would be wrong, since the tracer did not keep every event."""


@dataclass
class Cost:
    ns: float
    size: float


def run_loop(name: str, count: int, burst: int, gap_us: int = 0) -> float:
    """Nanoseconds an event, without the gaps."""
    (PARAMETERS / "run").write_text(f"{name} {count} {burst} {gap_us}")
    return int((PARAMETERS / "elapsed_ns").read_text()) / count


@contextmanager
def scratch_folder() -> Iterator[None]:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, chdir(folder):
        yield


def check(recording: Recording, expected: int) -> None:
    if recording.lost or recording.events not in (None, expected):
        raise Lost(f"{recording.events} of {expected} events recorded, {recording.lost} lost")


def row(label: str, *cells: str) -> None:
    print(f"{label:<34}" + "".join(f"{cell:>8}" for cell in cells), flush=True)


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.unit = "nanoseconds" if options.times else "instructions"
        # Instruction counts repeat; times do not.
        self.repeats = range(5 if options.times else 1)

    def cost(self, tracer: Tracer, loop: str, kept: bool = True) -> Cost:
        times = []
        for _ in self.repeats:
            with scratch_folder(), tracer() as recording:
                times.append(run_loop(loop, EVENTS, EVENTS))
            check(recording, EVENTS if kept else 0)
        if kept and recording.size < EVENTS * PAYLOADS[loop.split("_")[1]]:
            raise Lost(f"{loop} left only {recording.size} bytes")
        return Cost(statistics.median(times), recording.size / EVENTS)

    def shapes(self, tracer: Callable[[str], AbstractContextManager[Recording]],
               loop: str) -> list[Cost]:
        return [self.cost(partial(tracer, shape), f"{loop}_{shape}") for shape in PAYLOADS]

    def lttng_shapes(self) -> list[Cost]:
        if not self.options.lttng:
            raise Unavailable(self.options.no_lttng)
        with tracers.lttng_daemon(self.options.build, self.options.lttng):
            return self.shapes(tracers.lttng, "tracepoint")

    def events(self) -> None:
        """What each tracer costs the code that writes a burst of events."""
        print(f"An event in a burst: {self.unit}, their ratio to evring's, and bytes")
        row("", *(cell for shape in PAYLOADS for cell in (shape, "ratio", "bytes")))
        peers: dict[str, Callable[[], list[Cost]]] = {
            "evring": partial(self.shapes, site, "site"),
            "evring --context none":
                partial(self.shapes, lambda shape: site(shape, "--context", "none"), "site"),
            "ftrace": partial(self.shapes, tracers.ftrace, "tracepoint"),
            "trace_printk": partial(self.shapes, lambda _: tracers.ftrace(None), "printk"),
            "perf record": partial(self.shapes, tracers.perf, "tracepoint"),
            "BPF ring buffer":
                partial(self.shapes, partial(tracers.bpf, self.options.build), "tracepoint"),
            "LTTng": self.lttng_shapes,
        }
        ours: list[Cost] = []
        for name, measure in peers.items():
            if ours and not any(word in name.lower() for word in self.options.peers):
                continue
            try:
                costs = measure()
            except Unavailable as reason:
                if name.startswith("evring"):
                    raise
                row(name, f"missing: {reason}")
                continue
            ours = ours or costs
            row(name, *(cell for cost, our in zip(costs, ours) for cell in
                        (f"{cost.ns:.1f}", f"{cost.ns / our.ns:.2f}", f"{cost.size:.1f}")))
        row("the loop alone", f"{self.idle('empty'):.1f}")
        row("ktime_get_mono_fast_ns()", f"{self.idle('clock'):.1f}")

    def idle(self, loop: str) -> float:
        return min(run_loop(loop, EVENTS, EVENTS) for _ in range(3))

    def disabled(self) -> None:
        print(f"A disabled site: {self.unit}. Every peer but trace_printk uses the tracepoint")
        row("", "evring", "peer")
        for label, loop in (("in the loop", "small"), ("alone in a function", "small_called"),
                            ("the same, with a string", "string_called")):
            row(label, *(f"{self.idle(f'{kind}_{loop}'):.1f}" for kind in ("site", "tracepoint")))
        with tracers.tracefs_setting("tracing_on", "0", "1"):
            row("trace_printk, with tracing off", "", f"{self.idle('printk_small'):.1f}")

    def isolated_cost(self, tracer: Tracer, loop: str) -> float:
        def once(name: str) -> float:
            return statistics.median(run_loop(name, 1, 1, ISOLATED_GAP_US)
                                     for _ in range(ISOLATED_EVENTS))

        with scratch_folder(), tracer() as recording:
            cost = once(loop) - once("empty")
        check(recording, ISOLATED_EVENTS)
        return cost

    def cases(self) -> None:
        """The small event, where it does not take the shortest way."""
        def compare(label: str, ours: float, theirs: float) -> None:
            row(label, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.2f}")

        print(f"The small event in other cases: {self.unit}")
        row("", "evring", "ftrace", "ratio")
        ftrace = partial(tracers.ftrace, "small")
        compare(f"isolated, {ISOLATED_GAP_US} us or more apart",
                self.isolated_cost(partial(site, "small"), "site_small"),
                self.isolated_cost(ftrace, "tracepoint_small"))
        never = f"a > {EVENTS}"
        compare("recorded, in a burst", self.cost(partial(site, "small"), "site_small").ns,
                self.cost(ftrace, "tracepoint_small").ns)
        compare("rejected by a filter",
                self.cost(partial(site, "small", "--filter", never), "site_small", False).ns,
                self.cost(partial(ftrace, never), "tracepoint_small", False).ns)

    def hit_cost(self, tracer: Tracer, loop: str) -> float:
        times = []
        for _ in self.repeats:
            with scratch_folder(), tracer() as recording:
                times.append(run_loop(loop, EVENTS, EVENTS))
            # The kernel hits its own tracepoints too.
            check(recording, max(EVENTS, recording.events or 0))
        return statistics.median(times)

    def tracepoints(self) -> None:
        def compare(event: str, loop: str, label: str = "") -> None:
            ours = self.hit_cost(partial(tracers.evring, event, *LARGE_RING), loop)
            theirs = self.hit_cost(partial(tracers.ftrace_event, event), loop)
            row(label or event, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.2f}")

        print(f"A hit of one of the kernel's tracepoints: {self.unit}")
        row("", "evring", "ftrace", "ratio")
        for shape in PAYLOADS:
            compare(f"evring_bench:bench_{shape}", f"tracepoint_{shape}", f"any: {shape}")
        for event in BUSIEST:
            name = event.partition(":")[2]
            (PARAMETERS / "tracepoint").write_text(name)
            compare(event, name)
        (PARAMETERS / "tracepoint").write_text("sys_enter")
        compare("syscalls:sys_enter_write", "sys_enter")
        with tracers.kprobe("evring_probe:probed", "bench_probed"):
            compare("evring_probe:probed", "probed", "a kprobe event")

    def calls(self) -> None:
        def cost(tracer: Tracer) -> float:
            with scratch_folder(), tracer() as recording:
                ns = run_loop("called", EVENTS, EVENTS) - idle
            check(recording, 2 * EVENTS)
            return ns

        idle = self.idle("called")
        ours = cost(partial(tracers.evring, "func:evring_bench:bench_called", *LARGE_RING,
                            "--types", str(self.options.build / "evring_bench.ko")))
        theirs = cost(partial(tracers.function_graph, "bench_called"))
        with tracers.kprobe("evring_probe:entry", "bench_called $arg1:u32 $arg2"), \
                tracers.kprobe("evring_probe:return", "bench_called $retval:s32", "r"):
            probes = cost(partial(tracers.ftrace_event, "evring_probe"))
        print(f"A call of a function with two arguments, and its return: {self.unit}")
        row("", "cost", "ratio")
        for label, ns in (("evring", ours), ("function_graph, with no arguments", theirs),
                          ("ftrace's kprobe and kretprobe", probes)):
            row(label, f"{ns:.1f}", f"{ns / ours:.2f}")

    def clock(self) -> None:
        """Each event carries a reading of the clock, so its time lies before the next one's."""
        print("An event's time beside the readings of CLOCK_MONOTONIC around it: "
              "the least margins,\nin nanoseconds. A negative one is an error of that size")
        row("", "before", "after")
        for label, burst, gap_us in (("in a burst", STAMPED_EVENTS, 0), ("in short bursts", 20, 50),
                                     ("isolated", 1, ISOLATED_GAP_US)):
            with scratch_folder():
                with site("small") as recording:
                    run_loop("site_stamped", STAMPED_EVENTS, burst, gap_us)
                check(recording, STAMPED_EVENTS)
                times, stamps = zip(*tracers.monotonic_times("b"))
            row(label, str(min(map(operator.sub, times, stamps))),
                str(min(map(operator.sub, stamps[1:], times))))

    def drained(self) -> None:
        print(f"The small event, drained to a tmpfs with default buffers: all CPU time in "
              f"{self.unit},\nthe highest rate without loss in millions a "
              f"{'second' if self.options.times else '10^9 instructions'}, and the consumer's "
              "peak KiB\nfor a recording and for one ten times as long")
        row("", "cost", "ratio", "rate", "KiB", "KiB x10")
        scale = 10 if self.options.times else 1
        # The shorter recording goes round each tracer's ring once.
        ours = drain(partial(tracers.evring, "Bench:small"), "site_small", 250_000 * scale)
        ours.show("evring record", ours)
        try:
            theirs = drain(partial(tracers.trace_cmd, "small"), "tracepoint_small", 50_000 * scale)
        except Unavailable as reason:
            row("trace-cmd record", f"missing: {reason}")
        else:
            theirs.show("trace-cmd record", ours)


LARGE_RING = ("--buffer-size", f"{tracers.RING_MIB}M")


def site(shape: str, *options: str) -> AbstractContextManager[Recording]:
    return tracers.evring(f"Bench:{shape}", *options, *LARGE_RING)


@dataclass
class Drained:
    ns: float
    rate: float
    peaks_kib: list[int | None]

    def show(self, label: str, ours: "Drained") -> None:
        row(label, f"{self.ns:.1f}", f"{self.ns / ours.ns:.2f}", f"{self.rate / 1e6:.2f}",
            *(str(peak or "") for peak in self.peaks_kib))


def record_paced(tracer: Tracer, loop: str, count: int,
                 gap_us: int) -> tuple[int, float, Recording]:
    """The CPU time of a whole recording, and the rate at which it was written."""
    with scratch_folder():
        before = tracers.busy_ns()
        with tracer() as recording:
            start = time.monotonic()
            run_loop(loop, count, DRAINED_BURST, gap_us)
            rate = count / (time.monotonic() - start)
    check(recording, count)
    return recording.ended_busy_ns - before, rate, recording


def drain(tracer: Tracer, loop: str, count: int) -> Drained:
    """Slow the writer until nothing is lost. The slope leaves out the cost of starting."""
    for gap_us in (0, *(round(1.5 ** step) for step in range(4, 24))):
        try:
            long_ns, rate, long = record_paced(tracer, loop, 10 * count, gap_us)
            short_ns, _, short = record_paced(tracer, loop, count, gap_us)
        except Lost:
            continue
        return Drained((long_ns - short_ns) / (9 * count), rate, [short.peak_kib, long.peak_kib])
    raise Lost(f"{loop} lost events at every rate")


def main() -> None:
    tables = ["events", "disabled", "cases", "tracepoints", "calls", "clock", "drained"]
    parser = argparse.ArgumentParser(prog="write.bench")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--times", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--lttng", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--no-lttng", help=argparse.SUPPRESS)
    parser.add_argument("--table", action="append", choices=tables)
    parser.add_argument("--peers", type=lambda text: text.lower().split(","), default=[""])
    options = parser.parse_args()

    print(f"Linux {os.uname().release}.",
          "These are times on this machine." if options.times else
          "These are instruction counts under emulation, not times:\n"
          "they leave out cache misses and the cost of each instruction. --machine gives times.")
    bench = Bench(options)
    try:
        with tracers.module(options.build / "evring_bench.ko"):
            for table in options.table or tables:
                print()
                getattr(bench, table)()
    except (Lost, Unavailable) as reason:
        sys.exit(f"write.bench: {reason}")


if __name__ == "__main__":
    main()
