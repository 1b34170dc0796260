"""Which destinations the workload reaches, and what it and the user are told about the rest."""
import json
import os
import pathlib

import rig
import support
from support_network import NAME, NetworkTest, workload


def denial(subject, rule=None):
    return f"sentry: denied {subject}; to allow it, add --allow {rule or subject}"


def name_denial(name):
    return denial(f"the name {name}", name)


class ClosedTest(NetworkTest):
    def attempts(self, *options):
        server, datagrams = self.serve(), self.udp_socket(port=7000)
        host_loopback = self.serve("127.0.0.1")
        lines, complaints = self.run_workload(f"""
            for _ in range(2):
                print(outcome(exchange, "{NAME}", {server.port}) in ("NXDOMAIN", "[Errno -3] Temporary failure in name resolution"))
                print(outcome(exchange, "{rig.PUBLIC}", {server.port}))
                print(outcome(exchange, "127.0.0.1", {host_loopback.port}))
                print(outcome(socket.socket(type=socket.SOCK_DGRAM).sendto, b"x", ("{rig.PUBLIC}", 7000)))
            print(socket.if_nameindex())
        """, *options)
        self.assertEqual(lines, ["True", "ENETUNREACH", "ECONNREFUSED", "ENETUNREACH"] * 2 + ["[(1, 'lo')]"])
        self.assertEqual((server.accepted, host_loopback.accepted, rig.dns.queries), (0, 0, []))
        datagrams.setblocking(False)
        self.assertRaises(BlockingIOError, datagrams.recv, 1)
        return server, complaints

    def test_nothing_leaves_and_each_attempt_names_its_flag_once(self):
        server, complaints = self.attempts()
        self.assertEqual(complaints, [name_denial(NAME), denial(f"{rig.PUBLIC}:{server.port}"),
                                      denial(f"{rig.PUBLIC}:7000/udp")])

    def test_network_none_is_silent(self):
        self.assertEqual(self.attempts("--network", "none")[1], [])

    def test_there_is_a_gofer_only_with_a_network(self):
        for options, count in ((), 0), (("--allow", NAME), 1):
            sandbox = self.start(*options, "sh", "-c", "echo ready; exec sleep 1000")
            self.read_line(sandbox.stdout)
            names = [name for _, name in support.descendants(sandbox.pid)]
            self.assertEqual(sum(name.startswith("sentry-net") for name in names), count)


