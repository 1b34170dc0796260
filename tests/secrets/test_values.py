"""Where a value comes from, and that it never enters the sandbox."""
import os
import pathlib
import ssl
import subprocess

import support
from servers import HOST, SECRET, VALUE, Authority, SecretTest, trusted_authority

URL = f"https://{HOST}"
LARGEST_SCANNED_REGION = 256 << 20
# Makes a request for each line that it reads, and prints the echo.
ASKING = ("sh", "-c", f"""while read -r line; do
                              curl -s -o /dev/null -w '%header{{x-echo}}\\n' -H "Authorization: $TOKEN" {URL}
                          done""")


def memory_holds(pid, text):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in pathlib.Path(f"/proc/{pid}/maps").read_text().splitlines():
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            if end - start > LARGEST_SCANNED_REGION:
                continue
            try:
                if text.encode() in os.pread(memory.fileno(), end - start, start):
                    return True
            except (OSError, OverflowError):
                pass  # A guard or a device.
    return False


class ValueTest(SecretTest):
    def start_asking(self, *options):
        self.require("curl")
        return self.start(*options, *ASKING, stdin=subprocess.PIPE)

    def ask(self, process):
        print(file=process.stdin, flush=True)
        return self.read_line(process.stdout).strip()


class Variables(ValueTest):
    def test_each_sandbox_has_its_own_placeholder_and_authority(self):
        first, second = (self.shell("echo $TOKEN; sha256sum </run/sentry-ca.pem", *SECRET).splitlines() for _ in "12")
        self.assertRegex(first[0], r"\Asentry[a-z2-7]{28}\Z")
        self.assertEqual(len({*first, *second}), 4)

    def test_env_cannot_pass_the_value_on(self):
        self.environment.update(ALIAS=VALUE, WITHIN=f"a:{VALUE}@b/{VALUE}")
        printed = self.shell("echo $TOKEN $ALIAS $WITHIN", "--env", "TOKEN", *SECRET,
                             "--env", "ALIAS", "--env", "WITHIN")
        placeholder = printed.split()[0]
        self.assertNotIn(VALUE, printed)
        self.assertEqual(printed, f"{placeholder} {placeholder} a:{placeholder}@b/{placeholder}\n")

    def test_only_the_launcher_and_the_network_gofer_hold_the_value(self):
        process = self.start_asking(*SECRET)
        placeholder = self.ask(process)
        self.assertEqual(self.authorizations(), [VALUE])
        holders = {VALUE: set(), placeholder: set()}
        for pid, name in support.descendants(process.pid):
            try:
                self.assertNotIn(VALUE, pathlib.Path(f"/proc/{pid}/cmdline").read_text(errors="replace"))
                self.assertNotIn(VALUE, pathlib.Path(f"/proc/{pid}/environ").read_text(errors="replace"))
                for text, names in holders.items():
                    names.update([name] if memory_holds(pid, text) else [])
            except PermissionError:
                self.skipTest("only root can read the memory of sentry's processes")
            except (FileNotFoundError, ProcessLookupError):
                pass  # That of curl, which is ending.
        self.assertEqual(holders[VALUE], {"sentry-net-gofe"})
        self.assertIn("sentry-kernel", holders[placeholder])

    def test_the_value_is_in_no_output(self):
        result = self.curl(f"-v {URL}; env; cat /run/sentry-ca*", *SECRET, "--strace", "--verbose")
        self.assertEqual(self.authorizations(), [f"Bearer {VALUE}"])
        for text in (VALUE, "PRIVATE KEY"):
            self.assertNotIn(text, result.stdout + result.stderr)

    def test_a_policy_gives_secrets_and_check_shows_no_value(self):
        policy = self.write(self.outside / "policy.yaml", f"""
            version: 1
            secret:
              - TOKEN@{HOST},method=GET
            """)
        result = self.curl(URL, "--policy", policy)
        self.assertEqual(self.authorizations(), [f"Bearer {VALUE}"], result.stderr)
        for form in ([], ["--json"]):
            printed = self.host([support.Settings.sentry, "check", "--policy", policy, *form], check=True).stdout
            self.assertIn("TOKEN", printed)
            self.assertNotIn(VALUE, printed)

    def test_a_long_lived_sandbox_keeps_its_placeholder_and_stores_no_value(self):
        self.require("curl")
        self.environment["XDG_RUNTIME_DIR"] = str(self.outside)
        self.outside.chmod(0o700)
        sentry = support.Settings.sentry
        self.host([sentry, "start", "box", *SECRET], check=True)
        self.addCleanup(self.host, [sentry, "stop", "box"])
        result = self.host([sentry, "exec", "box", "--env", "TOKEN", "--env", f"ALIAS={VALUE}", "sh", "-c",
                            f'echo $TOKEN $ALIAS; curl -sS -H "Authorization: $TOKEN" {URL}'], check=True)
        self.assertEqual(self.authorizations(), [VALUE])
        stored = [path.read_text(errors="replace") for path in self.top.rglob("*") if path.is_file()]
        self.assertTrue(stored)
        self.assertNotIn(VALUE, "".join([result.stdout, *stored]))

    def test_the_hosts_proc_which_would_show_the_value_cannot_be_shared(self):
        self.assert_one_line(self.sentry(*SECRET, "--ro", "/proc:/host", "true"), support.OWN_FAILURE,
                             "cannot share /proc")

    def test_mistakes_are_explained_without_the_value(self):
        self.environment.update(EMPTY="", LINES="a\nb", WORD="made_up_word")
        for specification, phrase in (
                ("TOKEN", "NAME@HOST"), (f"{VALUE}@{HOST}", "not its value"), (f"made_up_word@{HOST}", "not its value"),
                (f"TOKEN={VALUE}@{HOST}", "not its value"), (f"MISSING@{HOST}", "MISSING is not set"),
                (f"EMPTY@{HOST}", "EMPTY is empty"), (f"LINES@{HOST}", "one line"), ("TOKEN@*.test", "one host"),
                (f"TOKEN@{URL}", "one host"), ("TOKEN@@github", "one host"), (f"TOKEN@{HOST}:0", "one host"),
                (f"TOKEN@{HOST},", "after each comma"), (f"TOKEN@{HOST},header=Host", "steers"),
                (f"TOKEN@{HOST},method=GET|PUT", "one method"), (f"TOKEN@{HOST},path=v1", "path=/v1/"),
                (f"TOKEN@{HOST},path=/v1/*", "wildcard"), (f"TOKEN@{HOST},file=missing", "No such file"),
                (f"TOKEN@{HOST},file=.", "not a regular file")):
            with self.subTest(specification):
                result = self.sentry("--secret", specification, "true")
                self.assert_one_line(result, support.OWN_FAILURE, "--secret", phrase)
                self.assertNotRegex(result.stderr, f"{VALUE}|made_up_word")

    def test_the_value_in_an_argument_stops_the_run(self):
        result = self.sentry(*SECRET, "echo", f"Bearer {VALUE}")
        self.assert_one_line(result, support.OWN_FAILURE, "arguments hold the value of TOKEN")

    def test_a_secret_needs_a_network(self):
        self.assert_one_line(self.sentry(*SECRET, "--network", "none", "true"), support.OWN_FAILURE, "--network none")


