# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""With every tracepoint on in both, evring names what ftrace names, and nothing otherwise."""

import collections
import json
import os
import re
import subprocess
from pathlib import Path

import ctf_maker as m
from ctf_maker import TraceCase

SOURCE = Path(os.environ["EVRING_SOURCE"])

# One CPU gives both tracers the same order. The recorder is stopped, since it leaves itself out.
SCRIPT = """
set -e
here=$PWD
modprobe -a loop ext4 crc32c_generic
cp disk.img /tmp
cd /sys/kernel/tracing
echo 65536 >buffer_size_kb
echo 0 >tracing_on
echo 1 >events/enable
evring record -o /tmp/trace -e '*' -b 128M 2>/tmp/log &
until grep -q 'recording to' /tmp/log; do sleep 0.2; done
kill -STOP $!
echo 1 >tracing_on
echo 777 >/proc/self/oom_score_adj
busybox sh -ec '
    mkdir /tmp/disk
    mount -o loop /tmp/disk.img /tmp/disk
    cd /tmp/disk
    mkdir folder
    dd if=/dev/zero of=folder/file bs=64k count=8 conv=fsync
    ln -s folder link; mv folder/file moved; ls -l; truncate -s 1000 moved; sync
    echo 3 >/proc/sys/vm/drop_caches
    cat moved >/dev/null; rm moved
    echo 1 >/proc/sys/vm/compact_memory
    cd /; umount /tmp/disk
    nc -l -p 7000 </dev/null & sleep 0.3; echo hello | nc 127.0.0.1 7000; wait
    nc 127.0.0.1 7001 || ping -c 1 127.0.0.1' >/dev/null 2>&1
echo 778 >/proc/self/oom_score_adj
echo 0 >tracing_on
kill -CONT $!; kill -TERM $!; wait $!
echo 0 >events/enable
cp trace /tmp/ftrace
grep -rzo 'print fmt.*' --include=format events >/tmp/formats
cp -r /tmp/trace /tmp/ftrace /tmp/formats $here
"""
# The kernel does not always fill these in, so each tracer shows what its buffer held before.
UNASSIGNED = {("fib_table_lookup", "gw4"), ("fib_table_lookup", "gw6"),
              ("neigh_create", "primary_key6"), ("neigh_create", "primary_key4")}
LINE = re.compile(r" \d+\.\d{6}: (\w+)(: |\(| -> )(.*)")
WORD = re.compile(r"(?<![\w])[A-Za-z_]\w*")
NUMBER = re.compile(r"(?<![\w.])-?(?:0x)?[0-9a-f]+(?![\w])")


def between_marks(events, value):
    start, stop = (next(i for i, (name, data) in enumerate(events)
                        if name == "oom_score_adj_update" and value(data) == mark)
                   for mark in (777, 778))
    by_kind = collections.defaultdict(list)
    for name, data in events[start:stop]:
        by_kind[name].append(data)
    return by_kind


def flat(values):
    for value in values:
        yield from flat(value) if isinstance(value, list) else [value]


def spellings(value):
    """The ways in which a print format may show a number, whole or as a narrower type."""
    if isinstance(value, str) and not re.fullmatch("0x[0-9A-F]+", value):
        return set(NUMBER.findall(value))
    number = int(value, 16) if isinstance(value, str) else int(value)
    forms = set()
    for bits in 16, 32, 64:
        cut = number % 2**bits
        forms |= {f"{cut}", f"{cut:x}", f"{cut:o}", f"{cut - (cut >> bits - 1 << bits)}"}
    return forms


def plain(number):
    return re.sub(r"^(-?)(0x)?0*(?=.)", r"\1", number)


class EveryTracepoint(TraceCase):
    def wrong_names(self, event, line):
        """Those of evring's names that ftrace's line lacks."""
        for field, label in event.get("labels", {}).items():
            if (event["event"], field) in UNASSIGNED:
                continue
            if re.fullmatch(r"\d+:\d+", label):
                # Some formats leave their device out, or show it in another way.
                shown = re.search(r"\b\d+[,:]\d+\b", line)
                names = [label] if shown and label.replace(":", ",") not in line else []
            else:
                names = re.sub(r"\+0x.*|\|0x.*", "", label).replace("+", "|").split("|")
            yield from (f"{field}={name}" for name in names if name not in line)

    def missing(self, event, line, fixed):
        """The words and numbers of ftrace's line that neither its format nor evring has."""
        values = [*flat(event["fields"].values()), *event.get("labels", {}).values()]
        words = set(WORD.findall(f"{fixed} {' '.join(event['fields'])} {json.dumps(values)}"))
        # Some formats put nothing between their flags.
        words |= {label.replace("|", "") for label in event.get("labels", {}).values()}
        numbers = {plain(form) for value in [*values, fixed] for form in spellings(value)}
        # A symbol's size, and the module that evring shows apart.
        line = re.sub(r"\+0x\w+/0x\w+", "", line)
        for number in NUMBER.findall(line):
            if number not in words and plain(number) not in numbers:
                yield "a number"
        for word in WORD.findall(NUMBER.sub(" ", line)):
            if word not in words and not any(word.startswith(known) or word.endswith(known)
                                             for known in WORD.findall(fixed) if known != "s"):
                yield word

    def test_names_and_values_are_ftraces(self):
        self.assertEqual(m.run("mke2fs", "-qt", "ext4", self.folder / "disk.img", "16M").returncode,
                         0)
        guest = subprocess.run([SOURCE / "scripts/vm", "--cpus", "1", "--append",
                                "no_hash_pointers", "bash", "-c", SCRIPT],
                               cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(guest.returncode, 0, guest.stderr)
        formats = {name: re.sub(r"%[-#0-9.*hlLz]*(p\w*|\w)", " ", text) for name, text in
                   re.findall(r'/(\w+)/format:print fmt: "((?:[^"\\]|\\.)*)"',
                              (self.folder / "formats").read_text())}
        lines = []
        for name, form, text in LINE.findall((self.folder / "ftrace").read_text(errors="replace")):
            side = {": ": "sys_", "(": "sys_enter_", " -> ": "sys_exit_"}[form]
            lines.append((name.replace("sys_", side, 1), text))
        theirs = between_marks(lines, lambda text: int(text.rpartition("=")[2]))
        ours = between_marks([(event["event"], event)
                              for event in self.printed(self.folder / "trace")
                              if event["provider"] != "kmsg"],
                             lambda event: event["fields"]["oom_score_adj"])

        self.assertEqual({(name, len(events)) for name, events in ours.items()},
                         {(name, len(lines)) for name, lines in theirs.items()})
        wrong, lacking = collections.defaultdict(set), collections.defaultdict(set)
        for name, events in ours.items():
            for event, line in list(zip(events, theirs[name]))[::len(events) // 100 + 1]:
                for each in self.wrong_names(event, line):
                    wrong[name].add(f"{each} in {line}")
                for each in self.missing(event, line, formats[name]):
                    lacking[name].add(each)
        print(f"# {len(ours) - len(lacking)} of {len(ours)} kinds are the same. The rest lack:")
        for name, what in sorted(lacking.items()):
            print(f"#   {name}: {', '.join(sorted(what)[:5])}: {theirs[name][0][:150]}")
        self.assertEqual({name: min(what) for name, what in wrong.items()}, {})
        self.assertGreater(len(ours), 200)
        # Numbers that ftrace computes as it prints, such as a page's address, are no names.
        self.assertLessEqual(sum(what != {"a number"} for what in lacking.values()),
                             len(ours) * 0.05)
