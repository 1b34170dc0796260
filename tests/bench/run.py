#!/usr/bin/python3
"""Times each case natively, under gVisor and under sentry, in turn, and prints medians and ratios.

Jobs run in a host folder that all three write through to. They are timed from inside, so only the
start-up case counts the start of a sandbox.
"""
import argparse
import concurrent.futures
import contextlib
import dataclasses
import os
import pathlib
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
import typing

sys.dont_write_bytecode = True
sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "e2e"))
import idle
from debian_source import copy_source

HEADER_COUNT = 1200
STARTS_PER_SAMPLE = 10
# Some 150 of them overload two cores.
MAX_IDLE_GVISORS = 10


@dataclasses.dataclass
class Case:
    name: str
    title: str
    words: typing.Optional[list]  # for microbench; None for the start-up case
    prepare: typing.Optional[typing.Callable] = None  # fills the job's empty folder, given the build folder and it
    copies: int = 1  # that run at once, each in a sandbox of its own
    pinned: bool = False  # to one core
    beside_hogs: bool = False  # one busy loop for each core


def job(name, title, script, prepare=None, **load):
    return Case(name, title, ["time", "sh", "-ec", script], prepare, **load)


def zlib(name, title, **load):
    return job(name, title, "./configure; make -j2", source_of("zlib"), **load)


def growth(name, title, large):
    """The same operation with little and with much else in the kernel."""
    return [Case(f"growth-{name}-{count}", title.format(f"{count:,}"), [name, str(count)]) for count in (10, large)]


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


def prepare_go(_, folder):
    (folder / "go.mod").write_text("module example.org/hello\n")
    (folder / "main.go").write_text('package main\nimport "fmt"\nfunc main() { fmt.Println("hello") }\n')


def prepare_nginx(_, folder):
    """Natively it listens on the host's loopback, so it gets a port that is free there."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    temporary = " ".join(f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "port").write_text(str(port))
    (folder / "page").write_bytes(bytes(4096))
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}\n"
        f"http {{ access_log off; {temporary} server {{ listen 127.0.0.1:{port}; root .; }} }}\n")


NGINX = """
    nginx -e stderr -p "$PWD" -c nginx.conf & trap "kill $!" EXIT
    until test -s nginx.pid; do kill -0 $!; sleep 0.01; done
    curl -sSf --parallel --parallel-max 20 "http://127.0.0.1:$(cat port)/page?[1-10000]"
"""

REDIS = """
    redis-server --port 0 --unixsocket redis.socket --save '' & trap "kill $!" EXIT
    until test -S redis.socket; do kill -0 $!; sleep 0.01; done
    redis-benchmark -s redis.socket -n 50000 -t set,get -q
