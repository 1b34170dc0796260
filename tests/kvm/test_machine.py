"""A sandbox on the KVM platform, as the host sees it."""
import os
import pathlib
import re
import subprocess
import time

from support import SandboxTest, Settings, descendants

MIB = 1 << 20

BALLOON = """
import mmap, sys
def report(word):
    print(word, flush=True)
    sys.stdin.readline()
report("small")
for release in (lambda pages: pages.close(), lambda pages: pages.madvise(mmap.MADV_DONTNEED)):
    pages = mmap.mmap(-1, 128 << 20, flags=mmap.MAP_PRIVATE)
    for offset in range(0, len(pages), 4096):
        pages[offset] = 1
    report("large")
    release(pages)
    report("small")
"""


class Machine(SandboxTest):
    def start_waiting(self, *options):
        """Starts a sandbox that idles, and returns the host's processes."""
        sandbox = subprocess.Popen([Settings.sentry, "run", *options, "sh", "-c", "echo ready; read line"],
                                   **self.process_settings({"stdin": subprocess.PIPE}))
        self.addCleanup(sandbox.__exit__, None, None, None)
        self.assertEqual(self.read_line(sandbox.stdout), "ready\n")
        return descendants(sandbox.pid)

    @staticmethod
    def kernel_folder(processes):
        return pathlib.Path("/proc", str(next(pid for pid, name in processes if name == "sentry-kernel")))

    def machine_count(self, processes):
        return [os.readlink(link) for link in self.kernel_folder(processes).glob("fd/*")].count("anon_inode:kvm-vm")

    def test_there_is_one_machine_and_no_stub(self):
        processes = self.start_waiting("--platform", "kvm")
        self.assertEqual(self.machine_count(processes), 1)
        self.assertNotIn("sentry-stub", [name for _, name in processes])

    def test_it_is_never_chosen_unasked(self):
        self.assertEqual(self.machine_count(self.start_waiting()), 0)

    def test_no_workload_file_is_executable_on_the_host(self):
        maps = (self.kernel_folder(self.start_waiting("--platform", "kvm")) / "maps").read_text()
        shell = os.path.basename(os.path.realpath("/bin/sh"))
        self.assertEqual(set(re.findall(rf"^\S+ (\S+) .*/{shell}$", maps, re.MULTILINE)), {"r--p"})

    def test_an_idle_sandbox_comes_to_rest(self):
        kernel = self.kernel_folder(self.start_waiting("--platform", "kvm"))
        deadline = time.monotonic() + self.patience_s
        before = None
        while before != (now := [status.read_text() for status in kernel.glob("task/*/status")]):
            self.assertLess(time.monotonic(), deadline, "its threads keep waking")
            before = now
            time.sleep(0.5)

    def test_memory_goes_back_to_the_host(self):
        sandbox = self.start("python3", "-c", BALLOON, stdin=subprocess.PIPE)
        sizes = {"small\n": [], "large\n": []}
        for _ in range(5):
            word = self.read_line(sandbox.stdout)
            status = (self.kernel_folder(descendants(sandbox.pid)) / "status").read_text()
            sizes[word].append(int(re.search(r"RssAnon:\s*(\d+)", status)[1]) * 1024)
            print(file=sandbox.stdin, flush=True)
        self.assertGreater(min(sizes["large\n"]) - max(sizes["small\n"]), 100 * MIB)

    def test_a_memory_limit_ends_only_the_process_that_passed_it(self):
        script = "python3 -c 'pages = b\"x\" * (1 << 30); import time; time.sleep(1000)' || echo ended $?"
        self.assertEqual(self.shell(script, "--memory", "128M"), "ended 137\n")
