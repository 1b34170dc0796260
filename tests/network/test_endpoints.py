"""UDP, published ports, the host's Unix sockets, and the interfaces that the workload sees."""
import socket
import subprocess
import threading

import rig
import support
from support_network import NAME, NetworkTest, Server, echo, read_all, workload
from test_allowlist import denial

HOST_PORT = 7100


class UdpTest(NetworkTest):
    def echo_datagrams(self, count, address=rig.PUBLIC):
        server = self.udp_socket(address)

        def serve():
            for _ in range(count):
                server.sendto(*server.recvfrom(1 << 16))

        thread = threading.Thread(target=serve)
        thread.start()
        self.addCleanup(thread.join)
        return server.getsockname()[1]

    def test_open_carries_datagrams_to_addresses_and_names(self):
        port, port_v6 = self.echo_datagrams(6), self.echo_datagrams(3, rig.PUBLIC_V6)
        lines = self.printed(f"""
            for host, port in ("{rig.PUBLIC}", {port}), ("{NAME}", {port}), ("{rig.PUBLIC_V6}", {port_v6}):
                family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
                client = socket.socket(family, kind)
                for length in 0, 5, 65000:
                    client.sendto(bytes(length), address)
                print([(len(data), source == address) for data, source in (client.recvfrom(1 << 16) for _ in "123")])
        """, "--network", "open")
        self.assertEqual(lines, ["[(0, True), (5, True), (65000, True)]"] * 3)

    def test_a_rule_is_for_tcp_unless_it_says_udp(self):
        port = self.echo_datagrams(1)
        program = f"""
            client = socket.socket(type=socket.SOCK_DGRAM)
            client.connect(("{NAME}", {port}))
            print(outcome(lambda: client.send(b"x") and client.recv(1)))
        """
        self.assertEqual(self.run_workload(program, "--allow", f"{NAME}:{port}"),
                         (["EACCES"], [denial(f"{NAME}:{port}/udp")]))
        self.assertEqual(self.printed(program, "--allow", f"{NAME}:{port}/udp"), ["b'x'"])

    def test_a_closed_port_and_the_hosts_loopback_are_refused(self):
        server = self.udp_socket("127.0.0.1", 7000)
        lines = self.printed(f"""
            for host in "{rig.PUBLIC}", "127.0.0.1":
                client = socket.socket(type=socket.SOCK_DGRAM)
                client.connect((host, 7000))
                print(client.send(b"x"), outcome(client.recv, 1))
        """, "--network", "open")
        self.assertEqual(lines, ["1 ECONNREFUSED"] * 2)
        server.setblocking(False)
        self.assertRaises(BlockingIOError, server.recv, 1)

    def test_only_a_peer_that_was_written_to_is_heard(self):
        server, stranger = self.udp_socket(port=7000), self.udp_socket(rig.OTHER_PUBLIC)
        sandbox = self.start("--network", "open", *workload(f"""
            client = socket.socket(type=socket.SOCK_DGRAM)
            client.sendto(b"x", ("{rig.PUBLIC}", 7000))
            print(client.recv(100))
        """))
        _, source = server.recvfrom(1)
        stranger.sendto(b"stranger", source)
        server.sendto(b"peer", source)
        self.assertEqual(self.read_line(sandbox.stdout), "b'peer'\n")

    def test_a_burst_is_held_back_and_a_last_datagram_still_leaves(self):
        server, last = self.udp_socket(port=7000), self.udp_socket(port=7001)
        self.printed(f"""
            client = socket.socket(type=socket.SOCK_DGRAM)
            for _ in range(3000):
                client.sendto(bytes(1000), ("{rig.PUBLIC}", 7000))
            client.sendto(b"last", ("{rig.PUBLIC}", 7001))
            os._exit(0)
        """, "--network", "open")
        self.assertEqual((len(server.recv(2000)), last.recv(10)), (1000, b"last"))


