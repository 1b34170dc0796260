"""A container's network is that of its host namespace, which an engine sets up."""
import contextlib
import ctypes
import os
import socket
import threading

import bundles
import rig

HOST_ADDRESS, OWN_ADDRESS = "10.77.0.1", "10.77.0.2"
FETCH = "printf 'GET / HTTP/1.0\\r\\nHost: {0}\\r\\n\\r\\n' | nc {0} {1}"


@contextlib.contextmanager
def network_of(pid):
    """Sockets that are made meanwhile belong to that process's namespace."""
    setns = ctypes.CDLL(None).setns
    with open("/proc/thread-self/ns/net") as own, open(f"/proc/{pid}/ns/net") as theirs:
        assert setns(theirs.fileno(), rig.CLONE_NEWNET) == 0
        try:
            yield
        finally:
            assert setns(own.fileno(), rig.CLONE_NEWNET) == 0


class NetworkTest(bundles.RuntimeTest):
    tools = ("ip", "nsenter")

    def plug(self, box):
        """As Docker does, between create and start."""
        rig.tool("ip", "link", "add", "outer", "type", "veth", "peer", "name", "eth0", "netns", str(box.pid))
        self.addCleanup(self.host, ["ip", "link", "delete", "outer"])
        for address in (f"{HOST_ADDRESS}/24", rig.PUBLIC, rig.OTHER_PUBLIC, rig.RESOLVER):
            rig.tool("ip", "address", "add", address, "dev", "outer")
        rig.tool("ip", "link", "set", "outer", "up")
        for words in (f"address add {OWN_ADDRESS}/24 dev eth0", "link set eth0 up",
                      f"route add default via {HOST_ADDRESS}"):
            rig.tool("nsenter", "-t", str(box.pid), "-n", "ip", *words.split())

    def launch_plugged(self, spec):
        box = self.create(spec)
        self.plug(box)
        self.ok("start", "box")
        self.assertEqual(self.read_line(box.stdout), "ready\n")
        return box

    def serve(self, address, port):
        """Tells each client its address."""
        listener = socket.create_server((address, port))

        def answer():
            with contextlib.suppress(OSError), listener:
                while True:
                    connection, (peer, _) = listener.accept()
                    with connection:
                        connection.recv(4096)
                        connection.sendall(f"you are {peer}\n".encode())

        thread = threading.Thread(target=answer)
        thread.start()
        self.addCleanup(thread.join)
        self.addCleanup(listener.shutdown, socket.SHUT_RDWR)

    def serve_names(self, records, address=rig.RESOLVER):
        dns = rig.Dns.__new__(rig.Dns)
        super(rig.Dns, dns).__init__((address, 53), None)
        dns.records, dns.queries = records, []
        threading.Thread(target=dns.serve_forever, kwargs={"poll_interval": 0.02}).start()
        self.addCleanup(dns.server_close)
        self.addCleanup(dns.shutdown)

    def reaches(self, host, port=80):
        return "you are" in self.command("exec", "box", "sh", "-c", FETCH.format(host, port)).stdout

    def fetch(self, address, port, path):
        with socket.create_connection((address, port), self.patience_s) as connection:
            connection.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
            return connection.makefile().read()


