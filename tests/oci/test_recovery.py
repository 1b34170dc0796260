"""State survives a runtime that is killed at any point, and commands that overlap."""
import concurrent.futures
import ctypes
import itertools
import json
import os
import signal
import subprocess

import bundles

PTRACE_TRACEME, PTRACE_SYSCALL = 0, 24
ptrace = ctypes.CDLL(None).ptrace
ptrace.argtypes = [ctypes.c_long] * 4


class Recovery(bundles.RuntimeTest):
    patiences = 10

    def setUp(self):
        super().setUp()
        spec = self.spec()
        spec["linux"] |= {"cgroupsPath": "/doomed", "resources": {"memory": {"limit": 100 * bundles.MIB}}}
        self.doomed = spec

    def run_until(self, call_count, *words):
        """Kills the command after that many syscalls. Returns whether it had ended before."""
        quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        settings = self.process_settings(quiet | {"preexec_fn": lambda: ptrace(PTRACE_TRACEME, 0, 0, 0)})
        with subprocess.Popen([*self.runtime, *map(str, words)], **settings) as process:
            for _ in range(2 * call_count):
                if not os.WIFSTOPPED(os.waitpid(process.pid, 0)[1]):
                    return True
                ptrace(PTRACE_SYSCALL, process.pid, 0, 0)
            os.kill(process.pid, signal.SIGKILL)
            while os.WIFSTOPPED(os.waitpid(process.pid, 0)[1]):
                continue
        return False

    def assert_cleans_up(self, why):
        self.assertEqual(self.command("list").stderr, "", why)
        self.ok("delete", "--force", "box")
        self.assertEqual((list(self.states.glob("*")), bundles.cgroups_named("doomed")), ([], []), why)
        self.eventually(lambda: not bundles.sandbox_processes(), f"processes to end, {why}")

    def kill_at_each_call(self, prepare, *words):
        for call_count in itertools.count(1):
            prepare()
            has_ended = self.run_until(call_count, *words)
            self.assert_cleans_up(f"after {call_count} calls")
            if has_ended:
                self.assertGreater(call_count, 20)
                return

    def create_quietly(self):
        self.ok("create", "-b", self.bundle(self.doomed), "box", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def test_create_killed_at_each_syscall(self):
        self.kill_at_each_call(lambda: None, "create", "-b", self.bundle(self.doomed), "--pid-file", "pid", "box")

    def test_start_killed_at_each_syscall(self):
        self.kill_at_each_call(self.create_quietly, "start", "box")

    def test_delete_killed_at_each_syscall(self):
        self.kill_at_each_call(self.create_quietly, "delete", "--force", "box")

    def test_delete_ends_a_create_that_waits_for_a_hook(self):
        os.mkfifo(self.top / "fifo")
        hook = {"path": "/bin/sh", "args": ["sh", "-c", f"echo >{self.top}/fifo; exec sleep 1000"]}
        bundle = self.bundle(self.doomed | {"hooks": {"prestart": [hook]}})
        creator = self.background([*self.runtime, "create", "-b", bundle, "box"])
        (self.top / "fifo").read_text()
        self.assertEqual(self.state()["status"], "creating")
        self.ok("delete", "--force", "box")
        self.assertEqual(creator.wait(), 1)
        self.assert_cleans_up("after the hook")

    def at_once(self, commands):
        """Their exit statuses. None may have met a damaged record."""
        with open(self.top / "errors", "a") as errors, concurrent.futures.ThreadPoolExecutor(len(commands)) as pool:
            quiet = dict(stdout=subprocess.DEVNULL, stderr=errors, preexec_fn=None)
            statuses = list(pool.map(lambda words: self.command(*words, **quiet).returncode, commands))
        self.assertNotRegex((self.top / "errors").read_text(), r"state\.json|cannot (write|remove)")
        return statuses

    def test_of_several_equal_commands_one_succeeds(self):
        for words in (["create", "-b", self.bundle(self.doomed)], ["start"], ["pause"], ["resume"]):
            self.assertEqual(sorted(self.at_once(6 * [[*words, "box"]])), [0, 1, 1, 1, 1, 1], words)
        self.assertEqual(self.at_once(6 * [["delete", "-f", "box"]]), 6 * [0])
        self.assert_cleans_up("after the deletions")

    def test_all_commands_at_once(self):
        commands = [["create", "-b", self.bundle(self.doomed), "box"], ["start", "box"], ["state", "box"], ["list"],
                    ["update", "--memory", "90m", "box"], ["exec", "box", "true"], ["delete", "-f", "box"]]
        for _ in range(15):
            self.assertLessEqual(set(self.at_once(2 * commands)), {0, 1, bundles.KILLED, 255})
        self.assert_cleans_up("after the rounds")

    def rewrite_record(self, **changes):
        path = self.states / "box/state.json"
        original = path.read_text()
        path.write_text(json.dumps(json.loads(original) | changes))
        return original

    def test_a_newer_record_is_refused_by_its_version(self):
        self.launch(self.doomed)
        original = self.rewrite_record(version=2)
        self.assert_refused(self.command("delete", "-f", "box"), "version 2")
        (self.states / "box/state.json").write_text(original)

    def test_a_process_that_has_since_got_the_id_is_spared(self):
        box = self.launch(self.doomed)
        self.ok("kill", "box")
        box.wait()
        bystander = self.background(["sleep", "1000"])
        self.rewrite_record(pid=bystander.pid)
        self.assertEqual(self.state()["status"], "stopped")
        self.assert_cleans_up("with a reused id")
        self.assertIsNone(bystander.poll())

    def test_a_container_whose_record_is_damaged_is_ended_by_force_only(self):
        record = self.states / "box/state.json"
        damages = {"cut": lambda: record.write_text('{"version": 1, "pid"'), "removed": record.unlink,
                   "emptied": lambda: record.write_text('{"version": 1}'), "altered": lambda: self.rewrite_record(pid=0)}
        for name, damage in damages.items():
            box = self.launch(self.doomed)
            damage()
            self.assert_refused(self.command("delete", "box"))
            self.assert_refused(self.command("create", "-b", self.bundle(self.doomed), "box"), "already exists")
            self.assertIn(box.pid, bundles.sandbox_processes(), name)
            self.ok("delete", "-f", "box")
            self.assertEqual(box.wait(), bundles.KILLED, name)
            self.assert_cleans_up(name)

    def test_a_damaged_record_does_not_lead_to_the_callers_cgroup(self):
        """Nothing says any more that the container was made without a cgroup of its own."""
        shim = self.spec()
        shim["linux"]["cgroupsPath"] = "/doomed"
        self.launch(shim, "bystander")
        members = bundles.cgroup_file("/doomed", "pids.max").with_name("cgroup.procs")
        self.ok("--ignore-cgroups", "create", "-b", self.bundle(shim), "box", stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL, preexec_fn=lambda: members.write_text("0"))
        stand_in = self.state()["pid"]
        (self.states / "box/state.json").write_text("")
        self.ok("delete", "-f", "box")
        self.assertNotIn(stand_in, bundles.sandbox_processes())
        self.assertEqual(self.state("bystander")["status"], "running")

    def test_a_damaged_record_can_be_deleted_by_force(self):
        (self.states / "box").mkdir(parents=True)
        (self.states / "box/state.json").write_text('{"version": 1, "pid"')
        self.assert_refused(self.command("state", "box"), "state.json")
        self.ok("delete", "-f", "box")
        self.assertEqual(list(self.states.iterdir()), [])
