"""The commands and global flags, as engines and operators use them."""
import fcntl
import json
import os
import pathlib
import pty
import signal
import struct
import subprocess
import termios

import bundles
import support


class LifeCycle(bundles.RuntimeTest):
    def test_nothing_runs_before_start_and_the_pid_has_the_status(self):
        box = self.create(self.spec("touch /started; read line; echo got $line as $$; exit 42"))
        self.assertEqual((self.work / "box/pid").read_text(), str(box.pid))
        self.assertFalse((self.root / "started").exists())
        self.ok("start", "box")
        box.stdin.write(b"words\n")
        self.assertEqual(box.stdout.read(), b"got words as 1\n")
        self.assertEqual(box.wait(), 42)

    def test_signals_to_the_pid_are_passed_on(self):
        box = self.launch(self.spec())
        os.kill(box.pid, signal.SIGTERM)
        self.assertEqual(box.wait(), 7)

    def test_killing_the_pid_ends_the_sandbox(self):
        box = self.launch(self.spec())
        os.kill(box.pid, signal.SIGKILL)
        self.assertEqual(box.stdout.read(), b"")
        self.assertEqual(json.loads(self.ok("wait", "box")), {"id": "box", "exitStatus": bundles.KILLED})

    def test_kill_all_reaches_every_process(self):
        box = self.launch(self.spec("sh -c 'trap \"exit 9\" USR1; echo ready; sleep 1000 & wait' || exit $?"))
        self.ok("kill", "--all", "box", "usr1")
        self.assertEqual(box.wait(), 9)

    def test_wait_works_before_and_after_the_end(self):
        self.launch(self.spec())
        waiter = self.background([*self.runtime, "wait", "box"])
        self.ok("kill", "box")
        self.assertEqual(json.loads(waiter.communicate()[0])["exitStatus"], 7)
        self.assertEqual(json.loads(self.ok("wait", "box"))["exitStatus"], 7)

    def test_a_paused_container_does_nothing_and_can_be_killed(self):
        box = self.launch(self.spec("echo ready; while read line; do echo $line >>/seen; echo done; done"))
        self.ok("pause", "box")
        box.stdin.write(b"one\n")
        self.assertEqual(self.state()["status"], "paused")
        self.assertFalse((self.root / "seen").exists())
        self.ok("resume", "box")
        self.assertEqual(self.read_line(box.stdout), "done\n")
        self.ok("pause", "box")
        self.ok("kill", "box", "KILL")
        self.assertEqual(box.wait(), bundles.KILLED)

    def test_a_sandbox_that_does_not_answer_is_still_deleted(self):
        box = self.launch(self.spec())
        for pid, name in support.descendants(box.pid):
            if name == "sentry-kernel":
                os.kill(pid, signal.SIGSTOP)
        self.ok("delete", "--force", "box")
        self.assertEqual(bundles.sandbox_processes(), [])

    def test_run_forwards_signals_and_deletes_unless_kept(self):
        runner = self.background([*self.runtime, "run", "--keep", "-b", self.bundle(self.spec()), "box"])
        self.assertEqual(self.read_line(runner.stdout), "ready\n")
        runner.terminate()
        self.assertEqual(runner.wait(), 7)
        self.assertEqual(self.state()["status"], "stopped")
        self.assertEqual(self.run_spec(self.spec("exit 5")).returncode, 5)
        self.assertEqual(self.ok("list", "-q"), "box\n")

    def test_a_program_that_cannot_be_executed_fails_at_start(self):
        self.write("rootfs/bin/garbage", "neither a script nor a program", 0o755)
        result = self.run_spec(self.spec(args=["garbage"]))
        self.assert_refused(result, "exec format error")

    def test_preserved_descriptors_arrive_and_others_do_not(self):
        bundle = self.bundle(self.spec("cat <&3; test ! -e /proc/self/fd/4"))
        script = f"echo kept | {' '.join(self.runtime)} run --preserve-fds 1 -b {bundle} box 3<&0 4<&0"
        self.assertEqual(self.succeed(["sh", "-c", script]), "kept\n")
        self.assert_refused(self.command("run", "--preserve-fds", "1", "-b", bundle, "box"), "3 is not open")

    def test_output_to_a_read_only_null_succeeds(self):
        with open("/dev/null") as null:
            self.assertEqual(self.run_spec(self.spec("echo out; echo err >&2"), stdout=null, stderr=null).returncode, 0)

    def test_stdio_can_be_reopened_by_any_user(self):
        spec = self.spec("echo out >/dev/stdout; cat /dev/stdin", user={"uid": 1000, "gid": 1000})
        self.assertEqual(self.output_of(spec, input="in\n"), "out\nin\n")


