"""Where a secret's value goes, and where it does not."""
import base64
import json
import os
import select
import socket
import ssl

import rig
from servers import HOST, OTHER_HOST, SECRET, VALUE, Authority, SecretTest, trusted_authority

URL = f"https://{HOST}"
BEARER = f"Bearer {VALUE}"
PLACEHOLDER = r"\ABearer sentry[a-z2-7]+\Z"


class Sending(SecretTest):
    def test_the_usual_and_the_named_headers_get_the_value(self):
        headers = " ".join(f'-H "{name}: $TOKEN"' for name in ("X-Api-Key", "api-key", "X-Named", "X-Other"))
        result = self.curl(f'{headers} -d "$TOKEN" "{URL}/?$TOKEN"', "--secret", f"TOKEN@{HOST},header=x-named")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        (request,) = self.server.requests
        placeholder = request.body.decode()
        self.assertRegex(f"Bearer {placeholder}", PLACEHOLDER)
        self.assertEqual([request.headers[name] for name in ("Authorization", "X-Api-Key", "Api-Key", "X-Named")],
                         [BEARER, VALUE, VALUE, VALUE])
        self.assertEqual((request.path, request.headers["X-Other"]), (f"/?{placeholder}", placeholder))

    def test_basic_credentials_get_the_value_as_user_or_password(self):
        self.require("curl")
        self.shell(f'curl -sS -u "me:$TOKEN" {URL}; curl -sS -u "$TOKEN:" {URL}', *SECRET)
        self.assertEqual([base64.b64decode(text.split()[1]).decode() for text in self.authorizations()],
                         [f"me:{VALUE}", f"{VALUE}:"])

    def test_requests_share_a_connection(self):
        self.assertEqual(self.curl(f"{URL}/1 {URL}/2 {URL}/3", *SECRET).returncode, 0)
        self.assertEqual(self.authorizations(), [BEARER] * 3)
        self.assertEqual(len({request.peer for request in self.server.requests}), 1)

    def test_large_uploads_arrive_whole(self):
        contents = os.urandom(6 << 20)
        (self.work / "upload").write_bytes(contents)
        for arguments in ("-T upload", "-T - <upload"):
            self.assertEqual(self.curl(f"{arguments} {URL}/upload", *SECRET).returncode, 0)
        self.assertEqual([(request.headers["Transfer-Encoding"], request.body == contents)
                          for request in self.server.requests], [(None, True), ("chunked", True)])

    def test_an_address_or_a_port_of_the_host_can_have_a_secret(self):
        for place, address, names in ((f"{rig.PUBLIC}:8443", rig.PUBLIC, f"IP:{rig.PUBLIC}"),
                                      (f"[{rig.PUBLIC_V6}]:8443", rig.PUBLIC_V6, f"IP:{rig.PUBLIC_V6}"),
                                      ("localhost:8443", "127.0.0.1", "DNS:localhost")):
            with self.subTest(place):
                server = self.serve(address, 8443, names)
                result = self.curl(f"'https://{place}'", "--secret", f"TOKEN@{place}")
                self.assertEqual(self.authorizations(server), [BEARER], result.stderr)

    def test_an_open_network_and_a_pinned_name_keep_the_swap(self):
        self.curl(URL, *SECRET, "--network", "open")
        rig.dns.records.clear()
        self.curl(URL, *SECRET, "--add-host", f"{HOST}:{rig.PUBLIC}")
        self.assertEqual(self.authorizations(), [BEARER] * 2)

    def test_an_upstream_proxy_carries_only_tls(self):
        carried = []

        def tunnel(handler):
            handler.begin(200, {})
            handler.close_connection = True
            with socket.socket() as server:
                server.connect((rig.PUBLIC, 443))
                peers = {server: handler.connection, handler.connection: server}
                while data := (ready := select.select(list(peers), [], [])[0][0]).recv(1 << 16):
                    carried.append(data)
                    peers[ready].sendall(data)

        proxy = self.serve(rig.OTHER_PUBLIC, 3128)
        proxy.answer = tunnel
        self.environment["HTTPS_PROXY"] = f"http://{rig.OTHER_PUBLIC}:3128"
        result = self.curl(URL, *SECRET)
        self.assertEqual(self.authorizations(), [BEARER], result.stderr)
        self.assertEqual([request.method for request in proxy.requests], ["CONNECT"])
        self.assertNotIn(VALUE.encode(), b"".join(carried))

    def test_tls_1_2_works_on_both_sides(self):
        self.server.context = trusted_authority().server_context(f"DNS:{HOST},DNS:old.example.test")
        self.server.context.maximum_version = ssl.TLSVersion.TLSv1_2
        self.curl(f"--tls-max 1.2 {URL}", *SECRET)
        self.assertEqual(self.authorizations(), [BEARER])

    def test_each_host_gets_only_its_own_secret(self):
        other = self.serve(rig.OTHER_PUBLIC, 443, f"DNS:{OTHER_HOST}")
        self.environment["SECOND"] = "another-made-up-value"
        self.curl(f'-H "Api-Key: $SECOND" {URL} https://{OTHER_HOST}', *SECRET, "--secret", f"SECOND@{OTHER_HOST}")
        self.assertEqual(self.authorizations(), [BEARER])
        self.assertRegex(self.server.requests[0].headers["Api-Key"], "^sentry")
        self.assertRegex(self.authorizations(other)[0], PLACEHOLDER)
        self.assertEqual(other.requests[0].headers["Api-Key"], "another-made-up-value")

    def test_the_audit_log_names_the_secret_and_lacks_its_value(self):
        log = self.outside / "audit"
        self.curl(f"{URL}/in {URL}/out", "--secret", f"TOKEN@{HOST},path=/in", "--audit", log)
        events = [record["event"] for record in map(json.loads, log.read_text().splitlines())
                  if "TOKEN" in record.values() or f"TOKEN@{HOST}" in record.values()]
        self.assertEqual(events, ["secret", "denial"])
        self.assertNotIn(VALUE, log.read_text())


