"""Whichever of the runtime's processes is killed, and whenever, `delete --force` leaves nothing behind.

A round kills one kind of process during one command. The seed chooses the moment, as a share of the syscalls
that all the processes make, so the moments cover the command however fast the host is. SENTRY_TEST_SEED and
SENTRY_TEST_ROUNDS, which counts for each kind and command, give other moments and more.
"""
import contextlib
import ctypes
import itertools
import multiprocessing
import os
import pathlib
import random
import signal
import subprocess

import bundles

SEED = int(os.environ.get("SENTRY_TEST_SEED", 1))
ROUNDS = int(os.environ.get("SENTRY_TEST_ROUNDS", 4))
# But for the command, by the first 15 letters of their names. The stand-in has the runtime's.
KINDS = ("command", "sentry-runsc", "sentry-gofer", "sentry-net-gofe", "sentry-warden", "sentry-kernel", "sentry-stub")
SCRIPT = "for i in 1 2 3; do cat /etc/passwd | wc >/tmp/count; done"

PTRACE_SYSCALL, PTRACE_SEIZE, PTRACE_INTERRUPT = 24, 0x4206, 0x4207
# Marks the stops at syscalls, and follows fork, vfork, clone and exec.
PTRACE_OPTIONS = 0x1f
SYSCALL_STOP = signal.SIGTRAP | 0x80
WALL = 0x40000000
ptrace = ctypes.CDLL(None).ptrace
ptrace.argtypes = [ctypes.c_long] * 4


def kill_one(kind, command, share):
    """Returns whether there was one."""
    found = []
    for pid in sorted(bundles.sandbox_processes()):
        with contextlib.suppress(OSError):
            if ("command" if pid == command else pathlib.Path(f"/proc/{pid}/comm").read_text().strip()) == kind:
                found.append(pid)
    if found:
        with contextlib.suppress(ProcessLookupError):
            os.kill(found[int(share * len(found))], signal.SIGKILL)
    return bool(found)


def trace(command, gate, kind, moment, share):
    """Lets the command go, and kills at that stop, or once there is a victim. Returns the stop, and if it killed."""
    for pid in {command, *bundles.sandbox_processes()}:
        with contextlib.suppress(OSError):
            for thread in map(int, os.listdir(f"/proc/{pid}/task")):
                ptrace(PTRACE_SEIZE, thread, 0, PTRACE_OPTIONS)
                ptrace(PTRACE_INTERRUPT, thread, 0, 0)
    os.write(gate, b"\n")
    for stop in itertools.count():
        thread, status = os.waitpid(-1, WALL)
        if thread == command and not os.WIFSTOPPED(status):
            return stop, False
        has_killed = kind and stop >= moment and (stop - moment) % 16 == 0 and kill_one(kind, command, share)
        is_signal = os.WIFSTOPPED(status) and not status >> 16 and os.WSTOPSIG(status) != SYSCALL_STOP
        ptrace(PTRACE_SYSCALL, thread, 0, os.WSTOPSIG(status) if is_signal else 0)
        if has_killed:
            return stop, True


class Killed(bundles.RuntimeTest):
    patiences = 10
    quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def play(self, verb, kind=None, moment=0, share=0, flags=(), deletes_at_once=False):
        spec = self.spec(SCRIPT if verb == "run" else bundles.IDLE)
        spec["linux"]["cgroupsPath"] = "/doomed"
        bundle = ["--bundle", self.bundle(spec)]
        mounts = pathlib.Path("/proc/self/mountinfo").read_text()
        if verb == "start":
            self.ok(*flags, "create", *bundle, "box", **self.quiet)
        words = [*self.runtime, *flags, verb, *([] if verb == "start" else bundle), "box"]
        # A sanitizer's search for leaks fails under a tracer.
        gated = ["sh", "-c", 'read go; ASAN_OPTIONS=detect_leaks=0 exec "$@"', "sh", *words]
        command = self.background(gated, stdin=subprocess.PIPE, **self.quiet)

        # The tracer's end lets them all go on. The pool ends it by SIGTERM, which the runner makes an interrupt.
        with multiprocessing.get_context("fork").Pool(1, signal.signal, (signal.SIGTERM, signal.SIG_DFL)) as tracer:
            tracing = tracer.apply_async(trace, (command.pid, command.stdin.fileno(), kind, moment, share))
            outcome = tracing.get(self.patience_s)
        command.stdin.close()
        if deletes_at_once:
            self.ok("delete", "--force", "box")
        status = command.wait(self.patience_s)
        if not kind:
            self.assertEqual(status, 0)
        self.ok("delete", "--force", "box")

        self.assertEqual((list(self.states.glob("*")), bundles.cgroups_named("doomed")), ([], []))
        self.assertEqual(pathlib.Path("/proc/self/mountinfo").read_text(), mounts)
        self.eventually(lambda: not bundles.sandbox_processes(), "the processes to end")
        return outcome

    def kill_during(self, verb):
        if self.runtime[-1] in ("--platform=ptrace", "--platform=kvm"):
            self.skipTest("the platform has no stubs that the test could trace")
        chance = random.Random(f"{SEED} {verb}")
        stop_count, _ = self.play(verb)
        self.assertGreater(stop_count, 100)
        for kind, number in itertools.product(KINDS, range(ROUNDS)):
            # The first round kills it as soon as it exists. Without a cgroup, nothing sweeps up after the sandbox.
            choices = dict(moment=int(chance.random() * stop_count) if number else 0, share=chance.random(),
                           flags=chance.choice([[], ["--ignore-cgroups"]]), deletes_at_once=chance.random() < 0.5)
            with self.subTest(kind, seed=SEED, **choices):
                _, has_killed = self.play(verb, kind, **choices)
                self.assertTrue(has_killed or number)

    def test_during_create(self):
        self.kill_during("create")

    def test_during_start(self):
        self.kill_during("start")

    def test_during_run(self):
        self.kill_during("run")
