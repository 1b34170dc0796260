"""Long work leaves the memory and the descriptors of the Sentry and the Gofer flat."""
import collections
import os
import pathlib
import subprocess
import sys

import faults_support

Usage = collections.namedtuple("Usage", "memory_kib descriptors watches")
# The allocator's own ebb and flow, and a stub that is on its way out.
SLACK = Usage(memory_kib=128, descriptors=3, watches=1)
FILES_PER_FOLDER = 250
ROUNDS = 4


def usage_of(pid):
    watches = 0
    descriptors = list(pathlib.Path(f"/proc/{pid}/fdinfo").iterdir())
    for descriptor in descriptors:
        try:
            watches += descriptor.read_text().count("inotify wd:")
        except (FileNotFoundError, ProcessLookupError):
            continue
    return Usage(faults_support.status_kib(pid, "RssAnon"), len(descriptors), watches)


class Soak(faults_support.FaultTest):
    cycles = 1000
    file_operations = 20_000
    tree_files = 15_000
    descriptor_limit = 256
    memory_mib = 16

    def setUp(self):
        super().setUp()
        if faults_support.is_sanitized() or os.geteuid() != 0:
            self.skipTest("it takes root to look into the processes, and a sanitizer holds freed memory")

    def start_churn(self, *options):
        self.process = self.start("--memory", f"{self.memory_mib}m", *options, *self.workload("fault_churn"),
                                  stdin=subprocess.PIPE, stderr=None,
                                  preexec_fn=faults_support.descriptor_limit(self.descriptor_limit))

    def churn(self, *words):
        """Returns the usage of the Sentry and of the Gofer afterwards."""
        print(*words, file=self.process.stdin, flush=True)
        self.assertEqual(self.read_line(self.process.stdout), "done\n")
        family = faults_support.processes_by_name(self.process)
        usages = [usage_of(family[name]) for name in ("sentry-kernel", "sentry-gofer")]
        print("\n  after", *words[:2], "Sentry:", usages[0], "Gofer:", usages[1], end=" ", file=sys.stderr)
        return usages

    def assert_flat(self, earlier, later, slack=SLACK):
        for before, after in zip(earlier, later):
            for field, old, new, allowed in zip(Usage._fields, before, after, slack):
                self.assertLessEqual(new, old + allowed, field)

    def assert_a_flat_round(self, usages, *words):
        """A leak shows in every round. A stack that a thread happens to use late grows in only one."""
        for _ in range(ROUNDS - 1):
            earlier, usages = usages, self.churn(*words)
            if all(new <= old + allowed for before, after in zip(earlier, usages)
                   for old, new, allowed in zip(before, after, SLACK)):
                return
        self.assert_flat(usages, self.churn(*words))

    def test_fork_and_exec(self):
        self.start_churn()
        self.assert_a_flat_round(self.churn("processes", self.cycles // 10), "processes", self.cycles)

    def test_file_operations(self):
        self.start_churn("--overlay", f"{self.outside}:/overlay")
        for folder in ("/tmp", "/overlay", self.work):
            with self.subTest(folder):
                self.assert_a_flat_round(self.churn("files", self.file_operations // 2, folder),
                                         "files", self.file_operations, folder)

    def test_a_large_tree(self):
        for number in range(self.tree_files // FILES_PER_FOLDER):
            folder = self.work / f"half{number % 2}/folder{number}"
            folder.mkdir(parents=True)
            for file in range(FILES_PER_FOLDER):
                os.mknod(f"{folder}/file{file}")
        self.start_churn()
        # The first half fills the caches, so the whole must take no more.
        half = self.churn("walk", self.tree_files // 2, self.work / "half0")
        whole = self.churn("walk", self.tree_files, self.work)
        self.assert_flat(half, whole, Usage(max(half[0].memory_kib // 8, 512), 16, 64))
        self.churn("processes", 1)
