# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Each tracer as a context manager that records one event of evring_bench.ko."""
import json
import os
import re
import select
import shutil
import signal
import struct
import subprocess
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

TRACEFS = Path("/sys/kernel/tracing")
# Holds a whole timed loop, so that no consumer has to keep up with it.
RING_MIB = 16
# The command that a recorder runs: it says that tracing is on, and waits to be ended.
HOLD = ["sh", "-c", "echo ready; read -r _ || :"]


class Unavailable(Exception):
    """The tracer cannot be set up here."""


@dataclass
class Recording:
    """Filled in when the tracer stops. None is what a tracer does not tell."""
    events: int | None = None
    lost: int = 0
    size: int = 0
    peak_kib: int | None = None
    ended_busy_ns: int = 0


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        errors = re.findall(r"^Error: .*", done.stderr, re.MULTILINE)
        raise Unavailable(errors[0] if errors else f"{command[0]}: {last_line(done.stderr)}")
    return done.stdout


def total(label: str, text: str) -> int:
    return sum(map(int, re.findall(rf"^\s*{label}:\s*(\d+)", text, re.MULTILINE)))


def busy_ns() -> int:
    """The time that every CPU has spent in tasks."""
    # A task's time is added when it leaves its CPU.
    time.sleep(0.001)
    lines = Path("/proc/schedstat").read_text().splitlines()
    return sum(int(line.split()[7]) for line in lines if line.startswith("cpu"))


@contextmanager
def module(path: Path) -> Iterator[None]:
    run("insmod", path)
    try:
        yield
    finally:
        # LTTng's daemon unloads some by itself.
        if Path("/sys/module", path.stem.replace("-", "_")).exists():
            run("rmmod", path)


@contextmanager
def recorder(recording: Recording, *command: str | Path) -> Iterator[list[str]]:
    """Run a command that behaves like HOLD. The list gets what it prints."""
    if not shutil.which(command[0]):
        raise Unavailable(f"{command[0]} is not installed")
    output: list[str] = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True) as process:
        assert process.stdin and process.stdout
        while (line := process.stdout.readline()) != "ready\n":
            if not line:
                raise Unavailable(last_line("".join(output)))
            output.append(line)
        yield output
        recording.peak_kib = total("VmHWM", Path(f"/proc/{process.pid}/status").read_text())
        process.stdin.close()
        output += process.stdout
    recording.ended_busy_ns = busy_ns()
    if process.returncode:
        raise Unavailable(last_line("".join(output)))


def count_events(recording: Recording, path: str) -> None:
    info = json.loads(run("evring", "info", "--json", path))
    recording.events, recording.lost = info["recorded"], info["lost"]


def monotonic_times(field: str) -> Iterator[tuple[int, int]]:
    """Each event of evring.trace: its time by CLOCK_MONOTONIC, and the value of a field."""
    metadata = Path("evring.trace/metadata").read_text()
    seconds, rest = re.findall(r"\toffset(?:_s)? = (-?\d+)", metadata)
    for event in map(json.loads, run("evring", "print", "--json").splitlines()):
        date, _, fraction = event["time"].rstrip("Z").partition(".")
        whole = int(datetime.fromisoformat(date + "Z").timestamp()) - int(seconds)
        yield whole * 10**9 + int(fraction) - int(rest), int(event["fields"][field])


@contextmanager
def evring(rule: str, *options: str) -> Iterator[Recording]:
    recording = Recording()
    with recorder(recording, "evring", "record", "-e", rule, *options, "--", *HOLD):
        yield recording
    recording.size = sum(file.stat().st_size for file in Path("evring.trace").glob("channel*"))
    count_events(recording, "evring.trace")


@contextmanager
def tracefs_setting(name: str, value: str, afterwards: str) -> Iterator[None]:
    (TRACEFS / name).write_text(value)
    try:
        yield
    finally:
        (TRACEFS / name).write_text(afterwards)


def read_ftrace_counters(recording: Recording) -> None:
    stats = "".join(file.read_text() for file in TRACEFS.glob("per_cpu/cpu*/stats"))
    recording.events = total("entries", stats) + total("read events", stats)
    recording.lost = total("(?:overrun|commit overrun|dropped events)", stats)
    recording.size = total("bytes", stats)


@contextmanager
def kprobe(event: str, function: str, kind: str = "p") -> Iterator[None]:
    def tell(line: str) -> None:
        # Opened in any other way, the file would lose all probes.
        file = os.open(TRACEFS / "kprobe_events", os.O_WRONLY | os.O_APPEND)
        os.write(file, line.encode())
        os.close(file)

    tell(f"{kind}:{event.replace(':', '/')} {function}")
    try:
        yield
    finally:
        tell(f"-:{event.replace(':', '/')}")


def ftrace(shape: str | None, condition: str = "0") -> AbstractContextManager[Recording]:
    """With no shape, only trace_printk() writes."""
    return ftrace_event(shape and f"evring_bench:bench_{shape}", condition)


