"""From a run with a wide network to the policy that `sentry log --policy` prints, and back."""
import rig
import support
from support_network import NAME, NetworkTest


class LearningTest(NetworkTest):
    def learn(self, program, *options):
        """The policy's text, once it has given the same results as the options."""
        log = self.outside / "audit.jsonl"
        log.unlink(missing_ok=True)
        lines, _ = self.run_workload(program, "--audit", log, *options)
        text = self.host([support.Settings.sentry, "log", "--policy", log]).stdout
        self.assertEqual(self.run_workload(program, "--policy", self.write(self.home / "policy.yaml", text))[0], lines)
        return lines, text

    def test_wide_rules_narrow_to_what_was_reached(self):
        rig.dns.records["inner.test"] = [rig.PRIVATE]
        public, private, local = self.serve(), self.serve(rig.PRIVATE), self.serve("127.0.0.1")
        lines, text = self.learn(f"""
            for host, port in (("{NAME}", {public.port}), ("inner.test", {private.port}), ("localhost", {local.port}),
                               ("other.example", 80)):
                print(outcome(exchange, host, port))
        """, "--allow", f"*.test:{public.port}", "--allow", f"*.test:{private.port}",
            "--allow", f"10.0.0.0/8:{private.port}", "--allow", f"localhost:{local.port}", "--allow", "unused.test")
        self.assertEqual(lines, ["b'hello'"] * 3 + ["NXDOMAIN"])
        self.assertIn(f'\n  - "{NAME}:{public.port}"\n', text)
        self.assertIn('\n  # - "other.example"', text)
        self.assertNotRegex(text, r"\*|/8|unused")

    def test_an_open_network_becomes_an_allowlist(self):
        named, bare = self.serve(), self.serve(rig.OTHER_PUBLIC)
        lines, text = self.learn(f"""
            print(exchange("{NAME}", {named.port}), exchange("{rig.OTHER_PUBLIC}", {bare.port}))
        """, "--network", "open")
        self.assertEqual(lines, ["b'hello' b'hello'"])
        self.assertNotIn("open", text)

    def test_a_rule_for_udp_stays_one(self):
        server = self.udp_socket()
        port = server.getsockname()[1]
        lines, text = self.learn(f"""
            print(outcome(socket.socket(type=socket.SOCK_DGRAM).sendto, b"hello", ("{NAME}", {port})))
        """, "--allow", f"*.test:{port}/udp")
        self.assertEqual((lines, server.recv(16), server.recv(16)), (["5"], b"hello", b"hello"))
        self.assertTrue(text.endswith(f'allow:\n  - "{NAME}:{port}/udp"\n'), text)
