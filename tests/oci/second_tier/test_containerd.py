"""Debian's containerd, with its stock shim."""
import json
import os
import pathlib
import subprocess

import engines
import bundles


class Containerd(engines.EngineTest):
    tools = ("containerd", "ctr")

    def setUp(self):
        super().setUp()
        self.start_containerd()
        self.addCleanup(self.host, ["ctr", "tasks", "delete", "--force", "box"])

    def run_words(self, script, *flags):
        return ["ctr", "run", "--runc-binary", bundles.runtime_path(), *flags, engines.IMAGE, "box",
                "sh", "-ec", script]

    def tasks(self, *words):
        return self.succeed(["ctr", "tasks", *words])

    def launch(self, script, *flags):
        runner = self.background(self.run_words(script, *flags), stdin=subprocess.PIPE)
        self.assertEqual(self.read_line(runner.stdout), "ready\n")
        return runner

    def test_exit_status_and_stdio(self):
        script = f"{engines.PROOF}; read line; echo out $line; echo err >/dev/stderr; exit 42"
        result = self.host(self.run_words(script, "--rm", "--seccomp"), input="in\n")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (42, "out in\n", "err\n"))

    def test_a_missing_command_is_explained(self):
        result = self.host([*self.run_words("", "--rm")[:-3], "missing"])
        self.assertIn('exec: "missing": executable file not found', result.stderr)

    def test_privileged(self):
        self.succeed(self.run_words(f"{engines.PROOF}; mount -t tmpfs tmpfs /www", "--rm", "--privileged"))

    def test_tty(self):
        runner, master = self.on_terminal(self.run_words("tty; read line; echo got $line; exit 5", "--rm", "--tty"))
        self.read_until(master, "/dev/pts/")
        os.write(master, b"keys\r")
        self.read_until(master, "got keys")
        self.assertEqual(runner.wait(), 5)

    def test_exec_pause_resume_metrics_and_kill(self):
        runner = self.launch(bundles.IDLE, "--memory-limit", str(64 * bundles.MIB))
        result = self.host(["ctr", "tasks", "exec", "--exec-id", "one", "box", "sh", "-c", "cat /proc/1/comm; exit 3"])
        self.assertEqual((result.returncode, result.stdout), (3, "sh\n"))
        execed = self.background(["ctr", "tasks", "exec", "--exec-id", "two", "box", "sh", "-c", bundles.IDLE])
        self.assertEqual(self.read_line(execed.stdout), "ready\n")
        self.assertIn("two", self.tasks("ps", "box"))
        self.tasks("kill", "--exec-id", "two", "box")
        self.assertEqual(execed.wait(), 7)

        self.tasks("pause", "box")
        self.assertIn("PAUSED", self.tasks("list"))
        self.tasks("resume", "box")
        self.assertIn("RUNNING", self.tasks("list"))
        memory = json.loads(self.tasks("metrics", "--format", "json", "box"))["memory"]
        usage, limit = ((memory["usage"], memory["usage_limit"]) if "usage_limit" in memory
                        else (memory["usage"]["usage"], memory["usage"]["limit"]))
        self.assertTrue(0 < usage < limit == 64 * bundles.MIB, memory)
        self.tasks("kill", "box")
        self.assertEqual(runner.wait(), 7)

    def test_an_oom_kill(self):
        events = self.background(["ctr", "events"])
        runner = self.launch(f"echo ready; read line; {bundles.HOG}", "--memory-limit", str(48 * bundles.MIB))
        runner.stdin.write("\n")
        runner.stdin.flush()
        self.assertEqual(runner.wait(), bundles.KILLED)
        self.read_until(events.stdout.fileno(), "/tasks/oom")

    def test_nothing_is_left_after_delete(self):
        self.succeed(self.run_words(bundles.IDLE, "--detach", "--null-io"))
        self.assertTrue(bundles.sandbox_processes() and bundles.cgroups_named("box"))
        self.tasks("delete", "--force", "box")
        self.succeed(["ctr", "containers", "delete", "box"])
        self.assertEqual((bundles.sandbox_processes(), bundles.cgroups_named("box")), ([], []))
        self.assertEqual(list(pathlib.Path("/run/containerd/runc/default").iterdir()), [])
        self.assertNotIn("/box/", pathlib.Path("/proc/mounts").read_text())