class Terminals(bundles.RuntimeTest):
    def test_the_console_socket_gets_the_master(self):
        listener = self.console_listener()
        spec = self.spec("stty size; read line; stty size; trap 'exit 3' INT; echo waiting; sleep 1000 & wait",
                         terminal=True, consoleSize={"height": 30, "width": 90})
        box = self.create(spec, "box", "--console-socket", listener.getsockname())
        self.assertEqual(box.stdout.read(), b"")
        master = self.receive_console(listener)
        self.ok("start", "box")
        self.read_until(master, "30 90")
        fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", 40, 100, 0, 0))
        os.write(master, b"\n")
        self.assertIn("40 100", self.read_until(master, "waiting"))
        os.write(master, b"\x03")
        self.assertEqual(box.wait(), 3)

    def test_run_relays_the_callers_terminal_and_restores_it(self):
        master, slave = pty.openpty()
        self.addCleanup(os.close, master)
        self.addCleanup(os.close, slave)
        fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", 25, 70, 0, 0))
        before = termios.tcgetattr(slave)
        bundle = self.bundle(self.spec("stty size; read line; echo got $line", terminal=True))
        runner = self.background([*self.runtime, "run", "-b", bundle, "box"], stdin=slave, stdout=slave, stderr=slave)
        self.read_until(master, "25 70")
        os.write(master, b"keys\r")
        self.read_until(master, "got keys")
        self.assertEqual((runner.wait(), termios.tcgetattr(slave)), (0, before))


class Exec(bundles.RuntimeTest):
    def detached(self, process, *flags):
        path = self.write("process.json", json.dumps(process))
        reading, writing = os.pipe()
        result = self.command("exec", "--process", path, "--detach", "--pid-file", self.work / "exec.pid", *flags,
                              "box", stdout=writing, stderr=writing)
        os.close(writing)
        output = open(reading, "rb", buffering=0)
        self.addCleanup(output.close)
        self.assertEqual(result.returncode, 0)
        return bundles.Container("box", int((self.work / "exec.pid").read_text()), None, output)

    def test_flags_change_the_containers_own_process(self):
        self.launch(self.spec(env=["PATH=/bin", "A=1", "B=2"]))
        output = self.ok("exec", "--cwd", "/tmp", "-e", "B=3", "-u", "1000:5", "-g", "9", "--no-new-privs", "box",
                         "sh", "-c", "echo $PWD $A $B $HOME $(id -u) $(id -G); grep NoNewPrivs /proc/self/status")
        self.assertEqual(output.split(), ["/tmp", "1", "3", "/home/user", "1000", "5", "9", "NoNewPrivs:", "1"])

    def test_a_detached_process_stands_in_for_the_one_inside(self):
        self.launch(self.spec())
        process = self.detached(bundles.process_of(bundles.IDLE))
        self.assertEqual(self.read_line(process.stdout), "ready\n")
        os.kill(process.pid, signal.SIGTERM)
        self.assertEqual(process.wait(), 7)

        process = self.detached(bundles.process_of("echo ready; exec sleep 777"))
        self.assertEqual(self.read_line(process.stdout), "ready\n")
        os.kill(process.pid, signal.SIGKILL)
        self.assertEqual(process.stdout.read(), b"")
        self.assertEqual(self.state()["status"], "running")

    def test_it_ends_with_the_container(self):
        box = self.launch(self.spec())
        process = self.detached(bundles.process_of("exec sleep 1000"))
        self.ok("kill", "box")
        self.assertEqual((process.wait(), box.wait()), (bundles.KILLED, 7))

    def test_it_gets_a_terminal_of_its_own(self):
        self.launch(self.spec())
        listener = self.console_listener()
        process = self.detached(bundles.process_of("tty; read line; exit $line", terminal=True),
                                "--console-socket", listener.getsockname())
        master = self.receive_console(listener)
        self.read_until(master, "/dev/pts/")
        os.write(master, b"6\n")
        self.assertEqual(process.wait(), 6)

    def test_a_file_that_leaves_out_no_new_privileges_keeps_it(self):
        self.launch(self.spec(noNewPrivileges=True))
        process = bundles.process_of("grep NoNewPrivs /proc/self/status")
        self.assertEqual(self.detached(process).stdout.read(), b"NoNewPrivs:\t1\n")

    def test_a_file_without_capabilities_gets_the_containers(self):
        self.launch(self.spec(capabilities=bundles.capability_sets(["CAP_KILL"])))
        process = bundles.process_of("grep CapEff /proc/self/status", capabilities=None)
        self.assertEqual(self.detached(process).stdout.read(), b"CapEff:\t0000000000000020\n")


