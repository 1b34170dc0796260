#!/usr/bin/python3
"""Times each case natively, under gVisor and under sentry, in turn, and prints medians and ratios.

Jobs run in a host folder that all three write through to. They are timed from inside, so only the
start-up case counts the start of a sandbox.
"""
import argparse
import dataclasses
import os
import pathlib
import re
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
import typing

sys.dont_write_bytecode = True
sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "e2e"))
from debian_source import copy_source

HEADER_COUNT = 1200
STARTS_PER_SAMPLE = 10


@dataclasses.dataclass
class Case:
    name: str
    title: str
    words: typing.Optional[list]  # for microbench; None for the start-up case
    prepare: typing.Optional[typing.Callable] = None  # fills the job's empty folder, given the build folder and it


def job(name, title, script, prepare=None):
    return Case(name, title, ["time", "sh", "-ec", script], prepare)


def operation(name, title):
    return Case(name, title, [name])


def source_of(package):
    return lambda build, folder: copy_source(package, build, folder)


def pack_headers(_, folder):
    with tarfile.open(folder / "headers.tar", "w", dereference=True) as archive:
        for header in sorted(pathlib.Path("/usr/include").rglob("*.h"))[:HEADER_COUNT]:
            if header.is_file():
                archive.add(header, f"tree{header}")


def write_large_file(_, folder):
    (folder / "large").write_bytes(os.urandom(1 << 20) * 256)


CASES = [
    job("zlib", "zlib: configure and make -j2", "./configure; make -j2", source_of("zlib")),
    job("jansson", "jansson: CMake configure", "cmake -B out -DJANSSON_BUILD_DOCS=OFF", source_of("jansson")),
    job("files", "tar out 1,200 headers, git add, grep -r, rm -r",
        "tar xf headers.tar --no-same-owner; cd tree; git init -q; git add .; grep -r define usr | wc -l; "
        "cd ..; rm -rf tree", pack_headers),
    job("python", "python3 start-up with imports, 10 times",
        "for i in $(seq 10); do python3 -c 'import argparse, asyncio, json, subprocess, unittest'; done"),
    job("pipelines", "shell loop of 200 three-stage pipelines",
        "for i in $(seq 200); do echo $i | tr 0-9 a-j | wc -c; done"),
    job("large-write", "sequential write of 256 MiB", "dd if=/dev/zero of=large bs=1M count=256"),
    job("large-read", "sequential read of 256 MiB", "dd if=large of=/dev/null bs=1M", write_large_file),
    operation("write", "1-byte write to /dev/null"),
    operation("stat", "stat, warm"),
    operation("open", "open + close, warm"),
    operation("pread", "4 KiB pread"),
    operation("pipe", "pipe ping-pong"),
    operation("tcp", "loopback TCP ping-pong"),
    operation("mmap", "mmap, touch 16 pages, munmap"),
    operation("thread", "thread create and join"),
    operation("fork", "fork and wait"),
    operation("exec", "vfork, exec and wait"),
    operation("signal", "signal to self"),
    Case("start", "start-up and exit: /bin/true", None),
]


def launchers(options):
    """For each thing that is measured, what goes before a command to run it there."""
    found = {"native": []}
    if options.runsc:
        privilege = [] if os.geteuid() == 0 else ["--rootless"]
        found["gVisor"] = [options.runsc.resolve(), *privilege, "--platform=systrap", "--network=none",
                           "--ignore-cgroups", "--overlay2=none", "do", "--force-overlay=false"]
    found["sentry"] = [options.build / "sentry", "run", *(["--platform", options.platform] if options.platform else [])]
    return found


def run(command, folder):
    environment = {"PATH": "/usr/bin:/bin", "HOME": "/nonexistent", "LANG": "C"}
    result = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True,
                            text=True, errors="replace")
    if result.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed with status {result.returncode}:\n{result.stderr}")
    return result.stdout


def sample_seconds(options, case, launcher):
    with tempfile.TemporaryDirectory(prefix="sentry-bench-", dir=options.folder) as name:
        folder = pathlib.Path(name)
        if case.words is None:
            start = time.perf_counter()
            for _ in range(STARTS_PER_SAMPLE):
                run([*launcher, "/bin/true"], folder)
            return (time.perf_counter() - start) / STARTS_PER_SAMPLE
        if case.prepare:
            case.prepare(options.build, folder)
        return float(run([*launcher, shutil.copy(options.build / "microbench", folder), *case.words], folder))


def show_time(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=lambda name: pathlib.Path(name).resolve(),
                        help="a build folder configured with -DSENTRY_TESTS=ON")
    parser.add_argument("--runsc", type=pathlib.Path, help="gVisor's runsc; without it, that column is left out")
    parser.add_argument("--platform", help="sentry's platform")
    parser.add_argument("--runs", type=int, default=5, help="samples of each case (default: 5)")
    parser.add_argument("--only", default="", metavar="REGEX", help="of: " + " ".join(case.name for case in CASES))
    parser.add_argument("--folder", default="/var/tmp", help="where jobs run (default: /var/tmp)")
    return parser.parse_args()


def main():
    options = parse_options()
    measured = launchers(options)
    print("| case | " + " | ".join(measured) + " |\n" + "| --- " * (len(measured) + 1) + "|")
    for case in (case for case in CASES if re.search(options.only, case.name)):
        rounds = [[sample_seconds(options, case, launcher) for launcher in measured.values()]
                  for _ in range(options.runs)]
        native, *others = map(statistics.median, zip(*rounds))
        cells = [show_time(native)] + [f"{show_time(other)} ({other / native:.2f}×)" for other in others]
        print(f"| {case.title} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