class Files(ValueTest):
    def test_a_file_is_read_again_when_it_changes(self):
        file = self.write(self.outside / "token", "first-made-up-value-0000\n")
        process = self.start_asking("--secret", f"TOKEN@{HOST},file={file}")
        placeholder = self.ask(process)
        file.write_text("second-made-up-value-000")
        self.assertEqual(self.ask(process), placeholder)
        self.write(self.outside / "new", "a-third-and-longer-made-up-value\r\n").replace(file)
        self.assertEqual(self.ask(process), placeholder)
        self.assertEqual(self.authorizations(), ["first-made-up-value-0000", "second-made-up-value-000",
                                                 "a-third-and-longer-made-up-value"])

        self.server.answer = lambda handler: handler.reply(b"", headers={"X-Echo": " ".join(self.authorizations())})
        self.assertEqual(self.ask(process).split(), [placeholder] * 4)

    def test_a_link_may_be_pointed_at_a_new_value(self):
        link = self.home / "token"
        link.symlink_to(self.write(self.outside / "1", "first-made-up-value"))
        process = self.start_asking("--secret", f"TOKEN@{HOST},file=~/token")
        self.ask(process)
        link.unlink()
        link.symlink_to(self.write(self.outside / "2", "second-made-up-value"))
        self.ask(process)
        self.assertEqual(self.authorizations(), ["first-made-up-value", "second-made-up-value"])

    def test_nothing_is_sent_while_the_file_is_gone_or_malformed(self):
        file = self.write(self.outside / "token", VALUE)
        process = self.start_asking("--secret", f"TOKEN@{HOST},file={file}")
        placeholder = self.ask(process)
        file.unlink()
        self.assertEqual(self.ask(process), "")
        self.assertIn("cannot read the file of the secret TOKEN", self.read_line(process.stderr))
        file.write_text("a\r\nX-Injected: b")
        self.assertEqual(self.ask(process), "")
        file.write_text(VALUE)
        self.assertEqual(self.ask(process), placeholder)
        self.assertEqual(self.authorizations(), [VALUE] * 2)

    def test_a_file_in_a_shared_folder_is_out_of_reach(self):
        self.require("curl")
        file = self.write("keys/token", VALUE)
        script = f"""
            cat keys/token; ln keys/token link; cat link; mv keys moved; cat moved/token
            rm -f keys/token; echo other >keys/token
            curl -sS -H "Authorization: $TOKEN" {URL}
            """
        result = self.sentry("--secret", f"TOKEN@{HOST},file=keys/token", "sh", "-c", script)
        self.assertNotIn(VALUE, result.stdout)
        self.assertEqual((self.authorizations(), file.read_text()), ([VALUE], VALUE))

    def test_a_file_is_hidden_under_a_stage_and_an_overlay(self):
        self.write("token", VALUE)
        self.write("other", "shown")
        for options in (["--stage", "trial"], ["--overlay", "."]):
            result = self.sentry("--secret", f"TOKEN@{HOST},file=token", *options, "cat", "token", "other")
            self.assertEqual(result.stdout, "shown", result.stderr)

    def test_a_file_that_cannot_be_hidden_is_refused(self):
        os.link(self.write(self.outside / "linked", VALUE), self.work / "copy")
        (self.outside / "inward").symlink_to(self.write("token", VALUE))
        (self.work / "outward").symlink_to(self.write(self.outside / "token", VALUE))
        for path, phrase in ((self.outside / "linked", "hard links"), (self.outside / "inward", "in a shared folder"),
                             ("outward", "leads out")):
            result = self.sentry("--secret", f"TOKEN@{HOST},file={path}", "true")
            self.assert_one_line(result, support.OWN_FAILURE, phrase)


