"""What the tests of sentry-runsc share: a busybox root, specs, and the runtime's command line."""
import contextlib
import ctypes
import json
import os
import pathlib
import shutil
import signal
import socket
import subprocess
import textwrap
import time

import isolated
import support

PR_SET_CHILD_SUBREAPER = 36
KILLED = 137
MIB = 1 << 20
USUAL_CAPABILITIES = [f"CAP_{name}" for name in (
    "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "SETGID", "SETUID", "SYS_CHROOT")]
IDLE = "trap 'exit 7' TERM; echo ready; while :; do sleep 1000 & wait; done"
# Doubles a string until something stops it, or else at 512 MiB.
HOG = "x=0123456789abcdef; for i in $(seq 25); do x=$x$x; done"


def find_tool(name):
    return shutil.which(name, path="/usr/sbin:/usr/bin:/sbin:/bin")


def runtime_path():
    return str(pathlib.Path(support.Settings.sentry).with_name("sentry-runsc"))


def make_root(root):
    """Busybox, with any libraries that it needs, and two users."""
    for folder in ("bin", "etc", "tmp"):
        (root / folder).mkdir(parents=True)
    (root / "tmp").chmod(0o1777)
    busybox = find_tool("busybox")
    shutil.copy(busybox, root / "bin/busybox")
    for word in subprocess.run(["ldd", busybox], capture_output=True, text=True).stdout.split():
        if word.startswith("/"):
            (root / word[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(word, root / word[1:])
    for name in set(subprocess.check_output([busybox, "--list"], text=True).split()) - {"busybox"}:
        (root / "bin" / name).symlink_to("busybox")
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\nuser:x:1000:1000::/home/user:/bin/sh\n")
    (root / "etc/group").write_text("root:x:0:\nuser:x:1000:\n")


def capability_sets(names):
    return {kind: list(names) for kind in ("bounding", "effective", "permitted")}


def process_of(script, **settings):
    return {"args": ["sh", "-ec", textwrap.dedent(script)], "env": ["PATH=/bin"], "cwd": "/",
            "user": {"uid": 0, "gid": 0}, "capabilities": capability_sets(USUAL_CAPABILITIES)} | settings


def bind(source, destination, *options):
    return {"destination": destination, "type": "bind", "source": str(source), "options": ["rbind", *options]}


def set_namespace(spec, kind, path=None):
    namespaces = spec["linux"]["namespaces"]
    namespaces[:] = [namespace for namespace in namespaces if namespace["type"] != kind]
    namespaces.append({"type": kind} | ({"path": str(path)} if path else {}))


def sandbox_processes():
    """The live processes of the runtime's and the sandboxes'. Those of other tests have no name here."""
    found = []
    for entry in pathlib.Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            head, _, tail = (entry / "stat").read_text().rpartition(")")
            if head.partition("(")[2].startswith("sentry") and tail.split()[0] != "Z":
                found.append(int(entry.name))
    return found


def lasting_processes(stand_in):
    """A sandbox's own host processes. Its stubs come and go."""
    return {stand_in, *(pid for pid, name in support.descendants(stand_in) if name != "sentry-stub")}


def cgroups_named(name):
    return [folder for folder, _, _ in os.walk(isolated.CGROUP_TOP) if name in os.path.basename(folder)]


def cgroup_file(path, legacy_name, unified_name=None):
    if isolated.is_unified():
        return isolated.CGROUP_TOP / path.lstrip("/") / (unified_name or legacy_name)
    return isolated.CGROUP_TOP / legacy_name.partition(".")[0] / path.lstrip("/") / legacy_name


class IsolatedTest(support.SandboxTest):
    """Runs beneath isolated.py, and has a busybox root in `self.root`."""

    tools = ()
    patiences = 2

    def setUp(self):
        if isolated.MARK not in os.environ:
            self.skipTest("it needs the namespaces of isolated.py")
        for name in ("busybox", *self.tools):
            if not find_tool(name):
                self.skipTest(f"{name} is not installed")
        super().setUp()
        signal.signal(signal.SIGALRM, lambda *_: self.fail("the test hangs"))
        signal.alarm(self.patiences * self.patience_s)
        self.addCleanup(signal.alarm, 0)
        self.root = self.work / "rootfs"
        make_root(self.root)

    def succeed(self, command_line, **overrides):
        result = self.host(list(map(str, command_line)), **overrides)
        self.assertEqual(result.returncode, 0, f"{command_line}\n{result.stdout}\n{result.stderr}")
        return result.stdout

    def background(self, command_line, **overrides):
        process = subprocess.Popen(list(map(str, command_line)), **self.process_settings(overrides))
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def eventually(self, condition, what):
        """For what announces itself in no other way. Returns the condition's value."""
        deadline = time.monotonic() + self.patience_s
        while not (value := condition()):
            self.assertLess(time.monotonic(), deadline, f"still waiting for {what}")
            time.sleep(0.02)
        return value

    def read_until(self, descriptor, wanted):
        seen = b""
        while wanted.encode() not in seen:
            self.await_readable(descriptor)
            try:
                more = os.read(descriptor, 4096)
            except OSError:
                more = b""
            self.assertTrue(more, f"{wanted!r} is not in {seen!r}")
            seen += more
        return seen.decode()


class Container:
    """One that `create` has made, with the ends of its stdin and of its stdout and stderr."""

    def __init__(self, name, pid, stdin, stdout):
        self.name, self.pid, self.stdin, self.stdout = name, pid, stdin, stdout

    def wait(self):
        """As a shim does."""
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return 128 - status if status < 0 else status


class RuntimeTest(IsolatedTest):
    """Drives a runtime as an engine would. After each test, no process and no state may be left."""

    def setUp(self):
        super().setUp()
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
        self.states = self.top / "states"
        platform = [f"--platform={support.Settings.platform}"] if support.Settings.platform else []
        self.runtime = [runtime_path(), "--root", str(self.states), *platform]
        self.addCleanup(self.check_nothing_is_left, list(self.runtime))

    def check_nothing_is_left(self, runtime):
        for folder in list(self.states.glob("*")):
            self.succeed([*runtime, "delete", "--force", folder.name])
        self.assertEqual(list(self.states.glob("*")), [])
        self.eventually(lambda: not sandbox_processes(), "the sandboxes' processes to end")
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                continue

    def spec(self, script=IDLE, **process):
        return {
            "ociVersion": "1.0.2-dev", "hostname": "box", "root": {"path": str(self.root)},
            "process": process_of(script, **process),
            "mounts": [
                {"destination": "/proc", "type": "proc", "source": "proc"},
                {"destination": "/dev", "type": "tmpfs", "source": "tmpfs", "options": ["nosuid", "mode=755"]},
                {"destination": "/dev/pts", "type": "devpts", "source": "devpts",
                 "options": ["newinstance", "ptmxmode=0666", "mode=0620"]},
                {"destination": "/sys", "type": "sysfs", "source": "sysfs", "options": ["ro"]},
            ],
            "linux": {"namespaces": [{"type": kind} for kind in ("pid", "network", "ipc", "uts", "mount")]},
        }

    def bundle(self, spec, name="box"):
        folder = self.work / name
        folder.mkdir(exist_ok=True)
        (folder / "config.json").write_text(spec if isinstance(spec, str) else json.dumps(spec))
        return folder

    def command(self, *words, **overrides):
        return self.host([*self.runtime, *map(str, words)], **overrides)

    def ok(self, *words, **overrides):
        return self.succeed([*self.runtime, *words], **overrides)

    def run_spec(self, spec, **overrides):
        return self.command("run", "--bundle", self.bundle(spec, "run"), "run", **overrides)

    def output_of(self, spec, **overrides):
        return self.ok("run", "--bundle", self.bundle(spec, "run"), "run", **overrides)

    def assert_refused(self, result, *phrases, status=1):
        self.assertEqual(result.returncode, status, result.stderr)
        for phrase in phrases:
            self.assertIn(phrase, result.stderr.replace('\\"', '"'))

    def create(self, spec, name="box", *flags):
        bundle = self.bundle(spec, name)
        (child_input, stdin), (stdout, child_output) = os.pipe(), os.pipe()
        ends = [open(stdin, "wb", buffering=0), open(stdout, "rb", buffering=0)]
        for end in ends:
            self.addCleanup(end.close)
        result = self.command("create", "--bundle", bundle, "--pid-file", bundle / "pid", *flags, name,
                              stdin=child_input, stdout=child_output, stderr=child_output)
        os.close(child_input)
        os.close(child_output)
        if result.returncode != 0:
            self.fail(ends[1].read().decode())
        return Container(name, int((bundle / "pid").read_text()), *ends)

    def launch(self, spec, name="box"):
        """Creates and starts a container whose first line is "ready"."""
        container = self.create(spec, name)
        self.ok("start", name)
        self.assertEqual(self.read_line(container.stdout), "ready\n")
        return container

    def inside(self, name, script):
        return self.ok("exec", name, "sh", "-ec", textwrap.dedent(script))

    def state(self, name="box"):
        return json.loads(self.ok("state", name))

    def console_listener(self):
        listener = socket.socket(socket.AF_UNIX)
        self.addCleanup(listener.close)
        listener.bind(str(self.top / "console"))
        listener.listen()
        return listener

    def receive_console(self, listener):
        with listener.accept()[0] as connection:
            _, (master,), _, _ = socket.recv_fds(connection, 4096, 1)
        self.addCleanup(os.close, master)
        return master
