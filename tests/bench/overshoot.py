#!/usr/bin/python3
"""overshoot.py BUILD: how far a process that touches memory as fast as it can gets past --memory."""
import pathlib
import statistics
import subprocess
import sys

LIMIT_MIB = 256
RUNS = 20
# The parent reports the peak that the host saw, in KiB, once the child has been killed.
BOMB = """
import mmap, os
if os.fork() == 0:
    held = mmap.mmap(-1, 2 << 30, mmap.MAP_PRIVATE)
    held.madvise(23)  # MADV_POPULATE_WRITE
    os._exit(0)
print(os.wait4(-1, 0)[2].ru_maxrss)
"""


def overshoot_mib(sentry):
    result = subprocess.run([sentry, "run", "--memory", f"{LIMIT_MIB}m", "/usr/bin/python3", "-c", BOMB],
                            cwd="/", check=True, capture_output=True, text=True)
    return int(result.stdout) / 1024 - LIMIT_MIB


def main():
    sentry = pathlib.Path(sys.argv[1]).resolve() / "sentry"
    figures = [overshoot_mib(sentry) for _ in range(RUNS)]
    print(f"past {LIMIT_MIB} MiB, in {RUNS} runs: median {statistics.median(figures):.1f} MiB, most {max(figures):.1f} MiB")


if __name__ == "__main__":
    main()
