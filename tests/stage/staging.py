"""What the tests of stages share."""
import inspect
import json
import os
import pathlib
import subprocess
import tempfile
from unittest import mock

from support import SandboxTest, Settings

CONFLICT = 1
# `! command` would not end a script if the command succeeded.
FAILS = 'fails() { if (eval "$1"); then exit 1; fi; }\n'
COMMIT = "git -c user.name=tester -c user.email=tester@example.invalid commit -q"


def snapshot(top):
    """Each path beneath `top`, with its mode and content. It also runs inside the sandbox."""
    import hashlib
    import os
    import stat

    found = {}
    pending = [""]
    while pending:
        relative = pending.pop()
        path = os.path.join(top, relative)
        mode = os.lstat(path).st_mode
        body = ""
        if stat.S_ISLNK(mode):
            body = os.readlink(path)
        elif stat.S_ISREG(mode) and mode & stat.S_IRUSR:
            with open(path, "rb") as file:
                body = hashlib.sha256(file.read()).hexdigest()
        elif stat.S_ISDIR(mode) and mode & stat.S_IRUSR and mode & stat.S_IXUSR:
            pending += [os.path.join(relative, name) for name in os.listdir(path)]
        found[relative] = f"{stat.filemode(mode)} {body}"
    return found


def identities(top):
    """What any write to a file would change, even one that restored its bytes."""
    statuses = {path: os.lstat(os.path.join(top, path)) for path in snapshot(top)}
    return {path: (status.st_ino, status.st_mtime_ns, status.st_ctime_ns) for path, status in statuses.items()}


class StageTest(SandboxTest):
    """Its stages are in `state`. Apply syncs whole filesystems, so the folders are in memory where they can be."""

    def setUp(self):
        in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
        with mock.patch.object(tempfile, "tempdir", os.environ.get("SENTRY_TEST_STAGE_FOLDER", in_memory)):
            super().setUp()
        self.addCleanup(subprocess.run, ["chmod", "-R", "u+rwX", self.top], stderr=subprocess.DEVNULL)
        self.state = self.top / "state"
        self.environment["XDG_STATE_HOME"] = str(self.state)

    def stage_folder(self, name="s"):
        return self.state / "sentry/stages" / name

    def layer(self):
        """Where the first run of the stage keeps the changes to `work`."""
        return self.stage_folder() / "layer-1" / self.work.relative_to("/")

    def shell(self, script, *options, **overrides):
        return super().shell(FAILS + script, *options, **overrides)

    def staged(self, script, *options, **overrides):
        return self.shell(script, "--stage", "s", *options, **overrides)

    def command(self, *arguments, **overrides):
        return self.host([*Settings.wrapper, Settings.sentry, *map(str, arguments)], **overrides)

    def succeed(self, *arguments, **overrides):
        result = self.command(*arguments, **overrides)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def on_host(self, script, **overrides):
        result = self.host(["bash", "-euo", "pipefail", "-c", FAILS + script], **overrides)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def changes(self):
        """The lines of the summary, but for its last."""
        return self.succeed("diff", "s").splitlines()[:-1]

    def staged_snapshot(self):
        program = inspect.getsource(snapshot) + "import json; print(json.dumps(snapshot('.')))"
        return json.loads(self.output("--stage", "s", "python3", "-c", program))

    def assert_conflict(self, *paths, command="apply"):
        before = snapshot(self.work)
        result = self.command(command, "s")
        self.assertEqual(result.returncode, CONFLICT, result.stderr)
        for path in paths:
            self.assertIn(f"{pathlib.Path(self.work, path)} ", result.stderr)
        self.assertIn("nothing was changed", result.stderr)
        self.assertEqual(snapshot(self.work), before)

    def start_staged(self, script):
        """A run that has done `script`, and then runs each line that it is sent."""
        process = self.start("--stage", "s", "bash", "-ec", f'{script}; echo; while read -r line; do eval "$line"; echo; done',
                             stdin=subprocess.PIPE)
        self.assertEqual(self.read_line(process.stdout), "\n")
        return process

    def send(self, process, line):
        print(line, file=process.stdin, flush=True)
        self.assertEqual(self.read_line(process.stdout), "\n")

    def finish(self, process):
        process.stdin.close()
        self.assertEqual(process.wait(self.patience_s), 0)

    def start_on_host(self, command_line):
        process = subprocess.Popen(command_line, **self.process_settings({}))
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process
