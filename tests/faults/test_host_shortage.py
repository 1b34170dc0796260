"""The host really runs out: of descriptors, and of room on a disk."""
import os
import subprocess

import faults_support
import support
from faults_support import libc

CLONE_NEWNS = 0x20000
FEWEST_DESCRIPTORS = 128


class Descriptors(faults_support.FaultTest):
    def test_each_number_that_is_left(self):
        cases = [("shared", scenario) for scenario in ("files", "existing-files", "mappings", "exec")]
        cases += [("overlay", "existing-files"), ("tmpfs", "mappings"), ("tmpfs", "fork"), ("tmpfs", "system-v")]
        touched = 0
        for filesystem, scenario in cases:
            with self.subTest(filesystem=filesystem, scenario=scenario):
                options = self.sweep_place(filesystem, scenario, self.outside)
                touched += self.sweep(scenario, "host-descriptors", options,
                                      preexec_fn=faults_support.descriptor_limit(FEWEST_DESCRIPTORS))
        self.assertGreaterEqual(touched, len(cases))

    def test_too_few_to_start(self):
        for limit in (*range(4, 24), FEWEST_DESCRIPTORS - 1):
            with self.subTest(limit=limit):
                result = self.sentry("true", preexec_fn=faults_support.descriptor_limit(limit))
                self.assert_one_line(result, support.OWN_FAILURE, "open files")
                self.assert_nothing_left()


class FullDisk(faults_support.FaultTest):
    def setUp(self):
        super().setUp()
        if libc.unshare(CLONE_NEWNS) != 0:
            self.skipTest("cannot make a mount namespace")
        subprocess.run(["mount", "--make-rprivate", "/"], check=True)
        # The home folder holds the stages.
        for folder in (self.work, self.home):
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m,nr_inodes=100", "none", folder], check=True)
            self.addCleanup(subprocess.run, ["umount", "--lazy", folder], check=True)

    def test_each_amount_that_is_left(self):
        for filesystem in ("shared", "counted", "staged"):
            top = self.outside if filesystem == "staged" else self.work
            for scenario in ("files", "mappings"):
                for shortage in ("blocks", "inodes"):
                    with self.subTest(filesystem=filesystem, scenario=scenario, shortage=shortage):
                        options = self.sweep_place(filesystem, scenario, top)
                        self.assertGreater(self.sweep(scenario, shortage, options, cwd=self.outside), 0)

    def test_what_was_acknowledged_is_there(self):
        (self.work / "ballast").write_bytes(bytes(os.statvfs(self.work).f_bavail * 4096 - 4096))
        (self.work / "journal").write_text("#" * 4000 + "\n")
        process = self.start(*self.workload("fault_journal"), stdin=subprocess.PIPE)
        self.assertEqual(process.wait(self.patience_s), 1)
        acknowledged, complaint = process.communicate()
        self.assertIn("No space left on device", complaint)
        self.assertIn("\n30\n", acknowledged)
        self.assertTrue((self.work / "journal").read_text().startswith("#" * 4000 + "\n" + acknowledged))

    def test_a_mapping_gets_sigbus(self):
        program = """
            import mmap, os
            file = os.open("sparse", os.O_RDWR | os.O_CREAT)
            os.ftruncate(file, 8 << 20)
            pages = mmap.mmap(file, 0)
            if os.fork() == 0:
                pages[:] = bytes(len(pages))
            print(os.wait()[1] & 0x7f)
            try:
                os.readv(os.open("/dev/zero", os.O_RDONLY), [memoryview(pages)[-1:]])
            except OSError as error:
                print(error.strerror)
        """
        self.assertEqual(self.python(program), "7\nBad address\n")
