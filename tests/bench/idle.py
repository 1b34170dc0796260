"""What a sandbox costs while its command, `cat`, waits for input."""
import contextlib
import pathlib
import re
import subprocess
import time
import typing

from support import descendants

SETTLE_S = 2
WATCH_S = 5


class Cost(typing.NamedTuple):
    mebibytes: float  # anonymous and shared memory, and page tables, over all its processes
    wake_ups_per_s: float


def total_of(path, names):
    return sum(map(int, re.findall(rf"(?m)^(?:{names}):\s*(\d+)", path.read_text())))


def kibibytes_held(process):
    try:
        pages = total_of(process / "smaps_rollup", "Pss_Anon|Pss_Shmem")
    except PermissionError:
        # Only root may read the shares of an undumpable process. This counts a shared page for each that maps it.
        pages = total_of(process / "status", "RssAnon|RssShmem")
    return pages + total_of(process / "status", "VmPTE")


def switches(processes):
    return sum(total_of(thread / "status", "voluntary_ctxt_switches|nonvoluntary_ctxt_switches")
               for process in processes for thread in (process / "task").iterdir())


def measure(launcher, folder, count):
    with contextlib.ExitStack() as cleanups:
        pids = []
        for _ in range(count):
            sandbox = cleanups.enter_context(subprocess.Popen([*launcher, "/bin/cat"], cwd=folder, bufsize=0,
                                                              stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            sandbox.stdin.write(b"x")
            if sandbox.stdout.read(1) != b"x":
                raise RuntimeError(f"sandbox {len(pids) + 1} did not start")
            pids.append(sandbox.pid)

        time.sleep(SETTLE_S)
        pids += [pid for pid, _ in descendants(*pids)]
        processes = [pathlib.Path(f"/proc/{pid}") for pid in pids]
        before = switches(processes)
        time.sleep(WATCH_S)
        return Cost(wake_ups_per_s=(switches(processes) - before) / WATCH_S / count,
                    mebibytes=sum(map(kibibytes_held, processes)) / 1024 / count)
