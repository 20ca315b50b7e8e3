# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What compiles at a call site and what does not, in a module outside the tree."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

HEAD = """#include <linux/module.h>
#include <evring/trace.h>
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("test");
EVRING_PROVIDER(p, "P");
"""

GOOD = HEAD + """
static int __init start(void)
{
    int only_traced = 3;

    evring_write(p, "E", EVRING_INFO, 0, EVRING_S32("n", only_traced), EVRING_STR("s", "text"));
    if (evring_enabled(p, "E", EVRING_INFO, 0))
        evring_printf(p, EVRING_INFO, "%d", only_traced);
    evring_snapshot();
    return 0;
}
module_init(start);
"""

DECLARATIONS = """
enum { DOWN, UP };
#define F_ONE BIT(0)
#define F_TWO BIT(1)
#define FEATURES F_ONE, F_TWO
extern u64 wide;
extern void *pointer;
extern int pair[2];
extern struct nic { int state; } *nic;
extern const char *label;
void mistake(void);
"""
FIELDS = '"E", EVRING_INFO, 0, EVRING_U8("before", 1), {}, EVRING_STR("after", label)'

# Each is the end of a call of evring_write(p, ...), and words from its first error.
MISTAKES = [(FIELDS.format(field), words) for field, words in [
    ('EVRING_U32("n", wide)', '"n": the value is wider than its field; use a wider field'),
    ('EVRING_U8("n", 256)', '"n": the value is wider than its field'),
    ('EVRING_U64("n", pointer)', '"n": not an integer; a pointer needs EVRING_PTR'),
    ('EVRING_U32("n", *nic)', '"n": not an integer'),
    ('EVRING_PTR("n", wide)', '"n": not a pointer; an address needs EVRING_HEX64'),
    ('EVRING_STR("s", nic->state)', '"s": not a string; an integer needs EVRING_U32'),
    ('EVRING_ZSTR("s", 0)', '"s": not a string'),
    ('EVRING_STR("s", nic)', '"s": the characters have the wrong size'),
    ('EVRING_STRN16("s", "narrow", 3)', '"s": the characters have the wrong size'),
    ('EVRING_ARRAY("a", wide, 2)', '"a": not a pointer; give the address of the first element'),
    ('EVRING_CONST_ARRAY("a", pair, 3)', '"a": a constant array has 1 to 512 bytes'),
    ('EVRING_VALUE(*nic)', '"*nic": not an integer, a pointer or a string; name one of its'),
    ('EVRING_MAC("m", wide)', "not a pointer; give the address of its 6 bytes"),
    ('EVRING_MAC("m", (u8[4]){})', '"m": the array is too short; it must have 6 bytes'),
    ('EVRING_ENUM("e", label, DOWN, UP)', '"e": not an integer'),
    ('EVRING_ENUM("e", wide)', "list the constants after the value"),
    ('EVRING_ENUM(wide, DOWN, UP)', "wide: a name is a string literal"),
    ('EVRING_DEV(label, 1)', "label: a name is a string literal"),
    ('EVRING_ENUM("e", wide, DOWN, UPP)', "'UPP' undeclared"),
    ('EVRING_FLAGS("f", wide, FEATURES)', "lost its names; define it with EVRING_NAMES"),
    ('EVRING_U32("n", nic->staet)', "no member named 'staet'; did you mean 'state'?"),
    ('EVRING_STR("s", nic->name)', "no member named 'name'"),
    ('EVRING_VALUE(nic->name)', "no member named 'name'"),
    ('EVRING_U32("n", undeclared)', "'undeclared' undeclared"),
    ('EVRING_U8("", 1)', '"": a name is a string literal'),
    ('EVRING_U8(label, 1)', "label: a name is a string literal"),
    ('EVRING_U31("n", 1)', 'EVRING_U31("n", 1) is not a field; write EVRING_U32(name, value)'),
    ('EVRING_STRUCT("s", wide)', "wide is not a field"),
    ('EVRING_U32("n")', '"EVRING_U32" requires 2 arguments'),
    ('EVRING_START(nic)', "make one with evring_activity_id()"),
    ('EVRING_ID(65536, 0)', "an id or a tag has 16 bits"),
    ('EVRING_RELATED(evring_activity_id(NULL, 1))', "only with it"),
]] + [
    ('"E", EVRING_INFO, EVRING_U8("n", 1)', "give a level and a keyword"),
    ('"E", 0, 0', "a level is one of"),
    ('"E", 6, 0', "a level is one of"),
    ('"", EVRING_INFO, 0', "a name is a string literal"),
    ('"a\\0b", EVRING_INFO, 0', "a name is a string literal"),
]
STATEMENTS = [(f"evring_write(p, {call})", words) for call, words in MISTAKES] + [
    ('evring_write(q, "E", EVRING_INFO, 0)', "'__evring_provider_q' undeclared"),
    ('evring_printf(p, EVRING_INFO, "%d", label)', "expects argument of type 'int'"),
    ('} EVRING_PROVIDER(q, "a b"); static inline void more(void) {', "no space or colon"),
    ('} EVRING_PROVIDER(r, "R", EVRING_GROUP("X")); static inline void more(void) {',
     "small letters only"),
]


class CallSites(unittest.TestCase):
    def build(self, sources, *flags):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name, source in sources.items():
            (folder / f"{name}.c").write_text(source)
        (folder / "Kbuild").write_text("".join(f"obj-m += {name}.o\n" for name in sources))
        cross = (["ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-"]
                 if Path(os.environ["EVRING_BUILD"]).name == "arm64" else [])
        result = subprocess.run(
            ["make", "-s", "-k", "-C", os.environ["KDIR"], f"M={folder}", *cross,
             "CONFIG_DEBUG_INFO_BTF_MODULES=",
             f"KCFLAGS=-Werror -I{os.environ['EVRING_SOURCE']}/include " + " ".join(flags),
             f"KBUILD_EXTRA_SYMBOLS={os.environ['EVRING_BUILD']}/Module.symvers", "modules"],
            capture_output=True, text=True, env={**os.environ, "MAKEFLAGS": "", "LC_ALL": "C"})
        return result, folder

    def test_a_single_file_module_builds_with_or_without_evring(self):
        result, folder = self.build({"on": GOOD, "off": "#define EVRING_DISABLE\n" + GOOD})
        self.assertEqual(result.returncode, 0, result.stderr)
        on, off = (folder / "on.ko").read_bytes(), (folder / "off.ko").read_bytes()
        self.assertIn(b"depends=evring\0", on)
        self.assertIn(b"evring_site_layout_", on)
        self.assertIn(b"depends=\0", off)
        self.assertNotIn(b"evring site\0", off)

    def test_a_mistake_gives_a_short_error_that_says_what_to_do(self):
        result, _ = self.build({f"bad{number}": f"{HEAD}{DECLARATIONS}void mistake(void)\n"
                                                f"{{\n\t{statement};\n}}\n"
                                for number, (statement, _) in enumerate(STATEMENTS)})
        # make's own line follows the errors of each file.
        parts = re.split(r"^make.*?\b(bad\d+)\.o\] Error.*\n", result.stderr, flags=re.M)
        errors = dict(zip(parts[1::2], parts[::2]))
        for number, (statement, words) in enumerate(STATEMENTS):
            with self.subTest(statement):
                lines = re.sub("[‘’]", "'", errors[f"bad{number}"]).replace("\\", "").splitlines()
                first = next(line for line in lines if "error: " in line)
                self.assertIn(words, first, "\n".join(lines))
                self.assertIn(f"bad{number}.c:", first)
                self.assertLess(len(lines), 25, "\n".join(lines))
