"""A container's network: the Gofer works in its namespace, which a veth pair joins to the rig's."""
import json
import os
import pathlib
import socket
import subprocess

import rig
import support
from support_network import NAME, NetworkTest, read_all, workload

INSIDE, GATEWAY = "10.88.0.2", "10.88.0.1"
SECOND_INSIDE, BROADCAST = "10.88.0.3", "10.88.0.255"
INSIDE_V6, GATEWAY_V6 = "fd88::2", "fd88::1"
PORT = 7200
ALLOW_ANNOTATION = "dev.sentry.allow"


class ContainerTest(NetworkTest):
    def setUp(self):
        super().setUp()
        if os.geteuid() != 0:
            self.skipTest("only root can make a container's namespace")
        holder = subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE,
                                  stdout=subprocess.PIPE)
        self.addCleanup(holder.__exit__, None, None, None)
        holder.stdout.readline()
        self.holder = holder.pid
        self.in_namespace("ip", "link", "set", "lo", "up")

    def namespace_words(self):
        return ["nsenter", f"--net=/proc/{self.holder}/ns/net"]

    def in_namespace(self, *words):
        return rig.tool(*self.namespace_words(), *words, stdout=subprocess.PIPE, text=True).stdout

    def plug(self):
        rig.tool("ip", "link", "add", "rig0", "type", "veth", "peer", "name", "eth7", "netns", str(self.holder))
        self.addCleanup(rig.tool, "ip", "link", "delete", "rig0")
        for run, link, v4, v6 in (rig.tool, "rig0", GATEWAY, GATEWAY_V6), (self.in_namespace, "eth7", INSIDE, INSIDE_V6):
            run("ip", "address", "add", f"{v4}/24", "dev", link)
            run("ip", "address", "add", f"{v6}/64", "dev", link, "nodad")
            run("ip", "link", "set", link, "mtu", "1400", "up")
        self.in_namespace("ip", "route", "add", "default", "via", GATEWAY)

    def start_container(self, program, *flags, annotations=None):
        """The program may call pause(), which goes on at the next line of its stdin."""
        (self.work / "root").mkdir()
        shared = [path for path in ("/usr", "/lib", "/lib64", "/bin", "/sbin", "/etc/resolv.conf") if os.path.exists(path)]
        (self.work / "config.json").write_text(json.dumps({
            "ociVersion": "1.0.2", "root": {"path": "root"}, "annotations": annotations or {},
            "process": {"args": workload("pause = lambda: (print('paused'), sys.stdin.readline())\n", program),
                        "env": [f"PATH={rig.TOOL_PATH}"], "cwd": "/", "user": {"uid": 0, "gid": 0},
                        "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), ["CAP_NET_BIND_SERVICE"])},
            "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"},
                       *({"destination": path, "source": path, "options": ["rbind", "ro"]} for path in shared)],
            "linux": {"namespaces": [{"type": "pid"}, {"type": "mount"},
                                     {"type": "network", "path": f"/proc/{self.holder}/ns/net"}]}}))
        runtime = [pathlib.Path(support.Settings.sentry).with_name("sentry-runsc"), "--root", self.outside,
                   "--ignore-cgroups", *flags]
        container = subprocess.Popen([*runtime, "run", "network"], **self.process_settings({"stdin": subprocess.PIPE}))
        self.addCleanup(container.__exit__, None, None, None)
        self.addCleanup(self.host, [*runtime, "delete", "--force", "network"])
        return container

    def start_natively(self, program):
        process = subprocess.Popen([*self.namespace_words(), *workload(program)],
                                   **self.process_settings({"stdin": subprocess.PIPE}))
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def await_pause(self, container):
        self.assertEqual(self.read_line(container.stdout), "paused\n")

    def finish(self, container):
        output, complaints = container.communicate("\n", self.patience_s)
        self.assertEqual(container.returncode, 0, f"\n{output}\n{complaints}")
        return output.splitlines()

    def test_interfaces_are_the_true_ones_whenever_they_appear(self):
        listings = "ip -4 -brief address show eth7; ip -4 route list default; grep eth7 /proc/self/net/route | tr -d ' '"
        container = self.start_container(f"""
            print(socket.if_nameindex(), outcome(exchange, "{rig.PUBLIC}", {PORT}))
            pause()
            os.system("{listings}; ip link show eth7")
        """)
        self.assertEqual(self.read_line(container.stdout), "[(1, 'lo')] ENETUNREACH\n")
        self.await_pause(container)
        self.plug()
        lines = self.finish(container)
        native = self.in_namespace("sh", "-c", listings).splitlines()
        self.assertEqual(lines[0].split(), ["eth7", "UP", f"{INSIDE}/24"])
        self.assertEqual(lines[1:4], native[1:4])
        self.assertIn("mtu 1400", lines[4])
        self.assertIn(lines[5].split()[1], self.in_namespace("ip", "link", "show", "eth7"))

    def test_a_client_has_its_true_address_and_the_engines_dns(self):
        self.plug()
        server = self.serve(handle=lambda connection: connection.getpeername())
        lines = self.finish(self.start_container(f"""
            for source in None, ("{INSIDE}", {PORT}):
                connection = socket.create_connection(("{NAME}", {server.port}), source_address=source)
                print(connection.getsockname(), connection.getpeername()[0], connection.recv(1))
        """))
        self.assertEqual(lines, [f"{peer} {rig.PUBLIC} b''" for peer in server.await_results(2)])
        self.assertEqual(server.results[1], (INSIDE, PORT))

    def test_a_server_sees_its_true_peers(self):
        self.plug()
        container = self.start_container("""
            listener = socket.create_server(("::", 80), family=socket.AF_INET6, dualstack_ipv6=True)
            print("paused")
            for _ in range(2):
                connection, peer = listener.accept()
                connection.sendall(f"{connection.getsockname()[0]} {peer[0]} {peer[1]}".encode())
                connection.close()
        """)
        self.await_pause(container)
        for address, gateway, form in (INSIDE, GATEWAY, "::ffff:"), (INSIDE_V6, GATEWAY_V6, ""):
            with socket.create_connection((address, 80)) as connection:
                self.assertEqual(read_all(connection).decode(),
                                 f"{form}{address} {form}{gateway} {connection.getsockname()[1]}")
        self.finish(container)

    def test_loopback_is_shared_with_the_namespace_and_with_nothing_else(self):
        self.plug()
        container = self.start_container(f"""
            listener = socket.create_server(("127.0.0.1", {PORT}))
            print("paused")
            port = int(read_all(listener.accept()[0]))
            print(outcome(socket.create_server, ("0.0.0.0", port)), exchange("127.0.0.1", port, b""))
        """)
        self.await_pause(container)
        self.assertRaises(ConnectionRefusedError, socket.create_connection, (INSIDE, PORT))
        self.in_namespace(*workload(f"""
            listener = socket.create_server(("127.0.0.1", 0))
            with socket.create_connection(("127.0.0.1", {PORT})) as connection:
                connection.sendall(b"%d" % listener.getsockname()[1])
            listener.accept()[0].sendall(b"neighbour")
        """))
        self.assertEqual(self.finish(container), ["EADDRINUSE b'neighbour'"])

    def test_a_port_is_free_as_soon_as_it_is_closed(self):
        self.assertEqual(self.finish(self.start_container(f"""
            for _ in range(200):
                socket.create_server(("", {PORT})).close()
                with socket.socket(type=socket.SOCK_DGRAM) as receiver:
                    receiver.bind(("", {PORT}))
            print(outcome(socket.create_server, ("{INSIDE}", {PORT})))
        """)), ["EADDRNOTAVAIL"])

    def test_udp_is_served_from_the_address_that_was_called(self):
        self.plug()
        container = self.start_container("""
            IP_PKTINFO = 8
            server = socket.socket(type=socket.SOCK_DGRAM)
            server.setsockopt(socket.IPPROTO_IP, IP_PKTINFO, 1)
            server.bind(("", 53))
            print("paused")
            data, notes, _, peer = server.recvmsg(100, 100)
            server.sendto(data + f" {socket.inet_ntoa(notes[0][2][8:])} {peer}".encode(), peer)
        """)
        self.await_pause(container)
        client = self.udp_socket(GATEWAY, PORT)
        client.sendto(b"query", (INSIDE, 53))
        self.assertEqual(client.recvfrom(100), (f"query {INSIDE} {GATEWAY, PORT}".encode(), (INSIDE, 53)))
        self.finish(container)

    def test_udp_is_answered_with_the_details_that_it_came_with(self):
        self.plug()
        self.in_namespace("ip", "address", "add", f"{SECOND_INSIDE}/24", "dev", "eth7")
        program = f"""
            IP_PKTINFO = 8
            server = socket.socket(type=socket.SOCK_DGRAM)
            server.setsockopt(socket.IPPROTO_IP, IP_PKTINFO, 1)
            server.bind(("", {PORT}))
            print("paused")
            for _ in range(2):
                _, notes, _, peer = server.recvmsg(100, 100)
                link = socket.if_indextoname(struct.unpack_from("i", notes[0][2])[0])
                server.sendmsg([link.encode()], notes, 0, peer)
        """
        client = self.udp_socket(GATEWAY)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        for start in self.start_natively, self.start_container:
            server = start(program)
            self.await_pause(server)
            for called, answering in (SECOND_INSIDE, SECOND_INSIDE), (BROADCAST, INSIDE):
                client.sendto(b"query", (called, PORT))
                self.assertEqual(client.recvfrom(100), (b"eth7", (answering, PORT)))
            self.finish(server)

    def test_a_socket_that_is_bound_to_loopback_keeps_to_it(self):
        self.plug()
        server = self.serve()
        container = self.start_container(f"""
            listener, receiver, caller = socket.socket(), socket.socket(type=socket.SOCK_DGRAM), socket.socket()
            for each in listener, receiver, caller:
                each.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
            listener.bind(("", {PORT}))
            listener.listen()
            receiver.bind(("", {PORT}))
            print("paused")
            print(listener.accept()[1][0], receiver.recv(100), outcome(caller.connect, ("{rig.PUBLIC}", {server.port})))
        """)
        self.await_pause(container)
        self.udp_socket(GATEWAY).sendto(b"outside", (INSIDE, PORT))
        with self.assertRaises(ConnectionError), socket.create_connection((INSIDE, PORT), self.patience_s) as refused:
            refused.recv(1)
        self.in_namespace(*workload(f"""
            socket.socket(type=socket.SOCK_DGRAM).sendto(b"neighbour", ("127.0.0.1", {PORT}))
            socket.create_connection(("127.0.0.1", {PORT})).close()
        """))
        self.assertEqual((self.finish(container), server.accepted), (["127.0.0.1 b'neighbour' ENETUNREACH"], 0))

    def test_a_list_limits_what_goes_out_and_not_what_comes_in(self):
        self.plug()
        server = self.serve(port=PORT)
        rig.dns.records["other.test"] = [rig.PUBLIC]
        container = self.start_container(f"""
            listener = socket.create_server(("", {PORT}))
            receiver = socket.socket(type=socket.SOCK_DGRAM)
            receiver.bind(("", {PORT}))
            print("paused")
            listener.accept()[0].sendall(b"served")
            receiver.sendto(*receiver.recvfrom(100))
            print(*(outcome(exchange, host, {PORT}) for host in ("{NAME}", "other.test", "{rig.PUBLIC}")))
            print(outcome(receiver.sendto, b"x", ("{rig.PUBLIC}", {PORT})))
        """, "--allow", f"{NAME}:{PORT}")
        self.await_pause(container)
        with socket.create_connection((INSIDE, PORT)) as connection:
            self.assertEqual(read_all(connection), b"served")
        client = self.udp_socket(GATEWAY)
        client.sendto(b"datagram", (INSIDE, PORT))
        self.assertEqual(client.recv(100), b"datagram")
        self.assertEqual(self.finish(container), ["b'hello' NXDOMAIN EACCES", "EACCES"])
        self.assertEqual((server.accepted, {name for name, _ in rig.dns.queries}), (1, {NAME}))

    def test_its_own_loopback_is_no_name_to_ask_another_server_for(self):
        self.plug()
        server = self.serve(port=80)
        lines = self.finish(self.start_container(f"""
            for host in b"localhost", b"127.0.0.2":
                print(outcome(exchange, "{NAME}", 80, b"GET / HTTP/1.1\\r\\nHost: %s\\r\\n\\r\\n" % host) in ("ECONNRESET", "ENOTCONN"))
        """, "--allow", NAME))
        self.assertEqual((lines, server.await_results(2)), (["True"] * 2, [b""] * 2))

    def test_an_annotation_only_narrows_the_operators_list(self):
        self.plug()
        self.serve(port=PORT)
        rig.dns.records |= dict.fromkeys(("operator.test", "tenant.test"), [rig.PUBLIC])
        container = self.start_container(f"""
            print(*(outcome(exchange, host, {PORT}) for host in ("{NAME}", "operator.test", "tenant.test", "{rig.PUBLIC}")))
        """, "--allow", f"{NAME}:{PORT}", "--allow", f"operator.test:{PORT}",
            annotations={ALLOW_ANNOTATION: f"{NAME}:{PORT},tenant.test:{PORT},0.0.0.0/0:{PORT}"})
        self.assertEqual(self.finish(container), ["b'hello' NXDOMAIN NXDOMAIN EACCES"])
