"""The network Gofer on its own, as a Sentry that has been broken into would meet it."""
import errno
import fcntl
import ipaddress
import itertools
import os
import pathlib
import socket
import struct
import subprocess

import rig
import support
from support_network import NAME, NetworkTest

ALLOWLIST, CONTAINER = 2, 4
SENTRY_FD, SETTINGS_FD = 3, 4
HELLO, TRY_BIND, CONNECT, CONNECT_SOCKET, LISTEN, OPEN_UDP, CHECK_UDP, SET_OPTION, ABORT = 1, *range(4, 12)
DATA, CONNECTED, ERROR, DATAGRAM = 1, 3, 4, 6
NOWHERE = ("::", 0)


def endpoint(address, port):
    return ipaddress.ip_address(address if ":" in address else f"::ffff:{address}").packed + struct.pack("<H", port)


def frame(kind, payload=b"", remote=NOWHERE, local=NOWHERE):
    return struct.pack("<B16x", kind) + endpoint(*local) + endpoint(*remote) + payload


def settings(mode, rules):
    listed = b"".join(struct.pack("<I", len(rule) + 1) + rule.encode() + b"\0" for rule in rules)
    return struct.pack("<QII?I", 0, mode, 0, True, len(rules)) + listed + bytes(26)


class GoferTest(NetworkTest):
    def start_gofer(self, *rules, mode=ALLOWLIST):
        self.link, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.addCleanup(self.link.close)
        self.link.settimeout(self.patience_s)
        with theirs, open(os.memfd_create("settings"), "wb", buffering=0) as stored:
            stored.write(settings(mode, rules))

            def place():
                copies = [fcntl.fcntl(file, fcntl.F_DUPFD, 100) for file in (theirs, stored)]
                for copy, number in zip(copies, (SENTRY_FD, SETTINGS_FD)):
                    os.dup2(copy, number)
                os.closerange(SETTINGS_FD + 1, 1000)

            program = pathlib.Path(support.Settings.sentry).with_name("sentry-net-gofer")
            self.gofer = subprocess.Popen([program], preexec_fn=place, close_fds=False, stderr=subprocess.PIPE,
                                          text=True, env={})
        self.addCleanup(self.gofer.__exit__, None, None, None)
        self.addCleanup(self.gofer.kill)
        self.assertEqual(self.call(HELLO, number=1)[0], 0)

    def call(self, kind, channel=0, local=NOWHERE, remote=NOWHERE, number=0):
        """The errno, the channel's id and its socket."""
        self.link.send(struct.pack("<BQ", kind, channel) + endpoint(*local) + endpoint(*remote) +
                       struct.pack("<IIi", 0, number, 0))
        reply, descriptors, _, _ = socket.recv_fds(self.link, 1 << 16, 1)
        error, channel = struct.unpack_from("<iQ", reply)
        end = socket.socket(fileno=descriptors[0]) if descriptors else None
        if end:
            self.addCleanup(end.close)
            end.settimeout(self.patience_s)
        return -error, channel, end

    def test_it_is_confined(self):
        self.start_gofer()
        status = pathlib.Path(f"/proc/{self.gofer.pid}/status").read_text()
        for line in "Seccomp:\t2", "NoNewPrivs:\t1", "CapPrm:\t0000000000000000", "Threads:\t1":
            self.assertIn(line + "\n", status)

    def test_it_hands_over_only_a_channel_and_ignores_a_chosen_source(self):
        server = self.serve(handle=lambda connection: connection.getpeername())
        self.start_gofer(f"{rig.PUBLIC}:{server.port}")
        error, _, end = self.call(CONNECT, local=(rig.PRIVATE, 7002), remote=(rig.PUBLIC, server.port))
        self.assertEqual((error, end.family, end.type), (0, socket.AF_UNIX, socket.SOCK_SEQPACKET))
        (source,) = server.await_results(1)
        self.assertEqual(source[0], rig.PUBLIC)
        self.assertNotEqual(source[1], 7002)

    def test_what_the_settings_do_not_grant_is_refused(self):
        server = self.serve()
        self.start_gofer(NAME)
        for expected, kind, fields in (
                (errno.EACCES, CONNECT, dict(remote=(rig.PUBLIC, server.port))),
                (errno.EACCES, CONNECT, dict(remote=("198.19.1.0", 443))),
                (errno.ENOENT, LISTEN, dict(local=(rig.PUBLIC, 7002))),
                (errno.EPERM, TRY_BIND, dict(local=(rig.PUBLIC, 7002))),
                (errno.ECONNREFUSED, CONNECT_SOCKET, dict(number=0)),
                (errno.ENOTCONN, ABORT, dict(channel=99)),
                (errno.EPROTONOSUPPORT, HELLO, dict(number=2))):
            self.assertEqual(self.call(kind, **fields)[::2], (expected, None), kind)
        self.assertEqual(server.accepted, 0)

    def test_no_series_of_requests_reaches_what_is_denied(self):
        denied, allowed, datagrams = self.serve(), self.serve(), self.udp_socket(port=7002)
        self.start_gofer(f"{rig.PUBLIC}:{allowed.port}", f"{rig.PUBLIC}:7003/udp")
        places = [(rig.PUBLIC, port) for port in (denied.port, allowed.port, 7002, 7003)]
        channel = 0
        for remote, local, kind in itertools.product(places, [NOWHERE, places[0]], range(TRY_BIND, ABORT + 1)):
            error, opened, end = self.call(kind, channel, local, remote)
            if kind == CONNECT:
                self.assertEqual(error, 0 if remote == places[1] else errno.EACCES)
            if end:
                channel = opened
                end.send(frame(DATAGRAM, b"x", places[2]))
                self.assertIn(end.recv(100)[0], (CONNECTED, ERROR))
        self.assertEqual(self.call(CONNECT, remote=places[1])[2].recv(100)[0], CONNECTED)
        datagrams.setblocking(False)
        self.assertRaises(BlockingIOError, datagrams.recv, 1)
        self.assertEqual(denied.accepted, 0)

    def test_each_datagram_is_checked_without_being_asked(self):
        denied, allowed = self.udp_socket(port=7002), self.udp_socket(port=7003)
        self.start_gofer(f"{rig.PUBLIC}:7003/udp")
        _, channel, end = self.call(OPEN_UDP, local=(rig.PUBLIC, 7004))
        self.udp_socket(port=7004)
        for port in 7002, 7003:
            end.send(frame(DATAGRAM, b"x", (rig.PUBLIC, port)))
        self.assertEqual(struct.unpack_from("<Bi", end.recv(100)), (ERROR, -errno.EACCES))
        self.assertEqual(allowed.recv(1), b"x")
        denied.setblocking(False)
        self.assertRaises(BlockingIOError, denied.recv, 1)
        self.assertEqual(self.call(SET_OPTION, channel)[0], errno.ENOPROTOOPT)

    def test_a_datagram_has_no_source_that_its_socket_does_not_hold(self):
        receiver = self.udp_socket("127.0.0.1", 7003)
        self.start_gofer(NAME, mode=CONTAINER)
        _, _, end = self.call(OPEN_UDP, local=("127.0.0.2", 7002))
        end.send(frame(DATAGRAM, b"x", ("127.0.0.1", 7003), local=("127.0.0.3", 7002)))
        self.assertEqual(receiver.recvfrom(1), (b"x", ("127.0.0.2", 7002)))

    def test_a_malformed_frame_ends_only_its_connection(self):
        server = self.serve()
        self.start_gofer(f"{rig.PUBLIC}:{server.port}")
        malformed = (b"x", frame(0), frame(DATA), frame(CONNECTED), frame(DATA, bytes(70_000)))
        for wire in malformed:
            _, channel, end = self.call(CONNECT, remote=(rig.PUBLIC, server.port))
            self.assertEqual(end.recv(100)[0], CONNECTED)
            self.assertEqual(self.call(SET_OPTION, channel, number=99)[0], errno.ENOPROTOOPT)
            self.assertEqual(self.call(CHECK_UDP, channel)[0], errno.EINVAL)
            end.send(wire)
            self.assertEqual(end.recv(100)[0], ERROR)
        self.assertEqual(server.await_results(len(malformed)), [b""] * len(malformed))

    def test_a_malformed_request_ends_it(self):
        self.start_gofer()
        self.link.send(b"\x63" * 57)
        self.assertEqual(self.gofer.wait(self.patience_s), support.OWN_FAILURE)

    def test_its_death_ends_the_sandbox(self):
        sandbox = self.start("--allow", NAME, "sh", "-c", "echo ready; exec sleep 1000")
        self.read_line(sandbox.stdout)
        (gofer,) = [pid for pid, name in support.descendants(sandbox.pid) if name.startswith("sentry-net")]
        os.kill(gofer, 9)
        self.assertEqual(sandbox.wait(self.patience_s), support.OWN_FAILURE)
        self.assertIn("network Gofer", sandbox.stderr.read())