class NameTest(NetworkTest):
    def test_an_allowed_name_is_resolved_once_and_only_at_connect(self):
        server = self.serve()
        lines = self.printed(f"print(socket.gethostbyname('{NAME}'))", "--allow", f"{NAME}:{server.port}")
        self.assertRegex(lines[0], r"^198\.19\.")
        self.assertEqual(rig.dns.queries, [])
        lines = self.printed(f"print(exchange('API.Test.', {server.port}))", "--allow", f"Api.TEST.:{server.port}")
        self.assertEqual(lines, ["b'hello'"])
        self.assertCountEqual(rig.dns.queries, [(NAME, rig.TYPE_A), (NAME, rig.TYPE_AAAA)])

    def test_other_names_ports_and_the_real_address_are_denied(self):
        allowed, other = self.serve(), self.serve()
        rig.dns.records["other.test"] = [rig.PUBLIC]
        lines, complaints = self.run_workload(f"""
            for _ in range(2):
                print(outcome(exchange, "other.test", {allowed.port}))
                print(outcome(exchange, "sub.{NAME}", {allowed.port}))
                print(outcome(exchange, "{NAME}", {other.port}))
                print(outcome(exchange, "{rig.PUBLIC}", {allowed.port}))
        """, "--allow", f"{NAME}:{allowed.port}")
        self.assertEqual(lines, ["NXDOMAIN", "NXDOMAIN", "EACCES", "EACCES"] * 2)
        self.assertEqual(complaints, [name_denial("other.test"), name_denial(f"sub.{NAME}"),
                                      denial(f"{NAME}:{other.port}"), denial(f"{rig.PUBLIC}:{allowed.port}")])
        self.assertEqual((allowed.accepted, other.accepted, rig.dns.queries), (0, 0, []))

    def test_a_wildcard_covers_subdomains_only(self):
        server = self.serve()
        rig.dns.records |= {f"a.b.{NAME}": [rig.PUBLIC], f"x{NAME}": [rig.PUBLIC]}
        lines, _ = self.run_workload(f"""
            for name in "a.b.{NAME}", "{NAME}", "x{NAME}":
                print(outcome(exchange, name, {server.port}))
        """, "--allow", f"*.{NAME}:{server.port}")
        self.assertEqual(lines, ["b'hello'", "NXDOMAIN", "NXDOMAIN"])

    def test_a_preset_allows_its_names(self):
        lines, _ = self.run_workload("""
            for name in "pypi.org", "files.pythonhosted.org", "registry.npmjs.org":
                print(outcome(socket.gethostbyname, name)[:7])
        """, "--allow", "@pypi")
        self.assertEqual((lines, rig.dns.queries), (["198.19.", "198.19.", "NXDOMAI"], []))

    def test_an_empty_list_denies_everything(self):
        server = self.serve()
        lines, _ = self.run_workload(f"""
            print(outcome(exchange, "{NAME}", {server.port}), outcome(exchange, "{rig.PUBLIC}", {server.port}))
        """, "--network", "allowlist")
        self.assertEqual(lines, ["NXDOMAIN EACCES"])

    def test_queries_to_any_server_are_answered_here_over_udp_and_tcp(self):
        lines, _ = self.run_workload(f"""
            def query(name, kind):
                labels = b"".join(bytes([len(label)]) + label for label in name.split(b"."))
                return struct.pack("!6H", 7, 0x100, 1, 0, 0, 0) + labels + struct.pack("!BHH", 0, kind, 1)
            def show(answer):
                print(answer[3] & 15, answer[7])
            client = socket.socket(type=socket.SOCK_DGRAM)
            for name, kind in (b"{NAME}", 1), (b"{NAME}", 16), (b"data.other.test", 16), (b"{NAME}\\0", 1):
                client.sendto(query(name, kind), ("{rig.RESOLVER}", 53))
                show(client.recv(512))
                show(exchange("{rig.RESOLVER}", 53, struct.pack("!H", len(query(name, kind))) + query(name, kind))[2:])
        """, "--allow", NAME)
        self.assertEqual(lines, ["0 1"] * 2 + ["0 0"] * 2 + ["3 0"] * 4)
        self.assertEqual(rig.dns.queries, [])

    def test_a_name_that_leads_inward_is_refused_unless_that_address_is_allowed(self):
        for address, kind in ("127.0.0.1", "loopback"), (rig.PRIVATE, "private"), (rig.LINK_LOCAL, "link-local"):
            for answer in address, f"::ffff:{address}":
                with self.subTest(answer):
                    server = self.serve(address)
                    rig.dns.records[NAME] = [answer]
                    program = f"print(outcome(exchange, '{NAME}', {server.port}))"
                    rule, needed = f"{NAME}:{server.port}", f"{address}:{server.port}"
                    self.assertEqual(self.run_workload(program, "--allow", rule), (
                        ["EACCES"], [denial(f"{rule}: it resolves to the {kind} address {address}", needed)]))
                    self.assertEqual(server.accepted, 0)
                    self.assertEqual(self.printed(program, "--allow", rule, "--allow", needed), ["b'hello'"])

    def test_only_the_addresses_that_pass_are_dialled_each_in_turn(self):
        server = self.serve(rig.PUBLIC_V6)
        private = self.serve(rig.PRIVATE, server.port)
        rig.dns.records[NAME] = [rig.PRIVATE, rig.OTHER_PUBLIC, rig.PUBLIC_V6]
        self.assertEqual(self.printed(f"print(exchange('{NAME}', {server.port}))", "--allow", f"{NAME}:{server.port}"),
                         ["b'hello'"])
        self.assertEqual(private.accepted, 0)

    def test_a_search_domain_is_added_only_to_a_single_label_or_on_an_open_network(self):
        server, configuration = self.serve(), pathlib.Path("/etc/resolv.conf")
        if not os.access(configuration, os.W_OK):
            self.skipTest("only root can rewrite the rig's resolv.conf")
        original = configuration.read_text()
        self.addCleanup(configuration.write_text, original)
        rig.dns.records = {f"{NAME}.corp.test": [rig.PUBLIC], "db.corp.test": [rig.PUBLIC]}
        program = f"print(*(outcome(exchange, name, {server.port}) for name in ('{NAME}', 'db')))"
        rules = "--allow", f"{NAME}:{server.port}", "--allow", f"db:{server.port}"
        for dots in 1, 5:
            configuration.write_text(f"{original}search corp.test\noptions ndots:{dots}\n")
            self.assertEqual(self.run_workload(program, *rules)[0], ["EHOSTUNREACH b'hello'"])
        self.assertEqual({name for name, _ in rig.dns.queries}, {NAME, "db.corp.test"})
        self.assertEqual(self.printed(program, "--network", "open"), ["b'hello' b'hello'"])

    def test_a_name_that_does_not_resolve_fails_at_connect(self):
        lines, complaints = self.run_workload("print(outcome(exchange, 'gone.test', 81))", "--allow", "gone.test:81")
        self.assertEqual((lines, complaints), (
            ["EHOSTUNREACH"], ["sentry: cannot reach gone.test:81: the host cannot resolve that name"]))

    def test_the_hosts_file_of_the_host_counts_outside_and_not_inside(self):
        server = self.serve(rig.OTHER_PUBLIC)
        rig.set_hosts(f"{rig.OTHER_PUBLIC} first {NAME} # comment\n")
        self.assertEqual(self.printed(f"print(exchange('{NAME}', {server.port}))", "--allow", f"{NAME}:{server.port}"),
                         ["b'hello'"])
        self.assertEqual(rig.dns.queries, [])

    def test_a_pin_names_the_address_but_allows_nothing(self):
        server = self.serve("127.0.0.1")
        program, pin = f"print(outcome(exchange, '{NAME}', {server.port}))", ("--add-host", f"{NAME}:127.0.0.1")
        self.assertEqual(self.run_workload(program, *pin), (["NXDOMAIN"], [name_denial(NAME)]))
        for host in NAME, "localhost":
            self.assertEqual(self.printed(program, *pin, "--allow", f"{host}:{server.port}"), ["b'hello'"])
        self.assertEqual(rig.dns.queries, [])

    def test_denials_are_bounded(self):
        _, complaints = self.run_workload("""
            for number in range(300):
                outcome(socket.gethostbyname, f"name{number}.test")
        """, "--allow", NAME)
        self.assertEqual(len(complaints), 201)
        self.assertIn("further network denials are not printed", complaints[-1])

    def test_a_denial_does_not_wait_for_a_full_stderr_and_is_printed_later(self):
        for options, outcome in ((), "ENETUNREACH"), (("--allow", NAME), "EACCES"):
            sandbox = self.start(*options, *workload(f"""
                os.set_blocking(2, False)
                while outcome(os.write, 2, b"x" * 4095 + b"\\n") != "EAGAIN":
                    pass
                print(outcome(exchange, "{rig.PUBLIC}", 81))
                os.execvp("sleep", ["sleep", "1000"])
            """))
            self.assertEqual(self.read_line(sandbox.stdout), f"{outcome}\n")
            while (line := self.read_line(sandbox.stderr)).startswith("x"):
                pass
            self.assertEqual(line, denial(f"{rig.PUBLIC}:81") + "\n")


