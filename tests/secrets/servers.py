"""HTTPS servers on the rig's addresses, with a CA of their own, and the test case that starts them."""
import base64
import collections
import functools
import http.server
import pathlib
import shutil
import ssl
import subprocess
import tempfile
import threading

import rig
import support

HOST = "api.example.test"
OTHER_HOST = "other.example.test"
VALUE = "made-up-Value-for-tests-0123456789"
SECRET = ("--secret", f"TOKEN@{HOST}")

Request = collections.namedtuple("Request", "method path headers body peer")


class Authority:
    """A CA, made by the openssl command, whose certificates pass strict checks."""

    def __init__(self):
        self.storage = tempfile.TemporaryDirectory(prefix="sentry-authority-")
        self.folder = pathlib.Path(self.storage.name)
        self.certificate = self.make("authority", "basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign")

    def make(self, name, *extensions, signing=()):
        subprocess.run(["openssl", "req", "-config", "/dev/null", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-days", "2", "-subj", f"/O={name}",
                        "-keyout", f"{name}.key", "-out", f"{name}.pem", *signing,
                        *(word for extension in ("subjectKeyIdentifier=hash", *extensions)
                          for word in ("-addext", extension))],
                       cwd=self.folder, check=True, capture_output=True)
        return self.folder / f"{name}.pem"

    @functools.cache
    def server_context(self, names):
        """`names` is a certificate's list of alternative names."""
        certificate = self.make("server", f"subjectAltName={names}", "authorityKeyIdentifier=keyid",
                                signing=("-CA", "authority.pem", "-CAkey", "authority.key"))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))
        return context


@functools.cache
def trusted_authority():
    return Authority()


class Handler(http.server.BaseHTTPRequestHandler):
    """Records each request, and leaves the response to the server's `answer`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def serve(self):
        self.body = self.read_body()
        self.server.requests.append(Request(self.command, self.path, self.headers, self.body, self.client_address))
        self.server.answer(self)

    do_CONNECT = do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def reply(self, body, status=200, headers=()):
        self.begin(status, {"Content-Length": len(body), **dict(headers)})
        if self.command != "HEAD":
            self.wfile.write(body)

    def send_chunk(self, chunk):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    def credential(self):
        """The bearer token or the Basic password."""
        scheme, _, token = self.headers.get("Authorization", "").rpartition(" ")
        return base64.b64decode(token).decode().partition(":")[2] if scheme == "Basic" else token


def echo(handler):
    handler.reply("\n".join(handler.headers.values()).encode("latin-1"),
                  headers={"X-Echo": handler.headers.get("Authorization", "")})


class Server(http.server.ThreadingHTTPServer):
    """With no `context` it speaks plain HTTP."""

    request_queue_size = 1024

    def __init__(self, address, port, context):
        super().__init__((address, port), Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = rig.listener(address, port, self.request_queue_size)
        self.context = context
        self.answer = echo
        self.requests = []

    def finish_request(self, request, client_address):
        try:
            if self.context:
                request = self.context.wrap_socket(request, server_side=True)
            with request:
                super().finish_request(request, client_address)
        except OSError:
            pass  # Many tests have the connection cut.


class SecretTest(support.SandboxTest):
    """The caller has VALUE in TOKEN, and trusts `server`, which is HOST."""

    def setUp(self):
        super().setUp()
        if not shutil.which("openssl"):
            self.skipTest("openssl is not installed")
        rig.dns.records.update({HOST: [rig.PUBLIC], OTHER_HOST: [rig.OTHER_PUBLIC]})
        self.environment.update(TOKEN=VALUE, SSL_CERT_FILE=str(trusted_authority().certificate))
        self.server = self.serve(rig.PUBLIC, 443, f"DNS:{HOST}")

    def serve(self, address, port, names=None):
        server = Server(address, port, names and trusted_authority().server_context(names))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return server

    def require(self, *programs):
        for program in programs:
            if not shutil.which(program, path=self.environment["PATH"]):
                self.skipTest(f"{program} is not installed")

    def curl(self, arguments, *options):
        """Runs curl with the placeholder as its bearer token. The shell inside expands `arguments`."""
        self.require("curl")
        return self.sentry(*options, "sh", "-c", f'curl -sS -H "Authorization: Bearer $TOKEN" {arguments}')

    def authorizations(self, server=None):
        return [request.headers["Authorization"] for request in (server or self.server).requests]
