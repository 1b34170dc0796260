"""The syscall suites, each as the command of an OCI container on the KVM platform."""
import json
import pathlib

from support import SandboxTest, Settings

CAPABILITIES = """AUDIT_WRITE CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID IPC_LOCK IPC_OWNER KILL LEASE
    LINUX_IMMUTABLE MKNOD NET_ADMIN NET_BIND_SERVICE NET_RAW SETFCAP SETGID SETPCAP SETUID SYS_ADMIN SYS_CHROOT
    SYS_NICE SYS_PTRACE SYS_RESOURCE""".split()


def mount(destination, kind, source, *options):
    return {"destination": destination, "type": kind, "source": source, "options": options}


def specification(program):
    capabilities = [f"CAP_{name}" for name in CAPABILITIES]
    return {
        "ociVersion": "1.0.2",
        "root": {"path": "rootfs"},
        "hostname": "suite",
        "process": {"args": ["/bin/sh", "-c", '"$0"; exit $?', f"/suites/{program.name}"], "cwd": "/tmp",
                    "env": ["PATH=/usr/sbin:/usr/bin"], "user": {"uid": 0, "gid": 0},
                    "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), capabilities)},
        "mounts": [mount("/proc", "proc", "proc"), mount("/dev", "tmpfs", "tmpfs", "mode=755"),
                   mount("/dev/pts", "devpts", "devpts", "newinstance", "ptmxmode=0666"),
                   mount("/dev/shm", "tmpfs", "shm", "mode=1777"), mount("/dev/mqueue", "mqueue", "mqueue"),
                   mount("/sys", "sysfs", "sysfs", "ro"), mount("/tmp", "tmpfs", "tmpfs", "mode=1777"),
                   mount("/usr", "bind", "/usr", "rbind", "ro"), mount("/etc", "bind", "/etc", "rbind", "ro"),
                   mount("/suites", "bind", str(program.parent), "rbind", "ro")],
        "linux": {"namespaces": [{"type": kind} for kind in ("pid", "network", "ipc", "uts", "mount")],
                  "devices": [{"path": "/dev/fuse", "type": "c", "major": 10, "minor": 229, "fileMode": 0o666}]},
    }


class Runtime(SandboxTest):
    def test_every_syscall_suite_passes(self):
        (self.work / "rootfs").mkdir()
        for name in ("bin", "sbin", "lib", "lib64"):
            (self.work / "rootfs" / name).symlink_to(f"usr/{name}")
        runtime = [pathlib.Path(Settings.sentry).with_name("sentry-runsc"), f"--root={self.outside}",
                   "--platform=kvm", "--network=none", "--ignore-cgroups"]
        programs = sorted(Settings.build.glob("tests/syscalls/suite_*"))
        self.assertTrue(programs)
        for program in programs:
            with self.subTest(program.name):
                (self.work / "config.json").write_text(json.dumps(specification(program)))
                result = self.host([*runtime, "run", program.name])
                report = [line for line in (result.stdout + result.stderr).splitlines() if not line.startswith("ok")]
                self.assertEqual(result.returncode, 0, "\n".join(report))
                self.assertRegex(report[-1], r"^\d+ passed, 0 failed")