class AddressTest(NetworkTest):
    def test_addresses_and_ranges(self):
        first = self.serve()
        for address in rig.OTHER_PUBLIC, rig.PUBLIC_V6, rig.PRIVATE, rig.LINK_LOCAL, "127.0.0.1":
            self.serve(address, first.port)
        program = f"""
            addresses = {rig.PUBLIC, rig.OTHER_PUBLIC, rig.PUBLIC_V6, rig.PRIVATE, rig.LINK_LOCAL, "127.0.0.1"}
            print("".join("y" if outcome(exchange, each, {first.port}) == b"hello" else "-" for each in addresses))
        """
        for rule, reached in ((rig.PUBLIC, "y-----"), ("203.0.113.0/24", "yy----"), ("[2001:db8::]/32", "--y---"),
                              ("0.0.0.0/0", "yy-y--"), (rig.LINK_LOCAL, "----y-"), ("localhost", "-----y")):
            with self.subTest(rule):
                self.assertEqual(self.run_workload(program, "--allow", f"{rule}:{first.port}")[0], [reached])
        self.assertEqual(self.run_workload(program, "--network", "open")[0], ["yyyy--"])

    def test_a_listener_inside_wins_over_the_hosts_port(self):
        server, other = self.serve("127.0.0.1"), self.serve("127.0.0.1")
        lines = self.printed(f"""
            print(exchange("localhost", {server.port}), outcome(exchange, "127.0.0.1", {other.port}))
            listener = socket.create_server(("127.0.0.1", {server.port}))
            socket.create_connection(("127.0.0.1", {server.port})).send(b"inside")
            print(listener.accept()[0].recv(6))
        """, "--allow", f"localhost:{server.port}")
        self.assertEqual(lines, ["b'hello' ECONNREFUSED", "b'inside'"])
        self.assertEqual((server.accepted, other.accepted), (1, 0))

    def test_open_reaches_names_but_not_those_that_lead_to_the_host(self):
        server = self.serve(rig.PRIVATE)
        refused = [self.serve(address, server.port) for address in ("127.0.0.1", rig.LINK_LOCAL)]
        rig.dns.records |= {NAME: [rig.PRIVATE], "loop.test": ["127.0.0.1"], "zero.test": ["0.0.0.0"],
                            "link.test": [rig.LINK_LOCAL]}
        lines, _ = self.run_workload(f"""
            for host in "{NAME}", "loop.test", "zero.test", "link.test", "0.0.0.0", "::ffff:127.0.0.1":
                print(outcome(exchange, host, {server.port}))
        """, "--network", "open")
        self.assertEqual(lines, ["b'hello'"] + ["EACCES"] * 3 + ["ECONNREFUSED"] * 2)
        self.assertEqual([each.accepted for each in refused], [0, 0])

    def test_a_new_network_namespace_has_no_way_out(self):
        server = self.serve()
        lines = self.output("--network", "open", "unshare", "-Urn",
                            *workload(f"print(outcome(exchange, '{rig.PUBLIC}', {server.port}))"))
        self.assertEqual(lines, "ENETUNREACH\n")

    def test_only_the_gofer_holds_a_host_socket(self):
        server = self.serve()
        sandbox = self.start("--network", "open", *workload(f"""
            connection = socket.create_connection(("{rig.PUBLIC}", {server.port}))
            print("connected")
            connection.recv(1)
        """))
        self.read_line(sandbox.stdout)
        with open("/proc/net/tcp") as table:
            inodes = {f"socket:[{line.split()[9]}]" for line in table.readlines()[1:]}
        try:
            holders = {name for pid, name in support.descendants(sandbox.pid) for fd in os.listdir(f"/proc/{pid}/fd")
                       if os.readlink(f"/proc/{pid}/fd/{fd}") in inodes}
        except PermissionError:
            self.skipTest("only root can list these processes' descriptors")
        self.assertEqual(holders, {"sentry-net-gofer"[:15]})