class Withholding(SecretTest):
    def assert_nothing_was_sent(self, result, *phrases):
        self.assertNotEqual(result.returncode, 0)
        self.assertEqual(self.server.requests, [])
        for phrase in phrases:
            self.assertIn(phrase, result.stderr)

    def test_other_ports_and_clear_text_get_the_placeholder(self):
        plain, other_port = self.serve(rig.PUBLIC, 80), self.serve(rig.PUBLIC, 8443, f"DNS:{HOST}")
        self.curl(f"http://{HOST} {URL}:8443", *SECRET, "--allow", f"{HOST}:8443")
        for server in (plain, other_port):
            self.assertRegex(self.authorizations(server)[0], PLACEHOLDER)

    def test_a_redirect_elsewhere_gets_the_placeholder(self):
        other = self.serve(rig.OTHER_PUBLIC, 443, f"DNS:{OTHER_HOST}")
        self.server.answer = lambda handler: handler.reply(
            b"", 302, {"Location": f"https://{OTHER_HOST}/{handler.credential()}"})
        result = self.curl(f"--location-trusted {URL}", *SECRET, "--allow", OTHER_HOST)
        self.assertRegex(self.authorizations(other)[0], PLACEHOLDER, result.stderr)
        self.assertRegex(other.requests[0].path, "^/sentry")

    def test_only_the_host_of_a_secret_is_intercepted(self):
        self.serve(rig.OTHER_PUBLIC, 443, f"DNS:{OTHER_HOST}")
        program = f"""
            import socket, ssl
            for host in ("{HOST}", "{OTHER_HOST}"):
                tls = ssl.create_default_context().wrap_socket(socket.create_connection((host, 443)),
                                                               server_hostname=host)
                print(tls.getpeercert()["issuer"][0][0][1].split()[0])
            """
        self.assertEqual(self.python(program, *SECRET, "--allow", OTHER_HOST), "sentry\nauthority\n")

    def test_a_server_from_an_unknown_authority_gets_nothing(self):
        self.server.context = Authority().server_context(f"DNS:{HOST}")
        self.assert_nothing_was_sent(self.curl(f"--insecure {URL}", *SECRET), "not trusted", "SSL_CERT_FILE", HOST)

    def test_a_server_for_another_name_gets_nothing(self):
        self.server.context = trusted_authority().server_context(f"DNS:{OTHER_HOST}")
        self.assert_nothing_was_sent(self.curl(f"--insecure {URL}", *SECRET), "hostname mismatch")

    def test_the_system_roots_do_not_trust_the_tests_authority(self):
        del self.environment["SSL_CERT_FILE"]
        self.assert_nothing_was_sent(self.curl(URL, *SECRET), "certificate")

    def test_a_server_that_speaks_no_tls_gets_nothing(self):
        self.server.context = None
        self.assert_nothing_was_sent(self.curl(URL, *SECRET), "TLS with the server failed")

    def test_a_client_that_speaks_no_tls_sends_nothing(self):
        self.assert_nothing_was_sent(self.curl(f"http://{HOST}:443", *SECRET), "TLS with the command failed")

    def test_a_request_for_another_host_is_not_sent(self):
        self.assert_nothing_was_sent(self.curl(f"-H 'Host: {OTHER_HOST}' {URL}", *SECRET), "names another host")

    def test_a_hello_for_another_host_is_refused(self):
        result = self.curl(f"--insecure --connect-to ::{HOST}: -H 'Host: {HOST}' https://{OTHER_HOST}", *SECRET)
        self.assert_nothing_was_sent(result, "TLS with the command failed")

    def test_ambiguous_framing_is_not_sent(self):
        result = self.curl(f"-H 'Content-Length: 1' -H 'Content-Length: 2' -d a {URL}", *SECRET)
        self.assert_nothing_was_sent(result, "ambiguous")

    def test_a_narrowed_secret_goes_only_with_its_methods_and_paths(self):
        self.require("curl")
        script = f"""
            ask() {{ curl -s -o /dev/null -w '%{{http_code}} ' --path-as-is -X $1 -H "Api-Key: $3" {URL}$2; }}
            ask GET /v1/a $TOKEN; ask PUT /upload $TOKEN; ask GET /public none
            ask PUT /v1/a $TOKEN; ask GET /upload $TOKEN; ask GET /v1/../admin $TOKEN
            """
        result = self.sentry("--secret", f"TOKEN@{HOST},method=get,method=HEAD,path=/v1",
                             "--secret", f"TOKEN@{HOST},method=PUT,path=/upload", "sh", "-c", script)
        self.assertEqual(result.stdout, "200 200 200 403 403 403 ")
        self.assertEqual([request.headers["Api-Key"] for request in self.server.requests], [VALUE, VALUE, "none"])
        self.assertIn("outside the method= and path= of --secret TOKEN", result.stderr)
