"""Containers whose root is an empty folder with the host's /usr in it."""
import json
import os
import pathlib
import subprocess
import time
import unittest

from support import SandboxTest, Settings

POLL_INTERVAL_S = 0.01
CAPABILITIES = ["CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_KILL", "CAP_SYS_ADMIN", "CAP_SYS_PTRACE"]


def bind(source, destination, *options):
    return {"type": "bind", "source": str(source), "destination": destination, "options": ["rbind", *options]}


def memory(destination, *options):
    return {"type": "tmpfs", "source": "tmpfs", "destination": destination, "options": list(options)}


@unittest.skipUnless(os.environ.get("SENTRY_TEST_ISOLATED"), "it runs under tests/oci/isolated.py")
class ContainerTest(SandboxTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(self.delete_all)

    def delete_all(self):
        for name in self.runtime("list", "--quiet").stdout.split():
            self.runtime("delete", "--force", name)

    def runtime_line(self, *words):
        platform = ["--platform", Settings.platform] if Settings.platform else []
        return [str(pathlib.Path(Settings.sentry).with_name("sentry-runsc")), "--root", str(self.top / "state"),
                "--network", "none", "--ignore-cgroups", *platform, *map(str, words)]

    def runtime(self, *words, **overrides):
        return self.host(self.runtime_line(*words), **overrides)

    def root(self, name="box"):
        root = self.work / name / "rootfs"
        if not root.exists():
            (root / "etc").mkdir(parents=True)
            for link in ("bin", "lib", "lib64"):
                (root / link).symlink_to(f"usr/{link}")
        return root

    def bundle(self, name, script, *, mounts=(), own=("pid", "ipc", "uts"), read_only=False, process=(), linux=(), **top):
        spec = {
            "ociVersion": "1.0.2",
            "root": {"path": str(self.root(name)), "readonly": read_only},
            "process": {"args": ["bash", "-c", script], "env": ["PATH=/usr/bin"], "cwd": "/", "user": {"uid": 0, "gid": 0},
                        "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), CAPABILITIES), **dict(process)},
            "mounts": [{"type": "proc", "source": "proc", "destination": "/proc"}, memory("/dev", "mode=755"),
                       bind("/usr", "/usr", "ro"), *mounts],
            "linux": {"namespaces": [{"type": kind} if isinstance(kind, str) else kind for kind in ("mount", "network", *own)],
                      **dict(linux)},
            **top}
        (self.work / name / "config.json").write_text(json.dumps(spec))
        return self.work / name

    def attempt(self, script, name="box", **settings):
        return self.runtime("run", "--bundle", self.bundle(name, script, **settings), name)

    def contain(self, script, name="box", **settings):
        """The stdout of a container that must succeed."""
        result = self.attempt(script, name, **settings)
        self.assertEqual(result.returncode, 0, f"\n{result.stdout}\n{result.stderr}")
        return result.stdout

    def keep(self, name, script="", **settings):
        """Returns a container that has run the script, and then waits for a line on its stdin."""
        bundle = self.bundle(name, f"{script}\necho ready; read -r status; exit $status", **settings)
        process = subprocess.Popen(self.runtime_line("run", "--bundle", bundle, name),
                                   **self.process_settings({"stdin": subprocess.PIPE, "stderr": None}))
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        self.assertEqual(self.read_line(process.stdout), "ready\n")
        return process

    def enter(self, name, script):
        result = self.runtime("exec", name, "bash", "-c", script)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def stand_in(self, name):
        return json.loads(self.runtime("state", name).stdout)["pid"]

    def await_true(self, condition):
        deadline = time.monotonic() + self.patience_s
        while not condition():
            self.assertLess(time.monotonic(), deadline, "it never came true")
            time.sleep(POLL_INTERVAL_S)
