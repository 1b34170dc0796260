"""What comes back from a secret's host: echoes, streams, and what cannot be searched for echoes."""
import base64
import gzip
import hashlib
import os
import textwrap
import threading

from servers import HOST, SECRET, VALUE, SecretTest

URL = f"https://{HOST}"
CONNECT = f"""
import http.client, os, socket, ssl, sys
token = os.environ["TOKEN"]
def connect():
    return ssl.create_default_context().wrap_socket(socket.create_connection(("{HOST}", 443)), server_hostname="{HOST}")
def get(path="/"):
    connection = http.client.HTTPSConnection("{HOST}")
    connection.request("GET", path, headers={{"Authorization": "Bearer " + token}})
    return connection.getresponse()
"""


class Responses(SecretTest):
    def client(self, program):
        return self.python(CONNECT + textwrap.dedent(program), *SECRET)

    def test_echoes_are_swapped_back_whatever_the_length_of_the_value(self):
        for value, has_length in ((VALUE, True), ("sh0rt!", False), ("long-" * 800, True), ("two words é", False)):
            with self.subTest(value[:20]):
                self.environment["TOKEN"] = value
                printed = self.client("""
                    response = get()
                    print(response.headers["X-Echo"] == "Bearer " + token, "Content-Length" in response.headers,
                          response.read().count(token.encode()))
                    """)
                self.assertEqual(printed, f"True {has_length} 1\n")
                self.assertEqual(self.authorizations()[-1].encode("latin-1").decode(), f"Bearer {value}")

    def test_an_echo_of_basic_credentials_is_swapped_back(self):
        self.require("curl")
        script = f"""
            for pair in a:$TOKEN ab:$TOKEN abc:$TOKEN $TOKEN: $TOKEN:x-oauth-basic; do
                test "$(curl -sS -u $pair -o /dev/null -w '%header{{x-echo}}' {URL})" = "Basic $(printf $pair | base64)"
            done
            """
        self.shell(script, *SECRET)
        self.assertEqual(len(self.server.requests), 5)

    def test_a_stored_value_is_swapped_back_even_within_base64(self):
        forms = [base64.b64encode(b"x" * offset + VALUE.encode()) for offset in range(3)]
        self.server.answer = lambda handler: handler.reply(b" ".join([VALUE.encode(), *forms]))
        placeholder, *encoded = self.curl(URL, *SECRET).stdout.split()
        self.assertRegex(placeholder, "^sentry")
        self.assertEqual([placeholder[1:-1].encode() in base64.b64decode(text) for text in encoded], [True] * 3)

    def test_an_echo_is_swapped_back_when_sent_a_byte_at_a_time(self):
        def answer(handler):
            chunked = handler.path == "/chunked"
            handler.begin(200, {"/chunked": {"Transfer-Encoding": "chunked"}, "/close": {"Connection": "close"},
                                "/length": {"Content-Length": len(VALUE)}}[handler.path])
            for byte in handler.credential():
                (handler.send_chunk if chunked else handler.wfile.write)(byte.encode())
            if chunked:
                handler.send_chunk(b"")

        self.server.answer = answer
        program = 'print([get(path).read().decode() == token for path in ("/chunked", "/length", "/close")])'
        self.assertEqual(self.client(program), "[True, True, True]\n")

    def test_a_stream_is_not_delayed(self):
        pieces, seen = ["data: 1\n\n", "no line end", VALUE, "last"], threading.Semaphore(0)

        def answer(handler):
            handler.begin(200, {"Transfer-Encoding": "chunked"})
            for piece in pieces:
                handler.send_chunk(piece.encode())
                seen.acquire()
            handler.send_chunk(b"")

        self.server.answer = answer
        program = """
            response = get()
            while piece := response.read1():
                print(repr(piece.decode().replace(token, "TOKEN")), flush=True)
            """
        process = self.start(*SECRET, "python3", "-c", CONNECT + textwrap.dedent(program))
        for piece in pieces:
            self.assertEqual(self.read_line(process.stdout), repr(piece.replace(VALUE, "TOKEN")) + "\n")
            seen.release()
        self.assertEqual(process.wait(self.patience_s), 0)

    def test_a_large_download_arrives_whole(self):
        contents = os.urandom(24 << 20)
        self.server.answer = lambda handler: handler.reply(contents)
        result = self.curl(f"{URL} | sha256sum", *SECRET)
        self.assertEqual(result.stdout.split()[0], hashlib.sha256(contents).hexdigest())

    def test_a_client_that_does_not_read_holds_the_server_back(self):
        sent, stalled = [], threading.Event()

        def answer(handler):
            handler.begin(200, {"Connection": "close"})
            handler.connection.settimeout(1)
            try:
                while len(sent) < 256:
                    sent.append(handler.wfile.write(bytes(1 << 20)))
            finally:
                stalled.set()

        self.server.answer = answer
        self.start(*SECRET, "python3", "-c", CONNECT + "import signal; response = get(); signal.pause()")
        self.assertTrue(stalled.wait(self.patience_s))
        self.assertLess(len(sent), 64)

    def test_many_connections_work_at_once(self):
        program = f"""
            context = ssl.create_default_context()
            connections = [http.client.HTTPSConnection("{HOST}", context=context) for _ in range(200)]
            for connection in connections:
                connection.request("GET", "/", headers={{"Api-Key": token}})
            print(sum(token.encode() in connection.getresponse().read() for connection in connections))
            """
        self.assertEqual(self.client(program), "200\n")

    def test_a_client_may_close_its_sending_half(self):
        program = f"""
            tls = connect()
            tls.sendall(b"GET / HTTP/1.1\\r\\nHost: {HOST}\\r\\n\\r\\n" * 2)
            socket.socket.shutdown(tls, socket.SHUT_WR)
            print(tls.makefile("rb").read().count(b"HTTP/1.1 200"))
            """
        self.assertEqual(self.client(program), "2\n")

    def test_compression_is_not_asked_for_and_is_refused(self):
        self.server.answer = lambda handler: handler.reply(gzip.compress(VALUE.encode()),
                                                           headers={"Content-Encoding": "gzip"})
        result = self.curl(f"--compressed {URL}", *SECRET)
        self.assertEqual(self.server.requests[0].headers.get_all("Accept-Encoding"), ["identity"])
        self.assertEqual((result.returncode != 0, result.stdout), (True, ""))
        self.assertIn("compressed its response", result.stderr)

    def test_a_range_brings_the_whole_resource(self):
        self.server.answer = lambda handler: (handler.reply(VALUE[:9].encode(), 206) if handler.headers["Range"]
                                              else handler.reply(VALUE.encode()))
        self.assertRegex(self.curl(f"--range 0-8 {URL}", *SECRET).stdout, r"\Asentry[a-z2-7]{28}\Z")

    def test_a_response_that_is_cut_short_fails(self):
        def answer(handler):
            handler.begin(200, {"Content-Length": 100, "Connection": "close"})
            handler.wfile.write(b"> " + VALUE[:-1].encode())

        self.server.answer = answer
        result = self.curl(URL, *SECRET)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(result.stdout, ("", "> "))

    def test_a_websocket_carries_messages_both_ways(self):
        received = []

        def answer(handler):
            handler.begin(101, {"Upgrade": "websocket", "Connection": "Upgrade"})
            received.append(handler.rfile.read(6 + len(VALUE))[6:].decode())
            for first, part in ((0x01, VALUE[:9]), (0x80, VALUE[9:])):
                handler.wfile.write(bytes([first, len(part)]) + part.encode())
            handler.close_connection = True

        self.server.answer = answer
        program = f"""
            tls = connect()
            tls.sendall(f"GET / HTTP/1.1\\r\\nHost: {HOST}\\r\\nAuthorization: Bearer {{token}}\\r\\n"
                        "Connection: Upgrade\\r\\nUpgrade: websocket\\r\\n"
                        "Sec-WebSocket-Extensions: permessage-deflate\\r\\n\\r\\n".encode())
            stream = tls.makefile("rb")
            while stream.readline().strip():
                pass
            tls.sendall(bytes([0x81, 0x80 | len(token), 0, 0, 0, 0]) + token.encode())
            print(stream.read() == bytes([0x81, len(token)]) + token.encode())
            """
        self.assertEqual(self.client(program), "True\n")
        self.assertEqual(self.authorizations(), [f"Bearer {VALUE}"])
        self.assertNotIn("Sec-WebSocket-Extensions", self.server.requests[0].headers)
        self.assertRegex(received[0], "^sentry")
