"""What the network's tests share. They run inside the rig."""
import encodings.idna  # noqa: F401 - loaded now, since a plain user may be unable to read it later
import socket
import textwrap
import threading

import rig
import support

NAME = "api.test"
# Put in front of every workload, which also runs natively where a test compares the two.
PRELUDE = """
import errno, os, select, socket, struct, sys

def outcome(action, *arguments):
    try:
        return action(*arguments)
    except socket.gaierror as error:
        return "NXDOMAIN" if error.errno == socket.EAI_NONAME else str(error)
    except OSError as error:
        return errno.errorcode[error.errno]

def read_all(connection):
    return b"".join(iter(lambda: connection.recv(1 << 16), b""))

def exchange(host, port, request=b"hello"):
    with socket.create_connection((host, port)) as connection:
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        return read_all(connection)

def await_events(connection, events):
    poll = select.poll()
    poll.register(connection, events)
    return poll.poll()[0][1]
"""


def workload(*parts):
    return ["python3", "-I", "-S", "-u", "-c", PRELUDE + "".join(map(textwrap.dedent, parts))]


def read_all(connection):
    """All that arrives until the connection ends, in whichever way."""
    data = bytearray()
    try:
        while piece := connection.recv(1 << 16):
            data += piece
    except ConnectionResetError:
        pass
    return bytes(data)


class Server:
    """Gives each connection to `handle`, in a thread, and keeps what that returns."""

    def __init__(self, listener, handle):
        self.listener, self.handle = listener, handle
        self.port = listener.getsockname()[1] if listener.family != socket.AF_UNIX else None
        self.accepted = 0
        self.results = []
        self.changed = threading.Condition()
        self.thread = threading.Thread(target=self.accept_all, daemon=True)
        self.thread.start()

    def accept_all(self):
        while True:
            try:
                connection, _ = self.listener.accept()
            except OSError:
                return
            self.accepted += 1
            threading.Thread(target=self.serve_one, args=(connection,), daemon=True).start()

    def serve_one(self, connection):
        with connection:
            try:
                result = self.handle(connection)
            except OSError as error:
                result = error
        with self.changed:
            self.results.append(result)
            self.changed.notify_all()

    def await_results(self, count):
        with self.changed:
            assert self.changed.wait_for(lambda: len(self.results) >= count, support.PATIENCE_S), self.results
            return list(self.results)

    def close(self):
        if self.listener.fileno() < 0:
            return
        self.listener.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        self.listener.close()


def echo(connection):
    """Sends back all that it got, once that has ended."""
    data = read_all(connection)
    try:
        connection.sendall(data)
    except OSError:
        pass
    return data


class NetworkTest(support.SandboxTest):
    """NAME resolves to rig.PUBLIC at the start of each test."""

    def setUp(self):
        assert rig.dns, "these tests run only through tests/network/run.py"
        super().setUp()
        rig.dns.records = {NAME: [rig.PUBLIC]}
        rig.dns.queries.clear()
        rig.set_hosts()

    def serve(self, address=rig.PUBLIC, port=0, handle=echo):
        server = Server(rig.listener(address, port), handle)
        self.addCleanup(server.close)
        return server

    def udp_socket(self, address=rig.PUBLIC, port=0):
        server = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM)
        self.addCleanup(server.close)
        server.settimeout(self.patience_s)
        server.bind((address, port))
        return server

    def run_workload(self, program, *options):
        """The lines of stdout and of stderr, of a run that must succeed."""
        result = self.sentry(*options, *workload(program))
        self.assertEqual(result.returncode, 0, f"\n{result.stdout}\n{result.stderr}")
        return result.stdout.splitlines(), result.stderr.splitlines()

    def printed(self, program, *options):
        """The lines of stdout, of a run in which nothing is denied."""
        lines, complaints = self.run_workload(program, *options)
        self.assertEqual(complaints, [])
        return lines
