"""The check of SNI and Host on the web ports, and the caller's proxy."""
import base64
import ssl

import rig
import support
from support_network import NAME, NetworkTest, echo, read_all
from test_allowlist import denial


def tls_hello(name):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    sent = ssl.MemoryBIO()
    try:
        context.wrap_bio(ssl.MemoryBIO(), sent, server_hostname=name).do_handshake()
    except ssl.SSLWantReadError:
        pass
    return sent.read()


def in_records(hello, length):
    body = hello[5:]
    pieces = [body[start:start + length] for start in range(0, len(body), length)]
    return b"".join(hello[:3] + len(piece).to_bytes(2, "big") + piece for piece in pieces)


def request(host, fields=b"", line=b"GET / HTTP/1.1"):
    return line + b"\r\nHost: " + host.encode() + b"\r\n" + fields + b"\r\n"


def read_head(connection):
    head = b""
    while not head.endswith(b"\r\n\r\n") and (byte := connection.recv(1)):
        head += byte
    return head


class NameCheckTest(NetworkTest):
    def send(self, data, port=443, host=NAME, rules=(NAME,), handle=echo, step=1 << 20):
        """What the server got, whether the workload's connection was reset, and the lines on stderr."""
        server = self.serve(port=port, handle=handle)
        (self.work / "data").write_bytes(data)
        lines, complaints = self.run_workload(f"""
            def talk(data):
                connection = socket.create_connection(("{host}", {port}))
                for start in range(0, len(data), {step}):
                    connection.sendall(data[start:start + {step}])
                outcome(connection.shutdown, socket.SHUT_WR)
                read_all(connection)
            print(outcome(talk, open("data", "rb").read()))
        """, *(word for rule in rules for word in ("--allow", rule)))
        (received,) = server.await_results(1)
        server.close()
        return received, lines == ["ECONNRESET"], complaints

    def assert_passes(self, data, **settings):
        self.assertEqual(self.send(data, **settings), (data, False, []))

    def assert_refused(self, data, phrase, **settings):
        received, was_reset, complaints = self.send(data, **settings)
        self.assertEqual((received, was_reset, len(complaints)), (b"", True, 1), complaints)
        self.assertIn(phrase, complaints[0])

    def test_a_hello_for_an_allowed_name_passes_unchanged(self):
        self.assert_passes(tls_hello(NAME) + b"\x17\x03\x03 and what follows")
        self.assert_passes(tls_hello("API.test"), port=80)
        self.assert_passes(tls_hello("other.test"), rules=(NAME, "other.test"))
        self.assert_passes(in_records(tls_hello(NAME), 1), step=7)

    def test_a_hello_for_another_name_never_reaches_the_server(self):
        hello, line = tls_hello("other.test"), denial("other.test:443")
        self.assert_refused(hello, line)
        self.assert_refused(hello, line, step=1)
        self.assert_refused(in_records(hello, 3), line)
        self.assert_refused(hello, line, rules=(NAME, "other.test:8443"))

    def test_what_names_no_host_is_refused(self):
        self.assert_refused(tls_hello(None), "names no server")
        self.assert_refused(tls_hello("api.testx").replace(b"api.testx", b"api.test\0"), "malformed")
        self.assert_refused(b"SSH-2.0-client\r\n\r\n", "only TLS and valid HTTP")
        self.assert_refused(b"GET / HTTP/1.0\r\n\r\n", "Host", port=80)

    def test_an_allowed_address_needs_no_name_but_takes_no_other(self):
        settings = dict(host=rig.PUBLIC, rules=(rig.PUBLIC,))
        for data in tls_hello(None), request(rig.PUBLIC), b"GET / HTTP/1.0\r\n\r\n", b"SSH-2.0-client\r\n":
            self.assert_passes(data, **settings)
        for data in tls_hello("other.test"), request("other.test"):
            self.assert_refused(data, denial("other.test:443"), **settings)

    def test_other_ports_carry_anything(self):
        self.assert_passes(tls_hello("other.test"), port=8443, rules=(f"{NAME}:8443",))

    def test_requests_and_their_bodies_pass_unchanged(self):
        inner = request("other.test")
        data = (request(f"{NAME}:80", b"Content-Length: %d\r\n" % len(inner), b"POST / HTTP/1.1") + inner +
                request("API.TEST.", b"Transfer-Encoding: chunked\r\n", b"PUT / HTTP/1.1") +
                b"%x\r\n%s\r\n0\r\n\r\n" % (300_000, bytes(300_000)) + request(NAME))
        self.assert_passes(data, port=80)
        self.assert_passes(data, port=80, step=101)

    def test_each_request_of_a_connection_is_checked(self):
        received, was_reset, complaints = self.send(request(NAME) + request("other.test"), port=80)
        self.assertIn(received, (b"", request(NAME)))
        self.assertEqual((was_reset, complaints), (True, [denial("other.test:80")]))

    def test_requests_that_could_be_read_in_two_ways_are_refused(self):
        for data in (request(NAME, b"Host: other.test\r\n"), request(NAME, line=b"GET http://other.test/ HTTP/1.1"),
                     request(NAME, line=b"CONNECT other.test:80 HTTP/1.1"), b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
                     request(NAME, b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n")):
            with self.subTest(data):
                self.assert_refused(data, "valid HTTP", port=80)

    def test_a_websocket_opens_only_if_the_server_agrees(self):
        def answering(status):
            def handle(connection):
                head = read_head(connection)
                connection.sendall(b"HTTP/1.1 %d x\r\nContent-Length: 0\r\n\r\n" % status)
                return head + read_all(connection)
            return handle

        upgrade = request(NAME, b"Connection: Upgrade\r\nUpgrade: websocket\r\n")
        self.assert_passes(upgrade + b"\x81\x00", port=80, handle=answering(101))
        self.assertEqual(self.send(upgrade + request("other.test"), port=80, handle=answering(200)),
                         (upgrade, True, [denial("other.test:80")]))

    def test_an_upgrade_to_http2_is_not_offered(self):
        self.assertEqual(self.send(request(NAME, b"Upgrade: h2c\r\nAccept: */*\r\n"), port=80),
                         (request(NAME, b"Accept: */*\r\n"), False, []))


class ProxyTest(NetworkTest):
    def start_proxy(self, reply=b"HTTP/1.1 200 OK\r\n\r\nbanner ", credentials=""):
        """It plays the server too."""
        def handle(connection):
            head = read_head(connection)
            connection.sendall(reply)
            echo(connection)
            return head

        proxy = self.serve("127.0.0.1", handle=handle)
        self.environment["HTTPS_PROXY"] = f"http://{credentials}localhost:{proxy.port}/"
        return proxy

    def test_a_connection_is_tunnelled_by_name_with_credentials(self):
        proxy = self.start_proxy(credentials="user:p%40ss@")
        lines = self.printed(f"""
            print(exchange("{NAME}", 22), [name for name in os.environ if "proxy" in name.lower()])
        """, "--allow", f"{NAME}:22")
        self.assertEqual(lines, ["b'banner hello' []"])
        self.assertEqual(proxy.await_results(1), [
            b"CONNECT api.test:22 HTTP/1.1\r\nHost: api.test:22\r\nProxy-Authorization: Basic %s\r\n\r\n"
            % base64.b64encode(b"user:p@ss")])
        self.assertEqual(rig.dns.queries, [])

    def test_the_rules_and_the_name_check_still_hold(self):
        proxy = self.start_proxy()
        lines, _ = self.run_workload(f"""
            print(outcome(exchange, "{NAME}", 22), outcome(exchange, "127.0.0.1", {proxy.port}))
            connection = socket.create_connection(("{NAME}", 80))
            connection.sendall({request("other.test")})
            print(outcome(read_all, connection))
        """, "--allow", NAME)
        self.assertEqual((lines, proxy.accepted), (["EACCES ECONNREFUSED", "ECONNRESET"], 1))

    def test_no_proxy_pins_and_loopback_go_directly(self):
        proxy, server = self.start_proxy(), self.serve()
        self.serve("127.0.0.1", server.port)
        self.environment["no_proxy"] = "other.example, .test,203.0.113.0/24"
        lines = self.printed(f"""
            for host in "{NAME}", "{rig.PUBLIC}", "pinned.example", "localhost":
                print(exchange(host, {server.port}))
        """, "--network", "open", "--add-host", f"pinned.example:{rig.PUBLIC}", "--allow", f"localhost:{server.port}")
        self.assertEqual((lines, proxy.accepted), (["b'hello'"] * 4, 0))

    def test_a_refusal_fails_the_connect_and_is_explained(self):
        self.start_proxy(b"HTTP/1.1 407 Who\r\n\r\n")
        self.assertEqual(self.run_workload(f"print(outcome(exchange, '{NAME}', 443))", "--allow", NAME), (
            ["ECONNREFUSED"], [f"sentry: cannot reach {NAME}:443: the proxy in HTTPS_PROXY answered with status 407"]))

    def test_a_proxy_that_is_down_is_not_bypassed(self):
        server = self.serve()
        self.start_proxy().close()
        lines, complaints = self.run_workload(f"print(outcome(exchange, '{NAME}', {server.port}))", "--network", "open")
        self.assertEqual((lines, server.accepted), (["ECONNREFUSED"], 0))
        self.assertIn("the proxy in HTTPS_PROXY cannot be reached", complaints[0])

    def test_a_proxy_that_cannot_be_used_stops_the_run_and_is_not_printed(self):
        self.environment["https_proxy"] = "socks5://user:password@localhost:1080"
        result = self.sentry("--allow", NAME, "true")
        self.assert_one_line(result, support.OWN_FAILURE, "HTTPS_PROXY", "http://")
        self.assertNotIn("password", result.stderr)
