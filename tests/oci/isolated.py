#!/usr/bin/python3
"""Runs a command as root of a machine of its own, so that container engines leave the host as it was.

It gets PID, mount, network, IPC, UTS and cgroup namespaces, with no route out, an empty /run and /var/lib, and
no resolver. Whatever it starts dies with it. Exits with 77 where that cannot be had.
"""
import contextlib
import ctypes
import os
import pathlib
import signal
import subprocess
import sys
import time

sys.dont_write_bytecode = True
sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "network"))
import rig

CLONE_NEWCGROUP, CLONE_NEWUTS, CLONE_NEWIPC, CLONE_NEWPID = 0x2000000, 0x4000000, 0x8000000, 0x20000000
PR_SET_PDEATHSIG = 1
CGROUP_TOP = pathlib.Path("/sys/fs/cgroup")
EMPTIED = ("/run", "/var/lib", "/var/log", "/var/cache", "/dev/shm")
# Tests look for it, and skip without it.
MARK = "SENTRY_TEST_ISOLATED"


def is_unified():
    return (CGROUP_TOP / "cgroup.controllers").exists()


def hierarchies():
    """The folder, the caller's cgroup and the mount options of each that the host has mounted."""
    for line in pathlib.Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if is_unified() and not controllers:
            # Beneath a cgroup that has processes there would be no controllers.
            yield CGROUP_TOP, "", ""
        elif not is_unified():
            folder = CGROUP_TOP / (controllers.removeprefix("name=") or "unified")
            if (folder / "cgroup.procs").exists():
                yield folder, path.lstrip("/"), controllers


def enable_controllers(folder):
    wanted = (folder / "cgroup.controllers").read_text().split()
    (folder / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in wanted))


def make_cgroup(parent, cleanups):
    folder = parent / f"sentry-test-{os.getpid()}"
    if is_unified() and not (parent / "cgroup.subtree_control").read_text().strip():
        enable_controllers(parent)
    folder.mkdir()
    cleanups.callback(remove_cgroup, folder)
    for name in ("cpuset.cpus", "cpuset.mems"):
        if not is_unified() and (folder / name).exists():
            (folder / name).write_text((parent / name).read_text())
    return folder


def remove_cgroup(top):
    for folder, _, _ in os.walk(top, topdown=False):
        while pathlib.Path(folder, "cgroup.procs").read_text():
            time.sleep(0.01)
        os.rmdir(folder)


def mount_cgroups(mounted):
    if mounted[0][0] != CGROUP_TOP:
        rig.tool("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", CGROUP_TOP)
    for folder, _, controllers in mounted:
        folder.mkdir(exist_ok=True)
        options = ["-t", "cgroup", "-o", f"none,{controllers}" if "=" in controllers else controllers]
        rig.tool("mount", *(options if controllers else ["-t", "cgroup2"]), "cgroup", folder)
        for name in controllers.split(",") if "," in controllers else ():
            (CGROUP_TOP / name).symlink_to(folder.name)
    if is_unified():
        (CGROUP_TOP / "tests").mkdir()
        (CGROUP_TOP / "tests/cgroup.procs").write_text("0")
        enable_controllers(CGROUP_TOP)


def furnish(mounted, cgroups):
    for folder in cgroups:
        (folder / "cgroup.procs").write_text("0")
    rig.unshare(rig.CLONE_NEWNS | rig.CLONE_NEWNET | CLONE_NEWCGROUP | CLONE_NEWIPC | CLONE_NEWUTS)
    rig.tool("mount", "--make-rprivate", "/")
    rig.tool("mount", "-t", "proc", "proc", "/proc")
    # Of the sysctls, only the network's are private.
    rig.tool("mount", "--bind", "/proc/sys/net", "/proc/sys/net")
    rig.tool("mount", "--rbind", "/proc/sys", "/proc/sys")
    rig.tool("mount", "-o", "remount,bind,ro", "/proc/sys")
    rig.tool("umount", "--lazy", "/sys")
    rig.tool("mount", "-t", "sysfs", "sysfs", "/sys")
    rig.tool("mount", "-o", "remount,bind,ro", "/sys")
    mount_cgroups(mounted)
    rig.cover("/etc/resolv.conf", "nameserver 127.0.0.1\n")
    rig.cover("/etc/hosts", "127.0.0.1 localhost\n")
    for folder in EMPTIED:
        rig.tool("mount", "-t", "tmpfs", "-o", "mode=1777" if "shm" in folder else "mode=755", "tmpfs", folder)
    rig.tool("ip", "link", "set", "lo", "up")
    rig.tool("mount", "--make-rshared", "/")


def act_as_init(mounted, cgroups, command):
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    furnish(mounted, cgroups)
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    child = subprocess.Popen(command, env=environment | {MARK: "1"})
    while True:
        pid, status = os.wait()
        if pid == child.pid:
            return os.waitstatus_to_exitcode(status)


def run(command):
    if os.geteuid() != 0:
        raise rig.Unavailable("it takes root")
    with contextlib.ExitStack() as cleanups:
        mounted = list(hierarchies())
        try:
            cgroups = [make_cgroup(folder / path, cleanups) for folder, path, _ in mounted]
        except OSError as error:
            raise rig.Unavailable(f"cannot make a cgroup: {error}") from error
        if not cgroups:
            raise rig.Unavailable("no cgroup is mounted")
        rig.unshare(CLONE_NEWPID)
        init = os.fork()
        if init == 0:
            status = 1
            try:
                status = act_as_init(mounted, cgroups, command)
            except Exception:
                sys.excepthook(*sys.exc_info())
            os._exit(status)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: os.kill(init, signal.SIGKILL))
        return os.waitstatus_to_exitcode(os.waitpid(init, 0)[1])


def main():
    try:
        return run(sys.argv[1:])
    except rig.Unavailable as reason:
        print(f"skipped: {reason}")
        return rig.SKIPPED


if __name__ == "__main__":
    sys.exit(main())