"""

CASES = [
    zlib("zlib", "zlib: configure and make -j2"),
    job("jansson", "jansson: CMake configure", "cmake -B out -DJANSSON_BUILD_DOCS=OFF", source_of("jansson")),
    job("files", "tar out 1,200 headers, git add, grep -r, rm -r",
        "tar xf headers.tar --no-same-owner; cd tree; git init -q; git add .; grep -r define usr | wc -l; "
        "cd ..; rm -rf tree", pack_headers),
    job("python", "python3 start-up with imports, 10 times",
        "for i in $(seq 10); do python3 -c 'import argparse, asyncio, json, subprocess, unittest'; done"),
    job("pipelines", "shell loop of 200 three-stage pipelines",
        "for i in $(seq 200); do echo $i | tr 0-9 a-j | wc -c; done"),
    job("compute", "CPU-bound: gzip -9 of 1,200 headers", "gzip -9 <headers.tar >/dev/null", pack_headers),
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
    operation("spawn", "posix_spawn and wait"),
    operation("signal", "signal to self"),
    operation("two-threads", "two busy threads, a syscall every 20 µs"),
    operation("two-processes", "two busy forked workers, the same"),
    *growth("sleepers", "pipe ping-pong beside {} sleeping threads", 2000),
    *growth("epoll", "one event among {} descriptors in an epoll", 10000),
    *growth("mappings", "mmap, touch, munmap among {} mappings", 30000),
    *growth("folder", "create, stat, unlink among {} files", 100000),
    zlib("load-pinned", "zlib, pinned to one core", pinned=True),
    zlib("load-hogs", "zlib, beside a busy loop on each core", beside_hogs=True),
    zlib("load-eight", "zlib, 8 at once", copies=8),
    job("redis", "Redis: 100,000 requests from 50 clients, by AF_UNIX", REDIS),
    job("nginx", "nginx: 10,000 requests from 20 clients, by TCP", NGINX, prepare_nginx),
    job("go", "go build -a", 'GOCACHE="$PWD/cache" GOPATH="$PWD/path" go build -a', prepare_go),
    Case("start", "start-up and exit: /bin/true", None),
]


def kvm_is_usable(options):
    if options.no_kvm or options.platform == "kvm":
        return False
    trial = subprocess.run([options.build / "sentry", "run", "--platform", "kvm", "true"], stdin=subprocess.DEVNULL,
                           capture_output=True, text=True, check=False)
    if trial.returncode != 0:
        print(f"There is no KVM column. {trial.stderr}", file=sys.stderr)
    return trial.returncode == 0


def launchers(options):
    """For each thing that is measured, what goes before a command to run it there."""
    found = {"native": []}
    if options.runsc:
        privilege = [] if os.geteuid() == 0 else ["--rootless"]
        found["gVisor"] = [options.runsc.resolve(), *privilege, "--platform=systrap", "--network=none",
                           "--ignore-cgroups", "--overlay2=none", "do", "--force-overlay=false"]
    found["sentry"] = [options.build / "sentry", "run", *(["--platform", options.platform] if options.platform else [])]
    if kvm_is_usable(options):
        found["sentry on KVM"] = [options.build / "sentry", "run", "--platform", "kvm"]
    return found


def run(command, folder):
    environment = {"PATH": "/usr/sbin:/usr/bin:/bin", "HOME": "/nonexistent", "LANG": "C"}
    result = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True,
                            text=True, errors="replace")
    if result.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed with status {result.returncode}:\n{result.stderr}")
    return result.stdout


def start_up_seconds(launcher, folder):
    start = time.perf_counter()
    for _ in range(STARTS_PER_SAMPLE):
        run([*launcher, "/bin/true"], folder)
    return (time.perf_counter() - start) / STARTS_PER_SAMPLE


def new_folder(options, cleanups):
    return pathlib.Path(cleanups.enter_context(tempfile.TemporaryDirectory(prefix="sentry-bench-", dir=options.folder)))


def sample_seconds(options, case, launcher):
    cores = os.sched_getaffinity(0)
    with contextlib.ExitStack() as cleanups:
        folders = [new_folder(options, cleanups) for _ in range(case.copies)]
        if case.words is None:
            return start_up_seconds(launcher, folders[0])
        for folder in folders:
            shutil.copy(options.build / "microbench", folder)
            if case.prepare:
                case.prepare(options.build, folder)
        for _ in cores if case.beside_hogs else ():
            hog = cleanups.enter_context(subprocess.Popen(["sh", "-c", "while :; do :; done"]))
            cleanups.callback(hog.kill)

        prefix = ["taskset", "-c", str(max(cores)), *launcher] if case.pinned else launcher
        with concurrent.futures.ThreadPoolExecutor(case.copies) as pool:
            return statistics.mean(
                pool.map(lambda folder: float(run([*prefix, folder / "microbench", *case.words], folder)), folders))


def print_idle_rows(options, measured):
    with contextlib.ExitStack() as cleanups:
        folder = new_folder(options, cleanups)
        counts = {"gVisor": min(options.idle_count, MAX_IDLE_GVISORS)}
        costs = [idle.measure(launcher, folder, counts.get(name, options.idle_count))
                 for name, launcher in measured.items()]
    title = f"each of {options.idle_count} idle at once (gVisor: at most {MAX_IDLE_GVISORS})"
    print(f"| memory, {title} | " + " | ".join(f"{cost.mebibytes:.2f} MiB" for cost in costs) + " |")
    print(f"| wake-ups a second, {title} | " + " | ".join(f"{cost.wake_ups_per_s:.2f}" for cost in costs) + " |")


def show_time(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=lambda name: pathlib.Path(name).resolve(),
                        help="a build folder configured with -DSENTRY_TESTS=ON")
    parser.add_argument("--runsc", type=pathlib.Path, help="gVisor's runsc; without it, that column is left out")
    parser.add_argument("--platform", help="sentry's platform")
    parser.add_argument("--no-kvm", action="store_true", help="leave out the KVM column, even where it would work")
    parser.add_argument("--runs", type=int, default=5, help="samples of each case (default: 5)")
    parser.add_argument("--only", default="", metavar="REGEX",
                        help="of: " + " ".join(case.name for case in CASES) + " idle")
    parser.add_argument("--idle-count", type=int, default=200, help="sandboxes in the idle case (default: 200)")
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
    if re.search(options.only, "idle"):
        print_idle_rows(options, measured)


if __name__ == "__main__":
    main()
