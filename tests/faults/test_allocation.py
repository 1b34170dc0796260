"""The Nth allocation fails, for every N."""
import faults_support
from faults_support import FILE_SCENARIOS, OTHER_SCENARIOS


class Running(faults_support.InjectingTest):
    def sweep_all(self, program, filesystem, scenarios):
        for scenario in scenarios:
            for shortage in ("one-allocation", "later-allocations"):
                with self.subTest(scenario=scenario, shortage=shortage):
                    self.write_plan(program)
                    options = self.sweep_place(filesystem, scenario, self.outside)
                    # As a stream, since a stage would copy a shared file.
                    with self.plan.open("r+b") as plan:
                        self.assertGreater(self.sweep(scenario, shortage, options, "/dev/stdin", stdin=plan), 0)

    def test_processes_and_channels(self):
        self.sweep_all("sentry-kernel", "tmpfs", OTHER_SCENARIOS)

    def test_files_in_memory(self):
        self.sweep_all("sentry-kernel", "tmpfs", ("files", "watches", "mappings"))

    def test_shared_files(self):
        self.sweep_all("sentry-kernel", "shared", FILE_SCENARIOS)

    def test_an_overlay(self):
        self.sweep_all("sentry-kernel", "overlay", FILE_SCENARIOS)

    def test_a_stage(self):
        self.sweep_all("sentry-kernel", "staged", FILE_SCENARIOS)

    def test_counted_writes(self):
        self.sweep_all("sentry-kernel", "counted", ("files", "mappings"))

    def test_the_gofer(self):
        self.sweep_all("sentry-gofer", "shared", FILE_SCENARIOS)


class Starting(faults_support.InjectingTest):
    """The second tier leaves no N out."""

    stride = 7

    def sweep_start(self, program):
        self.write("file", "text\n")
        for persists in (False, True):
            self.sweep_whole_runs(program, ["--disk", "1g", "cat", "file"], "text\n", persists, self.stride)

    def test_the_launcher(self):
        self.sweep_start("sentry")

    def test_the_sentry(self):
        self.sweep_start("sentry-kernel")

    def test_the_gofer(self):
        self.sweep_start("sentry-gofer")
