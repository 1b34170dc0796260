#!/usr/bin/python3
"""Times create, start and delete of /bin/true under each OCI runtime, in turn, and prints the medians.

It needs root, and puts itself beneath tests/oci/isolated.py. Every runtime gets the same bundle: runc's default
spec with a busybox root, so each makes a cgroup and a network namespace.
"""
import argparse
import ctypes
import json
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

sys.dont_write_bytecode = True
TESTS = pathlib.Path(__file__).resolve().parents[1]
sys.path[:0] = [str(TESTS / "oci"), str(TESTS / "e2e")]
import bundles
import isolated

STEPS = ("create", "start and exit", "delete")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=pathlib.Path)
    parser.add_argument("--runsc", type=pathlib.Path, help="gVisor's runsc; without it, that row is left out")
    parser.add_argument("--runs", type=int, default=30, help="samples of each runtime (default: 30)")
    parser.add_argument("--seccomp", type=pathlib.Path, help="a profile to add to the spec, as in linux.seccomp")
    return parser.parse_args()


def make_bundle(folder, options):
    bundles.make_root(folder / "rootfs")
    subprocess.run([bundles.find_tool("runc"), "spec"], cwd=folder, check=True)
    spec = json.loads((folder / "config.json").read_text())
    spec["process"] |= {"terminal": False, "args": ["/bin/true"]}
    if options.seccomp:
        spec["linux"]["seccomp"] = json.loads(options.seccomp.read_text())
    (folder / "config.json").write_text(json.dumps(spec))


def sample(runtime, bundle):
    """The seconds of each step. Like a shim, it reaps whatever ends meanwhile."""
    statuses = {}

    def succeed(pid, what):
        while pid not in statuses:
            statuses.update([os.wait()])
        if statuses.pop(pid) != 0:
            sys.exit(f"{what} failed under {runtime[0]}")

    def call(*words):
        quiet = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in (0, 1)]
        succeed(os.posix_spawn(runtime[0], [*runtime, *words, "box"], os.environ, file_actions=quiet), words[0])

    times = [time.perf_counter()]
    call("create", "--bundle", bundle, "--pid-file", bundle / "pid")
    times.append(time.perf_counter())
    call("start")
    succeed(int((bundle / "pid").read_text()), "/bin/true")
    times.append(time.perf_counter())
    call("delete")
    times.append(time.perf_counter())
    return [later - earlier for earlier, later in zip(times, times[1:])]


def main():
    options = parse_options()
    if isolated.MARK not in os.environ:
        return isolated.run([sys.executable, *sys.argv])
    ctypes.CDLL(None).prctl(bundles.PR_SET_CHILD_SUBREAPER, 1)
    # crun refuses a host that has cgroup v2 beside v1.
    if (isolated.CGROUP_TOP / "unified").is_mount():
        subprocess.run(["umount", isolated.CGROUP_TOP / "unified"], check=True)
    paths = {"runc": bundles.find_tool("runc"), "crun": bundles.find_tool("crun"), "runsc": options.runsc,
             "sentry-runsc": options.build / "sentry-runsc"}
    runtimes = {name: [os.path.abspath(path), "--root", f"/run/{name}"] for name, path in paths.items() if path}
    # On newer kernels it takes any network namespace for the host's, and refuses that.
    runtimes.get("runsc", []).append("--network=none")

    with tempfile.TemporaryDirectory(prefix="sentry-bench-") as folder:
        make_bundle(pathlib.Path(folder), options)
        rounds = [[sample(runtime, pathlib.Path(folder)) for runtime in runtimes.values()] for _ in range(options.runs)]
    print("| runtime | " + " | ".join(STEPS) + " | all three |\n" + "| --- " * (len(STEPS) + 2) + "|")
    for name, samples in zip(runtimes, zip(*rounds)):
        medians = [*map(statistics.median, zip(*samples)), statistics.median(map(sum, samples))]
        print(f"| {name} | " + " | ".join(f"{seconds * 1000:.1f} ms" for seconds in medians) + " |")
    return 0


if __name__ == "__main__":
    sys.exit(main())
