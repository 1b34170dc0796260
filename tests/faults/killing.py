"""Kills one of a sandbox's processes at a random moment, while a workload keeps a journal."""
import os
import pathlib
import random
import signal
import subprocess
import time

import faults_support
import support

LAUNCHER = "sentry"
KILLED = 128 + signal.SIGKILL
CANNOT_EXECUTE = 126
PF_EXITING = 4


def is_exiting(pid):
    flags = pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[6]
    return int(flags) & PF_EXITING


class KillingTest(faults_support.FaultTest):
    def victim_choose(self, process, name, chance):
        """A pidfd, and the cgroups of a process that has the name. Waits until there is one."""
        deadline = time.monotonic() + self.patience_s
        while process.poll() is None and time.monotonic() < deadline:
            family = [(process.pid, LAUNCHER), *(support.descendants(process.pid) if name != LAUNCHER else [])]
            candidates = [pid for pid, own_name in family if own_name == name]
            try:
                pid = chance.choice(candidates)
                cgroups = pathlib.Path(f"/proc/{pid}/cgroup").read_text()
                # Version 1 of cgroups shows an exiting process in its root.
                if not is_exiting(pid):
                    return cgroups, os.pidfd_open(pid)
            except (IndexError, ProcessLookupError, FileNotFoundError):
                continue
        self.fail(f"there is no {name}")

    def journal_read(self, options):
        """From the host's folder, or from the stage on the host."""
        return self.output(*options, "cat", "journal") if "--stage" in options else (self.work / "journal").read_text()

    def kill_once(self, name, chance, options):
        self.write("journal", "")
        process = self.start(*options, *self.workload("fault_journal"), stdin=subprocess.PIPE)
        # Half of the kills fall in start-up. The sleep only spreads them: any moment must do.
        acknowledged = "".join(self.read_line(process.stdout) for _ in range(chance.choice([0, chance.randint(1, 8)])))
        time.sleep(chance.uniform(0, 0.008))
        cgroups, pidfd = self.victim_choose(process, name, chance)
        with open(pidfd):
            try:
                signal.pidfd_send_signal(pidfd, signal.SIGKILL)
            except ProcessLookupError:
                self.assertEqual(name, "sentry-stub")
        # A stub may be one that the workload can do without. Nothing else needs the end of stdin.
        if name != "sentry-stub":
            process.wait(self.patience_s)
        rest, complaints = process.communicate("", self.patience_s)

        self.assert_nothing_left(patient=name == LAUNCHER)
        self.assertEqual(cgroups, pathlib.Path("/proc/self/cgroup").read_text())
        self.assertNotIn(str(self.top), pathlib.Path("/proc/self/mountinfo").read_text())
        self.assertTrue(self.journal_read(options).startswith(acknowledged + rest))
        self.assertNotRegex(complaints, "internal error|Sanitizer|killed by signal (?!9)")
        expected = {LAUNCHER: [-signal.SIGKILL], "sentry-stub": [0, KILLED, support.OWN_FAILURE, CANNOT_EXECUTE]}
        self.assertIn(process.returncode, expected.get(name, [support.OWN_FAILURE]), complaints)
        if process.returncode == support.OWN_FAILURE:
            self.assertIn("sentry: ", complaints)
        # The first exec lost its template, which counts as the host's want of memory.
        if process.returncode == CANNOT_EXECUTE:
            self.assertIn("cannot execute: Cannot allocate memory", complaints)

    def kill_often(self, name, seeds, *options):
        if name == "sentry-stub" and support.Settings.platform == "kvm":
            self.skipTest("on KVM there are no stubs")
        for seed in seeds:
            with self.subTest(name, seed=seed):
                chance = random.Random(seed)
                self.kill_once(name, chance, [*options, *chance.choice([[], ["--disk", "1g"]])])