class PublishTest(NetworkTest):
    SERVER = """
        print("started")
        for line in sys.stdin:
            address = line.strip()
            family = socket.AF_INET6 if ":" in address else socket.AF_INET
            with socket.create_server((address, 80), family=family) as listener:
                print("listening")
                connection, peer = listener.accept()
                with connection:
                    connection.sendall(read_all(connection) + b" " + peer[0].encode())
            print("closed")
    """

    def start_server(self, *publications):
        options = [word for publication in publications for word in ("--publish", publication)]
        sandbox = self.start(*options, "--user", "root", *workload(self.SERVER), stdin=subprocess.PIPE)
        self.assertEqual(self.read_line(sandbox.stdout), "started\n")
        return sandbox

    def call(self, sandbox, inside, outside):
        print(inside, file=sandbox.stdin, flush=True)
        self.assertEqual(self.read_line(sandbox.stdout), "listening\n")
        with socket.create_connection((outside, HOST_PORT)) as connection:
            connection.sendall(b"hello")
            connection.shutdown(socket.SHUT_WR)
            answer = read_all(connection)
        self.assertEqual(self.read_line(sandbox.stdout), "closed\n")
        return answer.decode()

    def test_a_server_is_reachable_on_the_hosts_loopback_while_it_listens(self):
        sandbox = self.start_server(f"{HOST_PORT}:80")
        for inside, peer in ("0.0.0.0", "127.0.0.1"), ("127.0.0.1", "127.0.0.1"), ("::1", "::1"):
            self.assertRaises(ConnectionRefusedError, socket.create_connection, ("127.0.0.1", HOST_PORT))
            self.assertRaises(OSError, rig.listener, "127.0.0.1", HOST_PORT)
            self.assertEqual(self.call(sandbox, inside, "127.0.0.1"), f"hello {peer}")
        print("0.0.0.0", file=sandbox.stdin, flush=True)
        self.read_line(sandbox.stdout)
        self.assertRaises(ConnectionRefusedError, socket.create_connection, (rig.PUBLIC, HOST_PORT))

    def test_other_addresses_show_the_true_peer(self):
        sandbox = self.start_server(f"0.0.0.0:{HOST_PORT}:80", f"[::]:{HOST_PORT}:80")
        self.assertEqual(self.call(sandbox, "0.0.0.0", rig.PUBLIC), f"hello {rig.PUBLIC}")
        self.assertEqual(self.call(sandbox, "::", rig.PUBLIC_V6), f"hello {rig.PUBLIC_V6}")

    def test_a_low_port_can_be_published(self):
        sandbox = self.start_server("81:80")
        print("0.0.0.0", file=sandbox.stdin, flush=True)
        self.assertEqual(self.read_line(sandbox.stdout), "listening\n")
        socket.create_connection(("127.0.0.1", 81)).close()

    def test_a_port_that_is_taken_stops_the_run(self):
        self.start_server(f"{HOST_PORT}:80")
        self.assert_one_line(self.sentry("--publish", f"{HOST_PORT}:81", "true"), support.OWN_FAILURE, HOST_PORT,
                             "in use")

    def test_callers_wait_for_a_slow_server_and_nothing_else_opens(self):
        sandbox = self.start("--publish", f"{HOST_PORT}:8000", *workload(f"""
            listeners = [socket.create_server(("", port), backlog=100) for port in (8000, 8001)]
            print(outcome(exchange, "{rig.PUBLIC}", 81))
            sys.stdin.readline()
            print(sorted(int(read_all(listeners[0].accept()[0])) for _ in range(150)) == list(range(150)))
        """), stdin=subprocess.PIPE)
        self.assertEqual(self.read_line(sandbox.stdout), "EACCES\n")
        self.assertRaises(ConnectionRefusedError, socket.create_connection, ("127.0.0.1", 8001))
        for number in range(150):
            with socket.create_connection(("127.0.0.1", HOST_PORT)) as connection:
                connection.sendall(b"%d" % number)
        self.assertEqual(sandbox.communicate("\n")[0], "True\n")


class SocketTest(NetworkTest):
    CALL = """
        def call(path):
            connection = socket.socket(socket.AF_UNIX)
            connection.connect(path)
            connection.sendall(bytes(1_000_000))
            connection.shutdown(socket.SHUT_WR)
            return len(read_all(connection))
    """

    def serve_at(self, path):
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(str(path))
        listener.listen()
        server = Server(listener, echo)
        self.addCleanup(server.close)
        return server

    def calls(self, script, *options):
        return self.output(*options, *workload(self.CALL, script)).split()

    def test_only_the_named_socket_is_reached(self):
        named, other = self.outside / "run" / "named", self.work / "other"
        named.parent.mkdir()
        servers = [self.serve_at(path) for path in (named, other)]
        self.assertEqual(self.calls(f"print(outcome(call, '{named}'), outcome(call, 'other'))", "--socket", named),
                         ["1000000", "ECONNREFUSED"])
        self.assertEqual([server.accepted for server in servers], [1, 0])

    def test_a_socket_in_a_shared_folder_stays_the_one_that_was_named(self):
        named, other = (self.serve_at(self.work / name) for name in ("named", "other"))
        self.calls("""
            os.symlink("named", "link")
            assert call("link") == call("named") == 1000000
            os.rename("other", "named")
            outcome(call, "named")
        """, "--socket", "named")
        self.assertEqual((named.accepted, other.accepted), (3, 0))

    def test_descriptors_do_not_cross(self):
        self.serve_at(self.work / "named")
        self.assertEqual(self.calls("""
            connection = socket.socket(socket.AF_UNIX)
            connection.connect("named")
            print(outcome(socket.send_fds, connection, [b"x"], [0]))
        """, "--socket", "named"), ["ENOTSUP"])

    def test_what_is_no_socket_stops_the_run(self):
        self.assert_one_line(self.sentry("--socket", self.write("file", ""), "true"), support.OWN_FAILURE,
                             "not a Unix socket")


class InterfaceTest(NetworkTest):
    def test_one_interface_stands_for_the_gofer_and_shows_nothing_of_the_host(self):
        shown = self.shell("ip -brief address; ip route; cat /etc/resolv.conf /etc/hosts /proc/net/route", "--allow", NAME)
        self.assertRegex(shown, r"eth0 +UP +198\.19\.0\.2/16")
        self.assertIn("default via 198.19.0.1 dev eth0", shown)
        self.assertIn("eth0\t00000000\t010013C6\t0003", shown)
        self.assertNotIn("203.0.113", shown)
        self.assertEqual(self.shell("cd /sys/class/net; echo *; cat eth0/{address,mtu,operstate}", "--allow", NAME),
                         "eth0 lo\n02:00:c6:13:00:02\n1500\nup\n")

    def test_its_address_is_the_sandboxes_own(self):
        lines = self.printed(f"""
            probe = socket.socket(type=socket.SOCK_DGRAM)
            probe.connect(("{rig.PUBLIC}", 80))
            own = probe.getsockname()[0]
            listener = socket.create_server((own, 8000))
            print(socket.create_connection((own, 8000)).getpeername(), outcome(exchange, own, 8001))
            print(len(socket.getaddrinfo("{NAME}", 80, socket.AF_INET, socket.SOCK_STREAM, 0, socket.AI_ADDRCONFIG)))
        """, "--allow", NAME)
        self.assertEqual(lines, ["('198.19.0.2', 8000) ECONNREFUSED", "1"])
