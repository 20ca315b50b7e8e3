# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Whatever a memory dump claims, recovering from it takes little memory and gives a sound trace."""

import json
import os
import random
import resource
import struct
from pathlib import Path

from event_files import Case
from foreign_files import run_measured

SEEDS = Path(os.environ["EVRING_SOURCE"], "tests/fuzz/seeds/dump")
DESCRIPTOR = b"EVRNDUMP"
PACKET_SIZE = 32


class DamagedDumps(Case):
    def check_mutants(self, name, places):
        """Put a large number at one of the places, and change a byte anywhere."""
        seed = int(os.environ.get("EVRING_SEED", 1))
        choices = random.Random(seed)
        statuses = set()
        for number in range(40):
            dump = bytearray((SEEDS / name).read_bytes())
            struct.pack_into(choices.choice(["<I", ">I"]), dump, choices.choice(places),
                             2**choices.randrange(12, 32) - choices.randrange(2))
            dump[choices.randrange(len(dump))] = choices.randrange(256)
            output = f"trace{number}"
            status, memory, said = run_measured(self.folder, "recover", self.save("dump", dump),
                                                "-o", output)
            case = f"mutant {number} of seed {seed}: {said}"
            self.assertIn(status, (0, 1), case)
            self.assertLess(memory, 200, case)
            self.assertNotIn("out of memory", said, case)
            if status:
                self.assertEqual(len(said.splitlines()), 1, case)
                self.assertFalse((self.folder / output).exists(), case)
            else:
                self.evring("check", output)
            statuses.add(status)
        self.assertEqual(statuses, {0, 1})

    def test_any_size_in_an_elf_core(self):
        at = (SEEDS / "core").read_bytes().index(DESCRIPTOR)
        # The ELF headers, the channel's descriptor, and the start of each list after it.
        self.check_mutants("core", [*range(32, 120, 4), *range(at + 16, at + 112, 4), *(
            at + 4096 * block + offset for block in (1, 2, 3) for offset in range(8, 48, 4))])

    def test_any_size_in_a_compressed_dump(self):
        # The sizes in its header, and its sub-header.
        self.check_mutants("compressed", [*range(424, 464, 4), *range(4096, 4200, 4)])

    def test_any_size_in_a_flattened_dump(self):
        # The first piece's place and size, and the sizes in the header that it holds.
        self.check_mutants("flattened", [*range(4096, 4112, 4), *range(4536, 4576, 4)])

    def test_a_packet_larger_than_the_dump_is_not_allocated(self):
        def limit_memory():
            resource.setrlimit(resource.RLIMIT_DATA, (12 << 20, 12 << 20))

        dump = bytearray((SEEDS / "core").read_bytes())
        struct.pack_into("<I", dump, dump.index(DESCRIPTOR) + PACKET_SIZE, 16 << 20)
        self.evring("recover", self.save("dump", dump), "-o", "t", preexec_fn=limit_memory)
        self.assertIn("dump is cut short or damaged", self.said)

    def test_the_trace_says_if_its_loss_may_be_undercounted(self):
        for size, undercounted in (-10000, False), (8192, True):
            self.evring("recover", self.save("cut", (SEEDS / "core").read_bytes()[:size]), "-fo",
                        "t")
            reason = json.loads(self.evring("info", "--json", "t"))["incomplete_reason"]
            self.assertEqual("more may be lost than is counted" in reason, undercounted, reason)
