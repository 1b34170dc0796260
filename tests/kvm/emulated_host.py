#!/usr/bin/python3
"""Runs a shell command as root on Debian's kernel, on an emulated AMD processor that has SVM.

The machine has no network. It sees this host's files read-only, with a /tmp of its own. The kernel's package is
unpacked under BUILD/kernel, and not installed. Exits with the command's status, or 77 if a tool is missing.
"""
import argparse
import pathlib
import re
import shlex
import shutil
import subprocess
import sys
import tempfile

SKIPPED = 77
TOOLS = ("qemu-system-x86_64", "busybox", "cpio", "apt-get", "dpkg-deb")
MODULES = ("virtio_pci", "9pnet_virtio", "9p", "kvm-amd")
STATUS_MARK = "emulated host: status"

INIT = """#!/busybox sh
set -e
{load_modules}
/busybox mkdir /host
/busybox mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 host /host
/busybox mount -t devtmpfs dev /host/dev
/busybox mount -t proc proc /host/proc
/busybox mount -t sysfs sys /host/sys
/busybox mount -t cgroup2 cgroup /host/sys/fs/cgroup
/busybox mkdir /host/dev/pts /host/dev/shm
/busybox mount -t devpts devpts /host/dev/pts
for folder in tmp run dev/shm; do /busybox mount -t tmpfs tmp /host/$folder; done
/busybox ln -s /proc/self/fd /host/dev/fd
export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/tmp
exec /busybox switch_root /host /bin/sh -c {script}
"""


def kernel_unpacked(build):
    """The folder that holds the files of the package on which linux-image-amd64 depends."""
    folder = build / "kernel"
    if not folder.is_dir():
        depends = subprocess.check_output(["apt-cache", "depends", "linux-image-amd64"], text=True)
        package = re.search(r"Depends: (linux-image-\S+)", depends)[1]
        with tempfile.TemporaryDirectory(dir=build) as name:
            subprocess.run(["apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", package], check=True, cwd=name)
            subprocess.run(["dpkg-deb", "-x", next(pathlib.Path(name).glob("*.deb")), "files"], check=True, cwd=name)
            pathlib.Path(name, "files").rename(folder)
    return folder


def module_bytes(path):
    return subprocess.check_output(["xz", "-dc", path]) if path.suffix == ".xz" else path.read_bytes()


def modules_in_order(kernel):
    """The name and content of each module that is needed and not built in, after those that it needs."""
    paths = {path.name.partition(".")[0].replace("-", "_"): path for path in kernel.rglob("*.ko*")}
    ordered = {}

    def add(name):
        name = name.replace("-", "_")
        if name in paths and name not in ordered:
            content = module_bytes(paths[name])
            for needed in re.search(rb"\0depends=([^\0]*)", content)[1].decode().split(","):
                add(needed)
            ordered[name] = content

    for name in MODULES:
        add(name)
    return ordered


def busybox_install(root):
    program = shutil.which("busybox")
    shutil.copy(program, root / "busybox")
    libraries = subprocess.run(["ldd", program], capture_output=True, text=True, check=False).stdout
    for library in re.findall(r"(/\S+) \(", libraries):
        (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, root / library[1:])


def initramfs_make(folder, kernel, options):
    root = folder / "root"
    root.mkdir()
    busybox_install(root)
    loads = []
    for name, content in modules_in_order(kernel).items():
        (root / f"{name}.ko").write_bytes(content)
        parameters = f" npt={int(not options.no_nested_paging)}" if name == "kvm_amd" else ""
        loads.append(f"/busybox insmod /{name}.ko{parameters}")
    script = (f"cd /tmp; sh -c {shlex.quote(options.command)} </dev/null 2>&1; "
              f"printf '\\n{STATUS_MARK} %d\\n' $?; busybox poweroff -f")
    (root / "init").write_text(INIT.format(load_modules="\n".join(loads), script=shlex.quote(script)))
    (root / "init").chmod(0o755)
    subprocess.run("find . | cpio --quiet -o -H newc >../initramfs", shell=True, check=True, cwd=root)
    return folder / "initramfs"


def machine_run(kernel, initramfs):
    """Copies the console to stdout, and returns the command's status."""
    # With a thread for each processor, the emulated host has hung and panicked while it ran guests on both.
    command_line = ["qemu-system-x86_64", "-nodefaults", "-display", "none", "-nic", "none", "-serial", "stdio",
                    "-no-reboot", "-accel", "tcg,thread=single", "-cpu", "max,-la57", "-smp", "2", "-m", "2G",
                    "-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap",
                    "-kernel", next(kernel.glob("boot/vmlinuz-*")), "-initrd", initramfs,
                    "-append", "console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable"]
    status = 1
    with subprocess.Popen(command_line, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
                          errors="replace") as machine:
        for line in machine.stdout:
            print(line, end="", flush=True)
            if line.startswith(STATUS_MARK):
                status = int(line.split()[-1])
    return status


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=pathlib.Path)
    parser.add_argument("command")
    parser.add_argument("--no-nested-paging", action="store_true", help="make KVM shadow its guests' page tables")
    options = parser.parse_args()
    for tool in TOOLS:
        if not shutil.which(tool):
            print(f"skipped: {tool} is not installed")
            return SKIPPED
    kernel = kernel_unpacked(options.build.resolve())
    with tempfile.TemporaryDirectory(prefix="sentry-emulated-") as folder:
        return machine_run(kernel, initramfs_make(pathlib.Path(folder), kernel, options))


if __name__ == "__main__":
    sys.exit(main())
