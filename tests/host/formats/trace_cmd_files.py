# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Builds trace.dat files without evring's help, and holds evring's reading against trace-cmd's."""

import codecs
import collections
import re
import struct
import subprocess

from event_files import Case, tracefs_format
from foreign_files import nanoseconds

PAGE = 4096
Record = collections.namedtuple("Record", "instance comm tid cpu time name text")
LINE = re.compile(r"^(?:(\S+): )? *(.*?)-(\d+) +\[(\d+)\](?: +\S+)?? +(\d+)\.(\d{9}): (\w+): *",
                  re.MULTILINE)

# As evring reads bytes that are not UTF-8
codecs.register_error("latin", lambda error: (chr(error.object[error.start]), error.start + 1))


class TraceDat:
    """A file of version 6, with one page for each call of page()."""

    def __init__(self, order="<", long_size=8, nr_cpus=2):
        self.order, self.long_size = order, long_size
        self.long = "Q" if long_size == 8 else "I"
        self.formats, self.options = [], []
        self.kallsyms = self.printk = self.tasks = ""
        self.cpus = [b""] * nr_cpus

    def pack(self, layout, *values):
        return struct.pack(self.order + layout.replace("L", self.long), *values)

    def event(self, system, name, fields, print_format='""'):
        """Each field is a declaration, a size and a sign. They follow each other."""
        placed, offset = [], 8
        for declaration, size, signed in fields:
            placed.append((declaration, offset, size, signed))
            offset += size
        self.formats.append(
            (system, tracefs_format(name, len(self.formats) + 1, placed, print_format)))
        return len(self.formats)

    def record(self, number, data, tid=7, flags=0):
        body = self.pack("HBBi", number, flags, 0, tid) + data
        return body + bytes(-len(body) % 4)

    def word(self, kind, delta):
        return self.pack("I", delta << 5 | kind if self.order == "<" else kind << 27 | delta)

    def page(self, cpu, records, missed=None):
        """Of (time, record) pairs. A count of -1 for missed leaves it unknown."""
        body, last = b"", records[0][0]
        for time, data in records:
            if time - last >> 27:
                body += self.word(30, (time - last) % 2**27) + self.pack("I", time - last >> 27)
                last = time
            body += (self.word(len(data) // 4, time - last) if len(data) <= 112 else
                     self.word(0, time - last) + self.pack("I", len(data) + 4)) + data
            last = time
        flags = 0 if missed is None else 1 << 31 if missed < 0 else 3 << 30
        page = self.pack("QL", records[0][0], len(body) | flags) + body
        self.cpus[cpu] += (page + self.pack("L", max(missed or 0, 0))).ljust(PAGE, b"\0")

    def counted(self, layout, text):
        return self.pack(layout, len(text.encode())) + text.encode()

    def bytes(self):
        line = "\tfield: %s;\toffset:%d;\tsize:%d;\tsigned:0;\n"
        start = 8 + self.long_size
        page = (line % ("u64 timestamp", 0, 8) + line % ("local_t commit", 8, self.long_size) +
                line % ("int overwrite", 8, 1) + line % ("char data", start, PAGE - start))
        out = b"\x17\x08\x44tracing6\0" + self.pack("BBI", self.order == ">", self.long_size, PAGE)
        out += b"header_page\0" + self.counted("Q", page) + b"header_event\0" + bytes(8)
        own = [text for system, text in self.formats if system == "ftrace"]
        out += self.pack("I", len(own)) + b"".join(self.counted("Q", text) for text in own)
        out += self.pack("I", len(self.formats) - len(own))
        for system, text in self.formats:
            if system != "ftrace":
                out += system.encode() + b"\0" + self.pack("I", 1) + self.counted("Q", text)
        out += self.counted("I", self.kallsyms) + self.counted("I", self.printk)
        out += self.counted("Q", self.tasks) + self.pack("I", len(self.cpus)) + b"options  \0"
        for number, text in self.options:
            out += self.pack("H", number) + self.counted("I", text + "\0")
        out += bytes(2) + b"flyrecord\0"
        offset = first = -(-(len(out) + 16 * len(self.cpus)) // PAGE) * PAGE
        for data in self.cpus:
            out += self.pack("QQ", offset, len(data))
            offset += len(data)
        return out.ljust(first, b"\0") + b"".join(self.cpus)


def report(path, *options):
    """What trace-cmd prints of each record, and then all of its output."""
    text = subprocess.run(["trace-cmd", "report", "-t", *options, path], check=True,
                          capture_output=True).stdout.decode(errors="latin")
    lines = list(LINE.finditer(text))
    ends = [line.start() for line in lines[1:]] + [len(text)]
    return [Record(line[1], line[2], int(line[3]), int(line[4]), int(line[5] + line[6]), line[7],
                   re.sub(r"\n.*CPU:\d+ \[\d* ?EVENTS DROPPED\]", "",
                          text[line.end():end]).rstrip("\n"))
            for line, end in zip(lines, ends)], text


def time_of(event):
    return event["time_ns"] if "T" not in str(event["time"]) else nanoseconds(event)


class TraceCmdCase(Case):
    def check_fields(self, event, raw):
        names = "|".join(map(re.escape, event["fields"]))
        parts = re.split(rf"(?:^| )({names})=", raw) if names else [""]
        printed = dict(zip(parts[1::2], parts[2::2]))
        for name, value in event["fields"].items():
            text = printed[name]
            label = event.get("labels", {}).get(name, "")
            # trace-cmd looks some addresses up, and a string's in the wrong byte order.
            if text.startswith("ARRAY[") or isinstance(value, list) or name == "why" or (
                    text and label.startswith(text.split(" ")[0])):
                continue
            if re.fullmatch(r"-?\d+|0x[0-9a-f]+", text) and re.fullmatch(
                    r"-?\d+|0x[0-9A-F]+|True|False", str(value)):
                ours = int(value, 0) if isinstance(value, str) else int(value)
                theirs = int(text, 16 if "x" in text else 10)
                self.assertIn(ours - theirs, [0, *(sign << bits for sign in (1, -1)
                                                   for bits in (8, 16, 32, 64))], (name, raw))
            else:
                self.assertEqual(str(value).strip(), text.strip(), raw)

    def check_against_trace_cmd(self, name):
        """Events, times, CPUs, threads and values are equal. Return evring's events."""
        events = [e for e in self.events(name) if e["provider"] != "evring"]
        raw, cooked = report(self.folder / name, "-R")[0], report(self.folder / name, "-N")[0]
        stacks = [record for record in raw if record.name == "kernel_stack"]
        self.assertEqual(len(stacks), sum("stack" in event for event in events))
        theirs = sorted((pair for pair in zip(raw, cooked) if pair[0].name != "kernel_stack"),
                        key=lambda pair: (pair[0].time, pair[0].cpu, pair[0].instance or ""))
        ours = sorted((e for e in events if e["event"] != "kernel_stack"),
                      key=lambda event: (time_of(event), event["cpu"]))
        self.assertEqual([(time_of(e), e["cpu"], e["tid"]) for e in ours],
                         [(r.time, r.cpu, r.tid) for r, _ in theirs])
        for event, (record, line) in zip(ours, theirs):
            if line.comm != "<...>":
                self.assertEqual(event["comm"], line.comm)
            if record.name in ("print", "bprint", "bputs"):
                self.assertEqual(event["fields"]["text"].strip(),
                                 line.text.split(": ", 1)[1].strip())
            elif event["provider"] == "func" and "opcode" in event:
                self.assertEqual(record.name, f"funcgraph_{('entry', 'exit')[event['opcode'] - 1]}")
                self.assertIn(event["event"], line.text)
            else:
                self.assertEqual(event["event"], record.name)
                self.check_fields(event, record.text)
        return events