class Inspection(bundles.RuntimeTest):
    def test_list_and_ps(self):
        self.assertEqual(self.ok("list", "--format", "json"), "null\n")
        box = self.launch(self.spec("echo ready; read line # \x1b[2J"))
        self.create(self.spec(), "another")
        listed = json.loads(self.ok("list", "-f", "json"))
        self.assertEqual([(entry["id"], entry["status"]) for entry in listed],
                         [("another", "created"), ("box", "running")])
        self.assertEqual(self.ok("list").splitlines()[2].split()[:3], ["box", str(box.pid), "running"])
        self.assertRegex(self.ok("ps", "box"), r"\n0 +1 +0 +00:00:\d\d +sh -ec echo ready; read line # \\x1b\[2J\n$")
        host_ids = json.loads(self.ok("ps", "--format", "json", "box"))
        self.assertLessEqual(bundles.lasting_processes(box.pid), set(host_ids))
        self.assertNotIn(os.getpid(), host_ids)

    def test_spec_writes_a_bundle_that_runs(self):
        self.ok("spec", "--", "echo", "from spec")
        self.assertEqual(self.ok("run", "box"), "from spec\n")
        self.assert_refused(self.command("spec"), "exists")

    def test_version_features_and_help(self):
        self.assertRegex(self.ok("--version"), r"\Asentry-runsc version \d+\.\d+\.\d+\nspec: 1\.")
        features = json.loads(self.ok("features"))
        self.assertIn("createRuntime", features["hooks"])
        self.assertIn("time", features["linux"]["namespaces"])
        spec = self.spec("true")
        spec["mounts"] += [bundles.bind(self.outside, f"/mnt/{name}", name) for name in features["mountOptions"]]
        result = self.run_spec(spec)
        self.assertEqual((result.returncode, "means nothing" in result.stderr), (0, False), result.stderr)
        self.assertIn("--console-socket", self.ok("exec", "--help"))
        self.assertIn("--overlay2", self.ok("--help"))

    def test_checkpoint_and_restore_say_that_they_are_not_supported(self):
        for name in ("checkpoint", "restore"):
            self.assert_refused(self.command(name, "--image-path", "x", "box"), f"{name} is not supported")

    def test_an_id_cannot_leave_the_state_folder(self):
        for name in ("..", "../escaped", "a/b", ""):
            self.assert_refused(self.command("create", "-b", self.bundle(self.spec()), name), "invalid container ID")
            self.assert_refused(self.command("delete", "-f", name), "invalid container ID")


