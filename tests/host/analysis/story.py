# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Traces whose every time is known, told event by event."""

import json
import struct

from ctf_maker import ERRNO, FLOAT, HEX, SIGNED, V32, V64, Z8, Trace, TraceCase, define

START, STOP = 1, 2
KERNEL = 4
KERNEL_PROVIDERS = {"sched", "block", "irq", "irq_vectors", "workqueue", "timer", "raw_syscalls"}
RUNNABLE, SLEEPING, DEAD = 0, 2, 0x10
IDLE = ("swapper", 0)


class Typed:
    """A field that a plain int, float or str does not describe."""

    def __init__(self, value, encoding=V32, form=SIGNED, meaning=""):
        self.value, self.encoding, self.form, self.meaning = value, encoding, form, meaning


def result(value):
    return Typed(value, meaning=";evring.result")


def pointer_result(value):
    return Typed(value, V64, HEX, ";evring.result")


def errno(value):
    return Typed(value, form=ERRNO)


def pointer(value):
    return Typed(value, V64, HEX)


def encode(name, value):
    """A field's definition and its bytes."""
    if isinstance(value, str):
        return define(name, Z8), value.encode() + b"\0"
    if isinstance(value, float):
        return define(name, V64, FLOAT), struct.pack("<d", value)
    if isinstance(value, int):
        value = Typed(value, V64, 0)
    size = 4 if value.encoding == V32 else 8
    return (define(name + value.meaning, value.encoding, value.form),
            (value.value % 2**(8 * size)).to_bytes(size, "little"))


class Story:
    """Events in any order. Each report of loss ends a packet."""

    def __init__(self, *context, **trace):
        self.trace = Trace(["tid", *context], **trace)
        self.classes, self.items = {}, []

    def add(self, time, name, *ids, opcode=0, level=4, cpu=0, tid=1, values=None, context=b"",
            provider="Acme", lost=0):
        parts = [encode(*item) for item in (values or {}).items()]
        fields, data = (b"".join(part[side] for part in parts) for side in (0, 1))
        provider, _, name = name.rpartition(":") if ":" in name else (provider, "", name)
        key = provider, name, len(ids), opcode, level, fields
        if key not in self.classes:
            self.classes[key] = self.trace.declare(
                name, fields, f"{provider}_L{level}K0", ids=len(ids), opcode=opcode,
                flags=KERNEL if provider in KERNEL_PROVIDERS else 0, lost=(lost, 0, 0, 0))
        body = struct.pack("<i", tid) + context + b"".join(n.to_bytes(16, "big") for n in ids)
        self.items.append((time, cpu, (self.classes[key], time, body + data)))

    def start(self, time, *ids, name="Request", **more):
        self.add(time, name, *ids, opcode=START, **more)

    def stop(self, time, *ids, name="Complete", **more):
        self.add(time, name, *ids, opcode=STOP, **more)

    def pair(self, begin, end, number, **values):
        self.start(begin, number, values=values)
        self.stop(end, number, cpu=1)

    def call(self, begin, end, name, number, *caller, ret=0, tid=1, **values):
        self.start(begin, number, *caller, name=f"func:{name}", tid=tid, values=values)
        self.stop(end, number, name=f"func:{name}", tid=tid, values={"ret": result(ret)})

    def switch(self, time, before, after, cpu=0, state=RUNNABLE):
        self.add(time, "sched:sched_switch", cpu=cpu, tid=before[1], values={
            "prev_comm": before[0], "prev_pid": Typed(before[1]), "prev_state": state,
            "next_comm": after[0], "next_pid": Typed(after[1])})

    def wake(self, time, task, by, cpu=0, name="sched_waking"):
        self.add(time, f"sched:{name}", cpu=cpu, tid=by[1],
                 values={"comm": task[0], "pid": Typed(task[1])})

    def interrupt(self, begin, end, name, tid, cpu=0):
        self.add(begin, "irq:irq_handler_entry", cpu=cpu, tid=tid, values={"irq": 9, "name": name})
        if end:
            self.add(end, "irq:irq_handler_exit", cpu=cpu, tid=tid, values={"irq": 9})

    def lose(self, since, time, count, cpu=0):
        self.items += [(since, cpu, 0), (time, cpu, count)]

    def save(self, path, packet_events=None, **options):
        for cpu in sorted({item[1] for item in self.items}):
            stream, records = self.trace.stream(cpu), []
            for time, _, item in sorted((item for item in self.items if item[1] == cpu),
                                        key=lambda item: item[0]):
                if isinstance(item, int):
                    stream.packet(records, end=time, full=item)
                    records = []
                    continue
                records.append(item)
                if len(records) == packet_events:
                    stream.packet(records)
                    records = []
            stream.packet(records, last=True)
        return self.trace.save(path, **options)


class StoryCase(TraceCase):
    def setUp(self):
        super().setUp()
        self.begin_anew()

    def begin_anew(self, *context):
        self.story = Story(*context)
        self.path = self.folder / f"trace{len(list(self.folder.iterdir()))}"

    def ask(self, *arguments, status=0):
        """Run a command on the story."""
        if not self.path.exists():
            self.story.save(self.path)
        return self.evring(*arguments, self.path, status=status)

    def answer(self, command, *options, status=0):
        return json.loads(self.ask(command, "--json", *options, status=status).stdout)

    def report(self, *options):
        return {kind["event"]: kind for kind in self.answer("report", *options)["kinds"]}

    def durations(self, *options):
        return {name: [slow["duration_ns"] for slow in kind["slowest"]]
                for name, kind in self.report("-n", "100", *options).items()}

    def refusal(self, *arguments, status=1):
        return self.ask(*arguments, status=status).stderr