@contextmanager
def ftrace_event(name: str | None, condition: str = "0") -> Iterator[Recording]:
    recording = Recording()
    # An unused buffer reads "7 (expanded: 1408)".
    size = re.findall(r"\d+", (TRACEFS / "buffer_size_kb").read_text())[-1]
    with ExitStack() as stack:
        stack.enter_context(tracefs_setting("buffer_size_kb", str(RING_MIB << 10), size))
        stack.enter_context(tracefs_setting("trace", "", ""))
        stack.enter_context(tracefs_setting("tracing_on", "1", "1"))
        if name:
            event = f"events/{name.replace(':', '/')}"
            stack.enter_context(tracefs_setting(f"{event}/filter", condition, "0"))
            stack.enter_context(tracefs_setting(f"{event}/enable", "1", "0"))
        yield recording
        read_ftrace_counters(recording)


@contextmanager
def function_graph(function: str) -> Iterator[Recording]:
    with tracefs_setting("set_ftrace_filter", function, ""), \
            tracefs_setting("current_tracer", "function_graph", "nop"), \
            ftrace_event(None) as recording:
        yield recording


@contextmanager
def trace_cmd(shape: str) -> Iterator[Recording]:
    recording = Recording()
    # By default it would also compress, which evring is not asked to do.
    with recorder(recording, "trace-cmd", "record", "--compression", "none",
                  "-e", f"evring_bench:bench_{shape}", *HOLD):
        yield recording
        read_ftrace_counters(recording)
    # Its readers are other processes.
    recording.peak_kib = None


@contextmanager
def perf(shape: str) -> Iterator[Recording]:
    recording = Recording()
    with recorder(recording, "perf", "record", "--all-cpus", "--mmap-pages", f"{RING_MIB}M",
                  "--no-buildid", "--no-bpf-event", "--synth", "no", "-o", "perf.data",
                  "-e", f"evring_bench:bench_{shape}", "--", *HOLD):
        yield recording
    count_events(recording, "perf.data")
    with open("perf.data", "rb") as file:
        recording.size, = struct.unpack("48xQ", file.read(56))


@contextmanager
def bpf(build: Path, shape: str) -> Iterator[Recording]:
    recording = Recording()
    with recorder(recording, build / "ringbuf", build / "ringbuf.bpf.o", shape) as output:
        yield recording
    recording.events, recording.size = map(int, output[-1].split())


@contextmanager
def lttng_daemon(build: Path, modules: Path) -> Iterator[None]:
    """Load what build-lttng left in its folder, and put its programs on PATH."""
    tools = modules / "tools/usr"
    consumer, = tools.glob("lib/*/lttng/libexec/lttng-consumerd")
    os.environ["PATH"] += f":{tools}/bin"
    os.environ["LD_LIBRARY_PATH"] = str(consumer.parents[2])
    # It comes with a library, which is not unpacked if the machine has it.
    if (tools / "share/xml/lttng").exists():
        os.environ["LTTNG_SESSION_CONFIG_XSD_PATH"] = str(tools / "share/xml/lttng")
    first = ["lttng-clock", "lttng-wrapper", "lib/lttng-lib-ring-buffer", "lib/lttng-counter",
             "lttng-statedump", "probes/lttng-kprobes", "probes/lttng-kretprobes",
             "probes/lttng-uprobes", "lttng-tracer"]
    with ExitStack() as stack:
        for path in [*(modules / f"src/{name}.ko" for name in first),
                     *modules.glob("src/lttng-*-client*.ko"), build / "evring_bench_lttng.ko"]:
            stack.enter_context(module(path))
        run("lttng-sessiond", "--daemonize", "--consumerd64-path", consumer)
        stack.callback(stop_lttng_daemon)
        yield


def stop_lttng_daemon() -> None:
    daemon = os.pidfd_open(int(Path("/var/run/lttng/lttng-sessiond.pid").read_text()))
    signal.pidfd_send_signal(daemon, signal.SIGTERM)
    select.select([daemon], [], [])
    os.close(daemon)


@contextmanager
def lttng(shape: str) -> Iterator[Recording]:
    recording = Recording()
    run("lttng", "create", "bench", "--output", Path("lttng").absolute())
    try:
        run("lttng", "enable-channel", "--kernel", "--subbuf-size", "1M",
            "--num-subbuf", str(RING_MIB), "ring")
        run("lttng", "enable-event", "--kernel", "--channel", "ring", f"bench_{shape}")
        run("lttng", "start")
        yield recording
        run("lttng", "stop")
        recording.lost = total("Discarded events", run("lttng", "list", "bench"))
    finally:
        run("lttng", "destroy", "bench")
    recording.size = sum(file.stat().st_size for file in Path("lttng/kernel").glob("ring_*"))