class GlobalFlags(bundles.RuntimeTest):
    def test_the_log_holds_only_json_and_the_last_error_is_the_cause(self):
        log = self.top / "log.json"
        self.runtime += ["--log", str(log), "--log-format", "json", "--directfs=false", "-file-access", "shared"]
        result = self.run_spec(self.spec(args=["missing\n\x1b"]))
        entries = [json.loads(line) for line in log.read_text().splitlines()]
        self.assertEqual({tuple(entry) for entry in entries}, {("level", "msg", "time")})
        self.assertIn("--directfs changes nothing", entries[0]["msg"])
        self.assertEqual(entries[-1]["level"], "error")
        self.assertIn('"missing\\x0a\\x1b": executable file not found', entries[-1]["msg"])
        self.assertEqual(result.stderr, entries[-1]["msg"] + "\n")

    def test_the_default_root_does_not_depend_on_the_environment(self):
        self.runtime = self.runtime[:1]
        self.addCleanup(self.ok, "delete", "-f", "box")
        self.environment["XDG_RUNTIME_DIR"] = str(self.home)
        self.create(self.spec())
        self.assertEqual(self.ok("list", "-q", env={}), "box\n")

    def test_strace_goes_to_the_debug_log(self):
        self.runtime += ["--debug", "--strace", f"--debug-log={self.top}/logs/%COMMAND%.log"]
        result = self.run_spec(self.spec("cat /etc/group"))
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertIn('"/etc/group"', (self.top / "logs/run.log").read_text())

    def test_overlay2_keeps_writes_from_the_host(self):
        spec = self.spec("echo x >/in-root; echo x >/volume/in-volume")
        spec["mounts"].append(bundles.bind(self.outside, "/volume"))
        for value, written in (("all:memory", []), ("root:memory", ["in-volume"]), ("none", ["in-root", "in-volume"])):
            self.ok(f"--overlay2={value}", "run", "-b", self.bundle(spec), "box")
            self.assertEqual(sorted(path.name for path in self.top.glob("**/in-*")), written)

    def test_what_cannot_be_honoured_is_fatal(self):
        for flag in ("--overlay2=root:dir=/tmp", "--network=plugin", "--platform=xen", "--allow=a/b/c", "--frobnicate"):
            self.assert_refused(self.command(flag, "list"), flag.lstrip("-").partition("=")[0])

    def test_each_platform_name(self):
        for name in ("systrap", "seccomp", "ptrace"):
            self.assertEqual(self.ok("-platform", name, "--rootless", "false", "do", "echo", name), f"{name}\n")

    def test_the_config_file_holds_flags(self):
        config = self.write("runsc.conf", "# Throw-away roots\r\n\r\n  --overlay2 root:memory \r\n--debug=false\n")
        self.ok("--config", config, "run", "-b", self.bundle(self.spec("touch /written")), "box")
        self.assertFalse((self.root / "written").exists())
        config.write_text("--debug\nnetwork=none\n")
        self.assert_refused(self.command("--config", config, "list"), "runsc.conf:2: expected a flag")
        self.assert_refused(self.command("--config", self.top / "absent", "list"), "cannot read")

    def test_do_runs_on_a_throw_away_copy_of_the_host(self):
        result = self.command("do", "sh", "-c", "echo x >file; cat file; pwd; exit 3")
        self.assertEqual((result.returncode, result.stdout), (3, f"x\n{self.work}\n"), result.stderr)
        self.assertFalse((self.work / "file").exists())
        self.ok("do", "--root", self.root, "--force-overlay=false", "touch", "/file")
        self.assertTrue((self.root / "file").exists())


class PlainUser(bundles.RuntimeTest):
    def setUp(self):
        super().setUp()
        subprocess.run(["chown", "-hR", f"{support.NOBODY}:{support.NOBODY}", self.top], check=True)
        self.nobody = dict(user=support.NOBODY, group=support.NOBODY, extra_groups=[])

    def test_the_rootless_spec_runs(self):
        if self.host(["unshare", "-Ur", "true"], **self.nobody).returncode != 0:
            self.skipTest("this host refuses user namespaces")
        self.ok("spec", "--rootless", "--", "stat", "-c", "%u", "/bin/busybox", **self.nobody)
        self.assertEqual(self.ok("run", "box", **self.nobody), "0\n")

    def test_do_runs(self):
        self.assertEqual(self.ok("--rootless", "do", "id", "-u", **self.nobody), "0\n")

    def test_rootless_decides_whether_a_cgroup_is_needed(self):
        spec = self.spec("true")
        spec["linux"]["namespaces"].remove({"type": "network"})
        words = ["run", "-b", self.bundle(spec), "box"]
        self.assert_refused(self.command("--rootless=false", *words, **self.nobody), "cannot make the cgroup")
        self.ok("--rootless=true", *words, **self.nobody)

    def test_limits_without_a_cgroup_are_refused(self):
        spec = self.spec("true")
        spec["linux"]["resources"] = {"cpu": {"quota": 1000}}
        self.assert_refused(self.run_spec(spec, **self.nobody), "linux.resources", "--ignore-cgroups")

    def test_a_default_root_that_another_user_made_is_refused(self):
        self.runtime = self.runtime[:1]
        pathlib.Path(self.home, "sentry-runsc").mkdir()
        self.environment["XDG_RUNTIME_DIR"] = str(self.home)
        self.assert_refused(self.command("state", "box", **self.nobody), "only you can write")
