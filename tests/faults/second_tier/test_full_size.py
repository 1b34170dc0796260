"""The first tier's tests, at their full size."""
import pathlib
import sys

import support

sys.path.append(str(pathlib.Path(__file__).resolve().parent.parent))

import test_allocation
import test_exhaustion
import test_kill
import test_soak


class Starting(test_allocation.Starting):
    stride = 1


class Depth(test_exhaustion.ExhaustingTest):
    def test_under_a_disk_limit_and_a_stage(self):
        for options in (["--disk", "1g"], ["--stage", "deep"]):
            self.exhaust(["path_depth"], *options, "--env", f"TMPDIR={self.work}")

    def test_in_an_overlay(self):
        self.exhaust(["path_depth"], "--overlay", f"{self.outside}:/place", "--env", "TMPDIR=/place")


class Killed(test_kill.Killed):
    seeds = range(12, 212)


class Soak(test_soak.Soak, support.SlowTest):
    cycles = 100_000
    file_operations = 1_000_000
    tree_files = 1_000_000
    descriptor_limit = 4096
    memory_mib = 1024