class FlagTest(NetworkTest):
    def test_a_value_that_cannot_be_parsed_stops_the_run(self):
        for option, value, phrase in (
                ("--allow", "https://api.test", "not a URL"), ("--allow", "api.test:0", "port"),
                ("--allow", "*", "--network open"), ("--allow", "@pipy", "@pypi"), ("--allow", "127.1", "four"),
                ("--allow", "fe80::1%eth0", "zone"), ("--allow", "10.0.0.1/8", "prefix length"),
                ("--add-host", "api.test", "NAME:ADDRESS"), ("--publish", "8080", "two ports"),
                ("--network", "wide", "open"), ("--socket", "missing", "No such file")):
            with self.subTest(value):
                self.assert_one_line(self.sentry(option, value, "echo", "ran"), support.OWN_FAILURE, value, phrase)

    def test_network_none_contradicts_a_flag_and_overrides_a_policy(self):
        self.assert_one_line(self.sentry("--network", "none", "--allow", NAME, "true"), support.OWN_FAILURE, NAME)
        policy = self.outside / "policy.yaml"
        policy.write_text(f"version: 1\nallow: [{NAME}]\n")
        program = "print(len(socket.if_nameindex()))"
        self.assertEqual(self.printed(program, "--policy", policy), ["2"])
        self.assertEqual(self.printed(program, "--policy", policy, "--network", "none"), ["1"])

    def test_the_audit_log_has_lookups_connections_and_denials(self):
        server, log = self.serve(), self.outside / "audit.jsonl"
        self.run_workload(f"""
            exchange("{NAME}", {server.port})
            outcome(exchange, "{rig.PUBLIC}", 81)
            outcome(socket.gethostbyname, "other.test")
        """, "--allow", f"{NAME}:{server.port}", "--audit", log)
        values = [set(map(str, json.loads(line).values())) for line in log.read_text().splitlines()]
        for wanted in ({"lookup", NAME}, {"connect", NAME, rig.PUBLIC, str(server.port)},
                       {"connect", f"{rig.PUBLIC}:81"}, {"lookup", "other.test"}):
            self.assertTrue(any(wanted <= record for record in values), (wanted, values))
