# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A sender of datagrams learns what became of them."""

import contextlib
import os
import signal
import socket
import struct

import ctf_maker as m
import relay_test

NAMESPACE = ["unshare", "-rn", "sh", "-c",
             'PATH=$PATH:/usr/sbin:/sbin && ip link set lo up && eval "$0" && exec "$@"']
# The route makes ::1 the source of what goes to fd00::2, as 127.0.0.1 is for 127.0.0.2.
SECOND_IPV6 = ("ip address add fd00::2 dev lo nodad && "
               "ip route add local fd00::2 dev lo src ::1 table local metric 1 && "
               "ip route del local fd00::2 dev lo table local proto kernel")


class Wildcards(relay_test.RelayCase):
    def require_answers(self, wildcard, target, setup="true"):
        within = [*NAMESPACE, setup]
        if m.run(*within, "true").returncode:
            self.skipTest("needs a network namespace with these addresses")
        key, source = self.key(), self.source()
        relay = self.relay(*key, udp=wildcard, within=within)
        convert = ["nsenter", "-U", "-n", "--preserve-credentials", "-t", str(relay.process.pid),
                   "evring", "convert", source, f"udp://{target}:{relay.address(relay.udp)[1]}"]
        refused = m.run(*convert, *self.key("other"))
        self.assertEqual(refused.returncode, 1)
        self.assertIn("different keys", refused.stderr)
        accepted = m.run(*convert, *key)
        self.assertEqual(accepted.returncode, 0, accepted.stderr)
        self.assertEqual(self.printed(relay.folder), self.printed(source))

    def test_ipv4_answers_come_from_the_address_that_was_sent_to(self):
        self.require_answers("0.0.0.0", "127.0.0.2")

    def test_so_do_ipv4_answers_of_an_ipv6_socket(self):
        self.require_answers("[::]", "127.0.0.2", "ip -6 route get ::1 >/dev/null")

    def test_so_do_ipv6_answers(self):
        self.require_answers("[::]", "[fd00::2]", SECOND_IPV6)


class Silence(relay_test.RelayCase):
    def test_a_sender_that_was_never_answered_fails(self):
        with socket.socket(type=socket.SOCK_DGRAM) as mute:
            mute.bind(("127.0.0.1", 0))
            url, source = f"udp://127.0.0.1:{mute.getsockname()[1]}", self.source()
            for format, words in ("ctf", "never answered"), ("heph", "did not confirm"):
                self.assertRegex(self.evring("convert", "--to", format, source, url,
                                             status=1).stderr,
                                 rf"\Aevring: [^\n]*{words}[^\n]*\n\Z")

    def test_a_lost_heph_packet_fails_its_sender(self):
        with contextlib.closing(relay_test.BadWire(self.relay(), repeats=False)) as wire:
            sender = self.evring("convert", "--to", "heph", self.source(), wire.url, status=1)
        self.assertIn("did not confirm all packets", sender.stderr)

    def test_a_heph_file_is_incomplete_if_the_relay_stops_before_its_sender_pauses(self):
        relay = self.relay()
        relay.process.send_signal(signal.SIGSTOP)
        os.waitpid(relay.process.pid, os.WUNTRACED)
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.sendto(struct.pack(">4I3QH", 0xc1fc1fb7, 43, 0, 0, 0, 0, 0, 1) + b"A",
                          relay.address(relay.udp))
        relay.process.terminate()
        relay.process.send_signal(signal.SIGCONT)
        self.assertEqual(relay.process.wait(), 0)
        info = self.info(*relay.traces())
        self.assertEqual((info["recorded"], info["complete"]), (1, False))