class Bundles(SecretTest):
    def test_the_usual_bundle_has_the_authority_inside_only(self):
        bundle = pathlib.Path("/etc/ssl/certs/ca-certificates.crt")
        if not bundle.exists():
            self.skipTest(f"there is no {bundle}")
        self.require("curl")
        before = bundle.read_text()
        printed = self.shell(f"env -i curl -sS -o /dev/null {URL}; cat {bundle}", *SECRET)
        self.assertEqual((printed[:len(before)], bundle.read_text()), (before, before))

    def test_the_authority_passes_strict_checks(self):
        program = f"""
            import socket, ssl
            context = ssl.create_default_context()
            context.verify_flags |= ssl.VERIFY_X509_STRICT
            context.set_alpn_protocols(["h2", "http/1.1"])
            tls = context.wrap_socket(socket.create_connection(("{HOST}", 443)), server_hostname="{HOST}")
            print(tls.selected_alpn_protocol())
            """
        self.assertEqual(self.python(program, *SECRET), "http/1.1\n")

    def test_only_certificates_are_taken_from_the_callers_bundle(self):
        certificate = trusted_authority().certificate
        broken = "-----BEGIN CERTIFICATE-----\n!\n-----END CERTIFICATE-----\n"
        text = certificate.with_suffix(".key").read_text() + broken + certificate.read_text()
        self.environment["SSL_CERT_FILE"] = str(self.write(self.outside / "bundle", text))
        printed = self.shell("cat $SSL_CERT_FILE", *SECRET)
        self.assertIn(certificate.read_text(), printed)
        self.assertNotIn("PRIVATE", printed)
        ssl.create_default_context(cadata=printed)

    def test_a_callers_bundle_that_cannot_be_used_stops_the_run(self):
        for path in (self.outside / "missing", self.write(self.outside / "empty", "")):
            self.environment["SSL_CERT_FILE"] = str(path)
            self.assert_one_line(self.sentry(*SECRET, "true"), support.OWN_FAILURE, "SSL_CERT_FILE", path)

    def test_what_the_user_sets_is_kept(self):
        printed = self.shell("echo $PIP_CERT $JAVA_TOOL_OPTIONS", *SECRET, "--env", "PIP_CERT=mine",
                             "--env", "JAVA_TOOL_OPTIONS=-Xmx1g")
        self.assertRegex(printed, r"\Amine -Djavax.net.ssl.trustStore=\S+ -Xmx1g\n\Z")

    def test_a_root_folder_of_its_own_gets_the_authority(self):
        self.require("curl")
        authority = Authority()
        own_root = authority.certificate.read_text()
        bundle = self.write(self.outside / "etc/pki/bundle.pem", own_root.rstrip())
        (self.outside / "etc/ssl").mkdir()
        (self.outside / "etc/ssl/cert.pem").symlink_to("/etc/pki/bundle.pem")
        system = [word for folder in ("/usr", "/bin", "/lib", "/lib64") if os.path.exists(folder)
                  for word in ("--ro", folder)]
        script = f"curl -fsS {URL} && curl -fsS --cacert /etc/ssl/cert.pem {URL} && cat $SSL_CERT_FILE"
        self.assertIn(own_root, self.output(*SECRET, "--rootfs", self.outside, *system, "sh", "-c", script))
        self.assertEqual(bundle.read_text(), own_root.rstrip())

    def test_a_shared_bundle_is_never_written(self):
        bundle = self.write(self.outside / "ca-certificates.crt", "the host's")
        self.output(*SECRET, "--rw", f"{self.outside}:/etc/ssl/certs", "true")
        self.assertEqual(bundle.read_text(), "the host's")
        self.assert_one_line(self.sentry(*SECRET, "--rw", f"{self.outside}:/run", "true"), support.OWN_FAILURE,
                             "/run/sentry-ca.pem", "shared with the host")