class Namespace(NetworkTest):
    def test_interfaces_and_peers_are_the_true_ones(self):
        self.write("rootfs/www/cgi-bin/peer", "#!/bin/sh\necho; echo from $REMOTE_ADDR\n", 0o755)
        self.launch_plugged(self.spec("httpd -p 0.0.0.0:80 -h /www; " + bundles.IDLE))
        self.serve(rig.PUBLIC, 80)
        self.assertRegex(self.inside("box", "ip address show eth0"), f"inet {OWN_ADDRESS}/24")
        self.assertIn(f"default via {HOST_ADDRESS}", self.inside("box", "ip route"))
        self.assertEqual(self.inside("box", FETCH.format(rig.PUBLIC, 80)), f"you are {OWN_ADDRESS}\n")
        self.assertIn(f"from {HOST_ADDRESS}", self.fetch(OWN_ADDRESS, 80, "/cgi-bin/peer"))

    def test_a_server_on_the_loopback_is_reachable_from_the_namespace_only(self):
        box = self.launch_plugged(self.spec("httpd -p 127.0.0.1:8080 -h /etc; " + bundles.IDLE))
        with network_of(box.pid):
            self.assertIn("user:x:1000", self.fetch("127.0.0.1", 8080, "/group"))
        for address in ("127.0.0.1", OWN_ADDRESS):
            self.assertRaises(ConnectionRefusedError, self.fetch, address, 8080, "/group")

    def test_the_engines_dns_on_the_loopback_answers_over_udp(self):
        self.write("rootfs/etc/resolv.conf", "nameserver 127.0.0.11\n")
        box = self.launch_plugged(self.spec())
        with network_of(box.pid):
            self.serve_names({"neighbour": ["10.77.0.9"]}, "127.0.0.11")
        self.assertIn("10.77.0.9", self.inside("box", "nslookup -type=a neighbour"))

    def test_sysctls_are_set_in_the_namespace_and_never_in_the_hosts(self):
        spec = self.spec("httpd -p 0.0.0.0:81; " + bundles.IDLE, user={"uid": 1000, "gid": 1000})
        spec["linux"]["sysctl"] = {"net.ipv4.ip_default_ttl": "33", "net.ipv4.ip_unprivileged_port_start": "0"}
        box = self.launch(spec)
        with network_of(box.pid), open("/proc/sys/net/ipv4/ip_default_ttl") as setting:
            self.assertEqual(setting.read(), "33\n")
        bundles.set_namespace(spec, "network", f"/proc/{os.getpid()}/ns/net")
        self.assert_refused(self.run_spec(spec), "not allowed in the host's network namespace")

    def test_host_networking_and_none(self):
        self.serve("127.0.0.1", 8081)
        spec = self.spec(FETCH.format("127.0.0.1", 8081))
        self.assertIn("refused", self.run_spec(spec).stderr)
        spec["linux"]["namespaces"].remove({"type": "network"})
        self.assertEqual(self.output_of(spec), "you are 127.0.0.1\n")
        self.runtime.append("--network=none")
        self.assertIn("refused", self.run_spec(spec).stderr)


class Allowlist(NetworkTest):
    def reachable(self, node_rules, annotation=None):
        self.runtime += [f"--allow={rule}" for rule in node_rules]
        annotations = {} if annotation is None else {"dev.sentry.allow": annotation}
        self.launch_plugged(self.spec() | {"annotations": annotations})
        places = [(rig.PUBLIC, 80), (rig.PUBLIC, 81), (rig.OTHER_PUBLIC, 80)]
        for place in places:
            self.serve(*place)
        return [self.reaches(*place) for place in places]

    def test_the_nodes_list(self):
        self.assertEqual(self.reachable([f"{rig.PUBLIC}:80"]), [True, False, False])

    def test_an_annotation_narrows_and_cannot_widen(self):
        annotation = f"{rig.PUBLIC}:81, {rig.OTHER_PUBLIC}:80"
        self.assertEqual(self.reachable([f"{rig.PUBLIC}:80", f"{rig.PUBLIC}:81"], annotation), [False, True, False])

    def test_an_annotation_alone(self):
        self.assertEqual(self.reachable([], f"{rig.OTHER_PUBLIC}:80"), [False, False, True])

    def test_an_empty_annotation_allows_nothing(self):
        self.assertEqual(self.reachable([f"{rig.PUBLIC}:80"], ""), [False, False, False])

    def test_names_are_resolved_by_the_operators_server(self):
        resolver = self.write("resolv.conf", f"nameserver {rig.RESOLVER}\n")
        self.write("rootfs/etc/resolv.conf", f"nameserver {HOST_ADDRESS}\n")
        self.runtime += ["--allow=good.test", f"--resolver-file={resolver}"]
        self.launch_plugged(self.spec())
        self.serve_names({"good.test": [rig.PUBLIC], "bad.test": [rig.PUBLIC]})
        self.serve_names({"good.test": [rig.OTHER_PUBLIC]}, HOST_ADDRESS)
        self.serve(rig.PUBLIC, 80)
        answer = self.inside("box", "nslookup -type=a good.test").split()[-1]
        request = f"printf 'GET / HTTP/1.0\\r\\nHost: good.test\\r\\n\\r\\n' | nc {answer} 80"
        self.assertIn("you are", self.inside("box", request))
        self.assertNotEqual(self.command("exec", "box", "nslookup", "-type=a", "bad.test").returncode, 0)

    def test_a_malformed_annotation_is_named(self):
        self.assert_refused(self.run_spec(self.spec() | {"annotations": {"dev.sentry.allow": "a/b/c"}}),
                            "annotations.dev.sentry.allow")
