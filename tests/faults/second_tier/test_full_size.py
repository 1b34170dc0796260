"""The first tier's tests, at their full size."""
import pathlib
import sys

import support

sys.path.append(str(pathlib.Path(__file__).resolve().parent.parent))

import test_allocation
import test_kill
import test_soak


class Starting(test_allocation.Starting):
    stride = 1


class Killed(test_kill.Killed):
    seeds = range(12, 212)


class Soak(test_soak.Soak, support.SlowTest):
    cycles = 100_000
    file_operations = 1_000_000
    tree_files = 1_000_000
    descriptor_limit = 4096
    memory_mib = 1024
