"""TCP through the Gofer. Each workload also runs on Linux itself, against the same server, and prints the same."""
import hashlib
import os
import pathlib
import resource
import select
import socket
import struct
import subprocess

import rig
import support
from support_network import NetworkTest, echo, read_all, workload

PORT = 7001
CONNECT = f"connection = socket.create_connection(('{rig.PUBLIC}', {PORT}))\n"
RESET_ON_CLOSE = (socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
MIB = 1 << 20


def ending(connection):
    """How much arrived, and how that ended."""
    length = 0
    try:
        while piece := connection.recv(1 << 16):
            length += len(piece)
    except ConnectionResetError:
        return length, "reset"
    return length, "end"


class TcpTest(NetworkTest):
    def command_lines(self, program, start=CONNECT):
        command = workload(start, program)
        return command, self.command_line("--allow", f"{rig.PUBLIC}:{PORT}", *command)

    def check(self, program, expected, handle=None, start=CONNECT):
        """Returns what `handle` made of the two connections."""
        server = self.serve(port=PORT, handle=handle) if handle else None
        for command_line in self.command_lines(program, start):
            result = self.host(command_line)
            self.assertEqual((result.stdout.splitlines(), result.stderr), (expected, ""), command_line[0])
        return server and server.await_results(2)

    def test_the_workload_ends_its_half_first(self):
        self.check("""
            connection.sendall(b"request")
            connection.shutdown(socket.SHUT_WR)
            print(outcome(connection.send, b"more"), read_all(connection))
            print(await_events(connection, select.POLLIN) == select.POLLIN | select.POLLHUP)
        """, ["EPIPE b'request'", "True"], echo)

    def test_the_server_ends_its_half_first(self):
        def handle(connection):
            connection.sendall(b"greeting")
            connection.shutdown(socket.SHUT_WR)
            return ending(connection)

        results = self.check("""
            print(await_events(connection, select.POLLRDHUP) == select.POLLRDHUP, read_all(connection))
            connection.sendall(bytes(3_000_000))
        """, ["True b'greeting'"], handle)
        self.assertEqual(results, [(3_000_000, "end")] * 2)

    def test_a_reset_follows_the_data_and_is_reported_once(self):
        def handle(connection):
            connection.recv(1)
            connection.sendall(b"last words")
            connection.setsockopt(*RESET_ON_CLOSE)

        self.check("""
            connection.send(b"x")
            print(await_events(connection, 0) == select.POLLERR | select.POLLHUP)
            print(*(outcome(connection.recv, 100) for _ in range(3)), outcome(connection.send, b"x"))
            print(outcome(connection.getpeername))
        """, ["True", "b'last words' ECONNRESET b'' EPIPE", "ENOTCONN"], handle)

    def test_a_reset_wakes_a_blocked_sender(self):
        def handle(connection):
            connection.recv(1)
            connection.setsockopt(*RESET_ON_CLOSE)

        self.check("print(outcome(connection.sendall, bytes(64 << 20)), outcome(connection.send, b'x'))",
                   ["ECONNRESET EPIPE"], handle)

    def test_writing_to_a_closed_peer_ends_in_epipe(self):
        self.check("""
            print(connection.recv(1), connection.send(b"x"))
            await_events(connection, 0)
            print(outcome(connection.send, b"x"), connection.recv(1))
        """, ["b'' 1", "EPIPE b''"], lambda connection: None)

    def test_closing_with_no_linger_resets_after_the_data(self):
        results = self.check("""
            connection.sendall(b"data")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            connection.close()
        """, [], ending)
        self.assertEqual(results, [(4, "reset")] * 2)

    def test_a_reset_overtakes_data_that_is_held_back(self):
        def handle(connection):
            poll = select.poll()
            poll.register(connection, 0)
            return poll.poll()[0][1]

        results = self.check("""
            while select.select([], [connection], [], 0.2)[1]:
                connection.send(bytes(1 << 20), socket.MSG_DONTWAIT)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            connection.close()
        """, [], handle)
        self.assertEqual(results, [select.POLLERR | select.POLLHUP] * 2)

    def test_a_server_that_never_reads_does_not_keep_the_sandbox(self):
        with rig.listener(rig.PUBLIC, PORT):
            self.check("""
                while select.select([], [connection], [], 0.2)[1]:
                    connection.send(bytes(1 << 20), socket.MSG_DONTWAIT)
            """, [])

    def test_closing_with_unread_data_resets(self):
        def handle(connection):
            connection.sendall(b"unread")
            return ending(connection)

        results = self.check("await_events(connection, select.POLLIN); connection.close()", [], handle)
        self.assertEqual(results, [(0, "reset")] * 2)

    def test_sending_to_a_workload_that_has_closed_fails(self):
        def handle(connection):
            connection.recv(1)
            while True:
                connection.sendall(bytes(MIB))

        for error in self.check("connection.close()", [], handle):
            self.assertIsInstance(error, (BrokenPipeError, ConnectionResetError))

    def test_what_was_sent_outlives_the_sandbox(self):
        self.assertEqual(self.check("connection.sendall(bytes(8 << 20)); os._exit(0)", [], ending),
                         [(8 * MIB, "end")] * 2)

    def test_a_non_blocking_connect(self):
        self.check(f"""
            connection = socket.socket()
            connection.setblocking(False)
            print(outcome(connection.connect, ("{rig.PUBLIC}", {PORT})), connection.getsockname()[0] != "0.0.0.0")
            print(await_events(connection, select.POLLOUT) == select.POLLOUT)
            print(connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR), connection.getpeername())
            print(*(outcome(connection.connect, ("{rig.PUBLIC}", {PORT})) for _ in range(2)))
            print(outcome(connection.recv, 1))
        """, ["EINPROGRESS True", "True", f"0 ('{rig.PUBLIC}', {PORT})", "None EISCONN", "EAGAIN"], ending, start="")

    def test_a_refused_connect(self):
        self.check(f"""
            connection = socket.socket()
            print(*(outcome(connection.connect, ("{rig.PUBLIC}", {PORT})) for _ in range(2)))
            connection.setblocking(False)
            print(outcome(connection.connect, ("{rig.PUBLIC}", {PORT})))
            print(await_events(connection, select.POLLOUT) == select.POLLOUT | select.POLLERR | select.POLLHUP)
            print(*(connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) for _ in range(2)))
        """, ["ECONNREFUSED ECONNREFUSED", "EINPROGRESS", "True", "111 0"], start="")

    def test_a_connect_that_is_not_answered_stays_in_progress(self):
        with rig.listener(rig.PUBLIC, PORT, backlog=0), socket.create_connection((rig.PUBLIC, PORT)):
            self.check(f"""
                connection = socket.socket()
                connection.setblocking(False)
                print(*(outcome(connection.connect, ("{rig.PUBLIC}", {PORT})) for _ in range(2)))
                print(outcome(connection.send, b"x"), select.select([], [connection], [], 0.05)[1])
            """, ["EINPROGRESS EALREADY", "EAGAIN []"], start="")

    def test_peeking_waiting_and_counting(self):
        def handle(connection):
            connection.sendall(b"abc")
            connection.recv(1)
            connection.sendall(b"def")
            ending(connection)

        self.check("""
            import fcntl, termios
            print(connection.recv(9, socket.MSG_PEEK), fcntl.ioctl(connection, termios.FIONREAD, bytes(4))[0])
            connection.send(b"x")
            print(connection.recv(6, socket.MSG_PEEK | socket.MSG_WAITALL), connection.recv(6))
        """, ["b'abc' 3", "b'abcdef' b'abcdef'"], handle)

    def test_a_slow_server_holds_the_sender_back_and_loses_nothing(self):
        for command_line in self.command_lines("""
            import hashlib
            connection.setblocking(False)
            digest, total = hashlib.sha256(), 0
            while select.select([], [connection], [], 0.2)[1]:
                block = os.urandom(100_000)
                count = connection.send(block)
                digest.update(block[:count])
                total += count
            print(total, digest.hexdigest())
            connection.shutdown(socket.SHUT_WR)
            connection.setblocking(True)
            connection.recv(1)
        """):
            with rig.listener(rig.PUBLIC, PORT) as listener, subprocess.Popen(
                    command_line, **self.process_settings({})) as client, listener.accept()[0] as connection:
                total, digest = self.read_line(client.stdout).split()
                self.assertLess(int(total), 16 * MIB)
                self.assertEqual(hashlib.sha256(read_all(connection)).hexdigest(), digest)

    def test_a_slow_workload_holds_the_server_back_and_loses_nothing(self):
        with rig.listener(rig.PUBLIC, PORT) as listener:
            client = self.start("--allow", f"{rig.PUBLIC}:{PORT}", *workload(CONNECT, """
                import hashlib
                sys.stdin.read()
                print(hashlib.sha256(read_all(connection)).hexdigest())
            """), stdin=subprocess.PIPE)
            with listener.accept()[0] as connection:
                sent = bytearray()
                connection.settimeout(0.2)
                with self.assertRaises(TimeoutError):
                    while len(sent) < 16 * MIB:
                        block = os.urandom(100_000)
                        sent += block[:connection.send(block)]
        self.assertEqual(client.communicate()[0], hashlib.sha256(sent).hexdigest() + "\n")

    def test_both_directions_at_once(self):
        def handle(connection):
            while piece := connection.recv(1 << 16):
                connection.sendall(piece)

        self.check("""
            import threading
            data = os.urandom(20 << 20)
            threading.Thread(target=lambda: (connection.sendall(data), connection.shutdown(socket.SHUT_WR))).start()
            print(read_all(connection) == data)
        """, ["True"], handle)

    def test_keep_alive_reaches_the_hosts_socket(self):
        server = self.serve(port=PORT)
        sandbox = self.start("--network", "open", *workload(CONNECT, """
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 3000)
            print("set")
            connection.recv(1)
        """))
        self.read_line(sandbox.stdout)
        shown = rig.tool("ss", "-Hnto", "dport", "=", str(server.port), capture_output=True, text=True).stdout
        self.assertRegex(shown, r"keepalive,4\dmin")


class CrowdTest(NetworkTest):
    COUNT = 5000

    def setUp(self):
        super().setUp()
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        if limits[1] < 3 * self.COUNT:
            self.skipTest("the hard limit on open files is too low")
        resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
        self.addCleanup(resource.setrlimit, resource.RLIMIT_NOFILE, limits)

    @staticmethod
    def peak_mib(sandbox):
        statuses = [pathlib.Path(f"/proc/{pid}/status").read_text() for pid, name in support.descendants(sandbox.pid)
                    if name.startswith(("sentry-net", "sentry-kernel"))]
        return [int(status.partition("VmHWM:")[2].split()[0]) // 1024 for status in statuses]

    def test_many_connections_that_are_all_stalled_hold_with_bounded_memory(self):
        # Both sides write until they are held back, and only then read.
        with rig.listener(rig.PUBLIC, PORT, backlog=4096) as listener:
            for option in socket.SO_RCVBUF, socket.SO_SNDBUF:
                listener.setsockopt(socket.SOL_SOCKET, option, 4096)
            sandbox = self.start("--allow", f"{rig.PUBLIC}:{PORT}", *workload(f"""
                connections = [socket.create_connection(("{rig.PUBLIC}", {PORT})) for _ in range({self.COUNT})]
                block = bytes(1 << 20)
                print(sum(each.send(block, socket.MSG_DONTWAIT) for each in connections))
                sys.stdin.readline()
                for each in connections:
                    each.shutdown(socket.SHUT_WR)
                print(sum(len(read_all(each)) for each in connections))
                sys.stdin.readline()
            """), stdin=subprocess.PIPE)
            connections = [listener.accept()[0] for _ in range(self.COUNT)]
        self.addCleanup(lambda: [each.close() for each in connections])
        block = bytes(MIB)
        sent = sum(each.send(block, socket.MSG_DONTWAIT) for each in connections)
        workload_sent = int(self.read_line(sandbox.stdout))
        self.assertLess(workload_sent, 256 * MIB)
        print(file=sandbox.stdin, flush=True)
        for each in connections:
            each.shutdown(socket.SHUT_WR)
        self.assertEqual(sum(len(read_all(each)) for each in connections), workload_sent)
        self.assertEqual(int(self.read_line(sandbox.stdout)), sent)
        if b"__asan_init" in pathlib.Path(support.Settings.sentry).read_bytes():
            self.skipTest("the sanitizer keeps freed memory")
        peaks = self.peak_mib(sandbox)
        self.assertEqual(len(peaks), 2)
        self.assertLess(sum(peaks), 256)

    def test_no_way_of_ending_leaves_a_channel_behind(self):
        self.serve(port=PORT)
        result = self.host(["prlimit", "--nofile=400:400", *self.command_line("--network", "open", *workload(f"""
            for turn in range(1200):
                with socket.socket(type=socket.SOCK_DGRAM) as sender, socket.socket() as connection:
                    sender.sendto(b"x", ("{rig.PUBLIC}", {PORT}))
                    connection.setblocking(turn % 4 != 0)
                    result = outcome(connection.connect, ("{rig.PUBLIC}", {PORT} + (turn % 4 == 1)))
                    assert result == ("EINPROGRESS", "ECONNREFUSED", None, None)[turn % 4], result
                    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", turn % 4 == 2, 0))
        """))])
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_past_the_limit_on_descriptors_connect_fails_and_recovers(self):
        self.serve(port=PORT)
        result = self.host(["prlimit", "--nofile=400:400", *self.command_line("--network", "open", *workload(f"""
            connections = []
            while not isinstance(last := outcome(socket.create_connection, ("{rig.PUBLIC}", {PORT})), str):
                connections.append(last)
            print(last, len(connections) > 50)
            for each in connections:
                each.shutdown(socket.SHUT_WR)
                await_events(each, 0)
            print(exchange("{rig.PUBLIC}", {PORT}))
        """))])
        self.assertEqual((result.stdout, result.stderr), ("ENFILE True\nb'hello'\n", ""))
