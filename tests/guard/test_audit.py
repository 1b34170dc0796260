"""--audit and `sentry log`."""
import datetime
import json
import os
import resource

import guarded
import support

NASTY = "a\x1b[2J\n\"}: #\\\u202e\x9b\u00e9"


class AuditTest(guarded.GuardTest):
    def changes(self):
        return [(record["action"], os.path.relpath(record["path"], self.work)) for record in self.records("file")]

    def test_a_run_is_recorded_from_start_to_exit(self):
        result = self.sentry("--audit", self.log, "--env", "KEY=withheld", "sh", "-c", "/bin/echo 'a b' ''; exit 3")
        self.assertEqual(result.returncode, 3)
        start, *_, end = records = self.records()
        self.assertEqual((start["event"], start["folder"], start["command"][0]), ("start", str(self.work), "sh"))
        self.assertEqual((end["event"], end["source"], end["status"]), ("exit", "launcher", 3))
        self.assertGreater(end["peak_process_bytes"], 0)
        self.assertEqual({(record["version"], record["run"]) for record in records}, {(1, start["run"])})
        self.assertEqual([(record["source"], record["arguments"]) for record in self.records("exec")][1:],
                         [("kernel", ["/bin/echo", "a b", ""])])
        written = datetime.datetime.fromisoformat(end["time"].replace("Z", "+00:00"))
        self.assertAlmostEqual(written.timestamp(), self.log.stat().st_mtime, delta=60)
        self.assertNotIn("withheld", self.log.read_text())
        self.assertEqual(self.log.stat().st_mode & 0o777, 0o600)

    def test_resources_include_the_commands_children(self):
        self.shell("python3 -c 'import time\nheld = b\"x\" * (64 << 20)\nwhile time.process_time() < 0.3: pass'; true",
                   "--audit", self.log)
        [end] = self.records("exit")
        self.assertGreater(end["user_ms"] + end["system_ms"], 250)
        self.assertGreater(end["peak_process_bytes"], 64 << 20)

    def test_what_is_unsupported_is_recorded_once_and_not_printed(self):
        io_uring_setup, alg_socket = "syscall(425, 1, 0);", "socket(my $socket, 38, 5, 0);"
        result = self.sentry("--audit", self.log, "perl", "-e", (io_uring_setup + alg_socket) * 2)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        recorded = [record["what"] for record in self.records("unsupported")]
        self.assertEqual([sum(part in what for what in recorded) for part in ("io_uring_setup", "family 38")], [1, 1])
        self.assertIn("io_uring_setup", self.subcommand("log", self.log).stdout)

    def test_each_change_of_a_host_file_is_recorded(self):
        self.write("old", "old")
        self.shell("""
            cat old; echo x >/tmp/private
            echo x >>old; mkdir d; echo x >d/a; ln d/a d/b; ln -s a d/c; mv d e; chmod 600 e/b; rm e/c
            rmdir e 2>/dev/null || true""", "--audit", self.log)
        self.assertEqual(self.changes()[:6], [("write", "old"), ("mkdir", "d"), ("create", "d/a"), ("link", "d/b"),
                                              ("symlink", "d/c"), ("rename", "e")])
        self.assertEqual([action for action, _ in self.changes()[6:]], ["chmod", "remove", "remove"])
        self.assertEqual([record["error"] for record in self.records("failure")], ["Directory not empty"])
        self.assertEqual({record["source"] for record in self.records("file")}, {"file-gofer"})

    def test_staged_changes_are_recorded_under_the_hosts_paths(self):
        self.write("old", "old")
        self.write("gone", "gone")
        self.shell("echo x >>old; rm gone; echo x >new", "--audit", self.log, "--stage", "s")
        self.assertEqual(set(self.changes()), {("write", "old"), ("remove", "gone"), ("create", "new")})
        self.assertTrue(all(record["staged"] for record in self.records("file")))

    def test_denials_are_recorded(self):
        self.repository()
        self.write(".env", "secret")
        self.assert_all_fail(["for i in $(seq 300); do ls -A >/dev/null; done; cat .env", "touch .git/hooks/update",
                              f"touch {self.outside}/new", "/usr/bin/id"],
                             "--audit", self.log, "--hide", ".env", "--ro", self.outside, "--deny-exec", "id")
        denied = {(record["action"], record["subject"]) for record in self.records("denial")}
        self.assertLessEqual({("read", f"{self.work}/.env"), ("write", f"{self.work}/.git/hooks/update"),
                              ("exec", "/usr/bin/id")}, denied)
        self.assertTrue(any(subject.startswith(str(self.outside)) for _, subject in denied), denied)

    def test_each_refused_change_of_a_read_only_mount_is_recorded(self):
        calls = {"written": "open(path, 'w')", "truncated": "os.truncate(path, 0)", "removed": "os.unlink(path)",
                 "renamed": "os.rename(path, path + '2')", "chmodded": "os.chmod(path, 0o600)", "touched": "os.utime(path)",
                 "labelled": "os.setxattr(path, 'user.a', b'')", "new-file": "open(path, 'x')", "new-folder": "os.mkdir(path)",
                 "new-symlink": "os.symlink('a', path)", "new-link": "os.link('/data/written', path)"}
        for name in ("probed", *(name for name in calls if not name.startswith("new-"))):
            self.write(self.outside / "data" / name, "")
        self.python(f"""
            import errno, os
            assert not os.access('/data/probed', os.W_OK)
            for name, call in {calls!r}.items():
                path = '/data/' + name
                try:
                    eval(call)
                except OSError as error:
                    assert error.errno == errno.EROFS, (name, error)
        """, "--audit", self.log, "--ro", f"{self.outside}/data:/data")
        self.assertEqual([(record["source"], record["action"], record["subject"], record["reason"])
                          for record in self.records("denial")],
                         [("kernel", "write", f"/data/{name}", "read-only mount") for name in calls])

    def test_each_limit_is_told_and_recorded(self):
        for limit, value, script in (("memory", "64m", "tail /dev/zero"), ("pids", "1", "/bin/true & wait"),
                                     ("disk", "64k", "head -c 1M /dev/zero >big"), ("timeout", "100ms", "sleep 1000")):
            with self.subTest(limit):
                self.log.unlink(missing_ok=True)
                result = self.sentry("--audit", self.log, f"--{limit}", value, "sh", "-c", script)
                self.assertEqual(result.stderr.count(f"(--{limit})"), 1, result.stderr)
                self.assertEqual([record["limit"] for record in self.records("limit")], [limit])

    def test_a_run_that_never_starts_has_its_status_recorded(self):
        self.write("data", "")
        for arguments, status in ((["no-such-command"], 127), (["./data"], 126),
                                  (["--stage", "s", "--no-stage", "true"], support.OWN_FAILURE)):
            with self.subTest(status):
                self.log.unlink(missing_ok=True)
                self.assertEqual(self.sentry("--audit", self.log, *arguments).returncode, status)
                self.assertEqual([record["status"] for record in self.records("exit")], [status])

    def test_long_arguments_are_recorded_whole(self):
        self.shell("/bin/true $(seq 30000)", "--audit", self.log)
        parts = [record for record in self.records("exec") if record["path"].endswith("/true")]
        self.assertEqual([record.get("continues") for record in parts], [True] * (len(parts) - 1) + [None])
        self.assertEqual("".join(word for record in parts for word in record["arguments"]),
                         "/bin/true" + "".join(map(str, range(1, 30001))))

    def test_a_log_in_a_shared_folder_is_out_of_reach(self):
        self.log = self.work / "logs/audit.jsonl"
        self.log.parent.mkdir()
        self.assert_all_fail(["cat logs/*", "echo x >logs/audit.jsonl", "rm -r logs", "mv logs old",
                              "touch new; mv new logs/audit.jsonl"], "--audit", "logs/audit.jsonl", "--no-protect")
        self.assertEqual(self.records()[-1]["event"], "exit")

    def test_runs_are_appended(self):
        self.output("--audit", self.log, "true")
        with self.log.open("a") as log:
            log.write('{"version":1,"ru')
        self.output("--audit", self.log, "true")
        result = self.subcommand("log", self.log)
        self.assertEqual((result.returncode, result.stdout.count("exit status 0")), (0, 2))
        self.assertIn("damaged", result.stderr)

    def test_a_doubtful_file_is_refused_and_left_alone(self):
        precious = self.write(self.outside / "precious", "precious")
        (self.work / "planted").symlink_to("missing")
        for path, phrase in ((precious, "not an audit log"), ("planted", "symbolic link"),
                             (self.outside, "not a regular file"), ("no/folder", "No such file")):
            self.assert_one_line(self.sentry("--audit", path, "true"), support.OWN_FAILURE, phrase)
        self.assertEqual(precious.read_text(), "precious")
        with self.log.open("w") as log:
            self.assertIn("own input or output", self.sentry("--audit", self.log, "true", stdout=log).stderr)

    def test_a_full_log_stops_changes_and_says_so(self):
        limit = 64 << 20
        self.output("--audit", self.log, "true")
        os.truncate(self.log, limit - 4096)
        script = "i=0; while echo >$i && [ $i -lt 99 ]; do i=$((i+1)); done"
        result = self.sentry("--audit", self.log, "sh", "-c", script,
                             preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
        self.assertIn("the audit log is incomplete", result.stderr)
        with self.log.open("rb") as log:
            log.seek(limit - 4096)
            recorded = log.read().count(b'"}\n{')
        self.assertTrue(0 < len(list(self.work.iterdir())) <= recorded)


class LogTest(guarded.GuardTest):
    def printed(self, *arguments):
        result = self.subcommand("log", *arguments, self.log)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def policy(self):
        return [line.strip() for line in self.printed("--policy").splitlines()[1:]]

    def given(self, *records):
        self.log.write_text("".join(json.dumps({"version": 1, **record}) + "\n" for record in records))

    def test_the_summary_is_short_unless_asked(self):
        self.shell("touch $(seq 50); exit 0", "--audit", self.log)
        summary = self.printed()
        for phrase in ("exit status 0", "/usr/bin/touch", f"create  {self.work}/1\n", "more; --all"):
            self.assertIn(phrase, summary)
        self.assertIn(f"create  {self.work}/50\n", self.printed("--all"))

    def test_the_workloads_text_stays_text(self):
        self.python(f"""
            import os, subprocess
            open({ascii(NASTY)}.encode(), "w"); open(b"\\xff", "w"); subprocess.run(["true", {ascii(NASTY)}.encode()])
            try: open({ascii(NASTY)}.encode() + b".key", "w")
            except OSError: pass""", "--audit", self.log, "--hide", "*.key")
        self.assertEqual([os.path.basename(record["path"]) for record in self.records("file")], [NASTY, "\\xff"])
        for text in (self.log.read_text(), self.printed(), self.printed("--policy")):
            self.assertNotRegex(text, "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")
        self.output("--policy", self.write(self.home / "policy.yaml", self.printed("--policy")), "true")

    def test_the_policy_keeps_what_was_used_and_covers_the_run(self):
        for name in ("written", "read", "unused", "denied"):
            self.write(self.outside / name / "file", name)
        script = f"cd {self.outside}; cat read/file >written/copy; cat denied/file; ! touch denied/new 2>/dev/null"
        shares = [word for name in ("written", "read", "unused") for word in ("--rw", self.outside / name)]
        self.shell(script, "--audit", self.log, *shares, "--ro", self.outside / "denied",
                   "--env", "LANG", "--disk", "1m")
        lines = self.policy()
        self.assertEqual([line for line in lines if not line.startswith("#")],
                         ["version: 1", "ro:", '- "."', f'- "{self.outside}/read"', f'- "{self.outside}/denied"',
                          "rw:", f'- "{self.outside}/written"', "env:", '- "LANG"', 'disk: "1m"'])
        self.assertTrue(any(line.startswith(f'# - "{self.outside}/denied') for line in lines), lines)
        self.shell(script, "--policy", self.write(self.home / "policy.yaml", self.printed("--policy")))

    def test_the_policy_names_each_destination_and_secret_that_was_used(self):
        def connection(address, port, **more):
            return {"event": "connect", "protocol": "tcp", "address": address, "port": port, **more}

        self.given({"event": "option", "name": "allow", "value": "*.example.test"},
                   {"event": "option", "name": "secret", "value": "USED@a.example.test,method=GET"},
                   {"event": "option", "name": "secret", "value": "UNUSED@b.example.test"},
                   {"event": "secret", "name": "USED", "host": "a.example.test"},
                   {"event": "lookup", "name": "a.example.test"}, {"event": "lookup", "name": "c.example.test"},
                   connection("10.1.2.3", 443, name="a.example.test"), connection("fd00::1", 22),
                   {"event": "lookup", "name": "*.test"},
                   {"event": "denial", "action": "connect", "subject": "d.test:80\nrw: [/]", "reason": "no"})
        self.assertEqual([line.split("  #")[0] for line in self.policy()],
                         ["version: 1", "allow:", '- "a.example.test:443"', '- "10.1.2.3:443"', '- "[fd00::1]:22"',
                          '- "c.example.test"', '# - "d.test:80\\nrw: [/]"', "secret:",
                          '- "USED@a.example.test,method=GET"', '# "*.test"'])

    def test_a_flood_of_denials_leaves_the_policy_usable(self):
        self.shell("for i in $(seq 5000); do { true >/data/$i-$NAME; } 2>/dev/null || true; done",
                   "--audit", self.log, "--ro", f"{self.outside}:/data", "--env", "NAME=" + "x" * 240)
        self.assertEqual(len(self.records("denial")), 5000)
        policy = self.write(self.top / "policy.yaml", self.subcommand("log", "--policy", self.log).stdout)
        self.assertIn("# and more", policy.read_text())
        self.assertEqual(self.output("--policy", policy, "echo", "ran"), "ran\n")

    def test_a_flood_of_denials_hides_nothing_from_the_summary(self):
        denials = ('{"version":1,"event":"denial","subject":"%d%s"}\n' % (number, "\x7f" * 8000) for number in range(2200))
        self.log.write_text("".join(denials) + '{"version":1,"event":"lookup","name":"last.test"}\n')
        summary = self.printed()
        self.assertGreater(len(summary), 64 << 20)
        self.assertEqual(summary[-12:], "  last.test\n")

    def test_the_policy_opens_no_way_that_the_run_did_not_use(self):
        def option(name, value):
            return {"event": "option", "name": name, "value": value}

        self.given({"event": "start", "folder": "/app"}, option("socket", "run/used"), option("socket", "/run/unused"),
                   {"event": "socket", "path": "/app/run/used"})
        self.assertEqual(self.policy(), ["version: 1", "socket:", '- "run/used"'])
        self.given(option("publish", "80:80"), option("network", "none"))
        self.assertEqual(self.policy(), ["version: 1"])

    def test_bad_input_is_explained(self):
        self.assert_one_line(self.subcommand("log"), support.OWN_FAILURE, "no audit log given")
        self.assert_one_line(self.subcommand("log", "--polcy", "x"), support.OWN_FAILURE, "--polcy")
        self.assert_one_line(self.subcommand("log", self.log), support.OWN_FAILURE, "No such file")
        self.log.write_text("[]\nplain text\n")
        self.assert_one_line(self.subcommand("log", self.log), support.OWN_FAILURE, "holds no audit record")
        self.given({"event": "start"}, {"version": 2})
        self.assert_one_line(self.subcommand("log", self.log), support.OWN_FAILURE, ":2:", "version 2")
