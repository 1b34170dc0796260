"""A sandbox in which the executor runs programs, under limits, and what its Sentry reports of them."""
import mmap
import os
import re
import select
import shutil
import subprocess
import time

from mutation import SYSTEM_FOLDERS
from program import encode

BLOCK_SLOTS = 1 << 22
MAX_CONSTANTS = 255
MARK = 0x5a5a5a5a
FEEDBACK_BYTES = 8 * (2 + MAX_CONSTANTS) + BLOCK_SLOTS
PROGRAMS_PER_SANDBOX = 200
PATIENCE_S = 60
OWN_FAILURE = 125
LIMITS = ["--memory", "512m", "--pids", "64", "--timeout", "30m"]
# Options that bring in code which no syscall can. Each new sandbox takes the next of these. In the third, what is done
# to /shared is the host's doing to /overlay.
SETUPS = [
    ["--overlay", "{}/lower:/overlay"],
    ["--rw", "{}/lower:/overlay", "--stage", "fuzz"],
    ["--overlay", "{}/shared/d:/overlay", "--disk", "8m", "--hide", "p", "--deny-exec", "b", "--audit", "{}/state/audit"],
    ["--overlay", "{}/lower:/overlay", "--strace"],
]


class Finding(Exception):
    """The sandbox crashed or hung while it ran the last of `programs`."""

    def __init__(self, log, programs):
        super().__init__(log)
        self.log, self.programs = log, programs


class Sandbox:
    def __init__(self, build, folder, options):
        self.folder, self.options = folder, options
        self.process = None
        self.programs = []
        self.setup_count = self.last_duration_s = 0
        self.environment = {**os.environ, "XDG_STATE_HOME": str(folder / "state")}
        tools = build / "tests/syscall-fuzz"
        (folder / "bin").mkdir()
        for program in (build / "sentry", build / "sentry-gofer", build / "sentry-kernel", tools / "executor"):
            shutil.copy(program, folder / "bin")
        with open(folder / "bin/feedback", "w+b") as file:
            file.truncate(FEEDBACK_BYTES)
            self.feedback = memoryview(mmap.mmap(file.fileno(), 0)).cast("Q")

    @property
    def block_count(self):
        """How many of the Sentry's blocks have run, in all sandboxes so far."""
        return self.feedback[0]

    def command_line(self, *command):
        setup = [word.format(self.folder) for word in SETUPS[self.setup_count % len(SETUPS)]]
        return [self.folder / "bin/sentry", "run", *LIMITS, *self.options, "--user", "root", "--workdir", "/",
                "--ro", f"{self.folder}/bin:/fuzz", "--rw", f"{self.folder}/shared:/shared", *setup, *command]

    def folders_reset(self):
        for name in ("shared", "lower", "state"):
            top = self.folder / name
            subprocess.run(["sh", "-c", '! test -e "$0" || { chmod -R u+rwx "$0" && rm -rf "$0"; }', top], check=True)
            (top / "d").mkdir(parents=True)
            (top / "a").write_bytes(b"text\n" * 2000)
            (top / "d/b").write_bytes(b"")
            (top / "l").symlink_to("d/b")

    def system_paths(self):
        self.folders_reset()
        listing = subprocess.run(self.command_line("find", "-H", *SYSTEM_FOLDERS, "-maxdepth", "4", "!", "-path",
                                                   "/proc/[0-9]*/*/*/*"), cwd="/", env=self.environment,
                                 capture_output=True).stdout
        return sorted(set(listing.split()))

    def start(self):
        self.folders_reset()
        with open(self.folder / "log", "wb") as log:
            self.process = subprocess.Popen(self.command_line("/fuzz/executor"), cwd="/", stdin=subprocess.PIPE,
                                            stdout=subprocess.PIPE, stderr=log, env=self.environment, bufsize=0)
        self.setup_count += 1

    def stop(self):
        """A program can end the executor, as by using up the sandbox's memory. Only sentry's own failure counts."""
        if not self.process:
            return
        process, programs, self.process, self.programs = self.process, self.programs, None, []
        with process:
            process.stdin.close()
            try:
                status = process.wait(PATIENCE_S)
            except subprocess.TimeoutExpired:
                process.kill()
                raise Finding("the sandbox hangs", programs) from None
        log = (self.folder / "log").read_text(errors="replace")
        if status == OWN_FAILURE or status < 0 or re.search("Sanitizer|runtime error", log):
            raise Finding(log, programs)

    def run(self, program):
        """Returns whether it reached new code, and the constants that MARK was compared with."""
        if len(self.programs) == PROGRAMS_PER_SANDBOX:
            self.stop()
        if not self.process:
            self.start()
            self.exchange([])
        known_count, self.feedback[1] = self.block_count, 0
        self.programs.append(program)
        start = time.monotonic()
        self.exchange(program)
        self.last_duration_s = time.monotonic() - start
        return self.block_count > known_count, set(self.feedback[2:2 + self.feedback[1]])

    def exchange(self, program):
        try:
            self.process.stdin.write(encode(program))
        except BrokenPipeError:
            pass
        answer = self.process.stdout
        if not select.select([answer], [], [], PATIENCE_S)[0] or not os.read(answer.fileno(), 1):
            self.stop()
            if not program:
                raise Finding("the executor does not start: " + (self.folder / "log").read_text(), [])
