"""A network that the tests own: namespaces with no route out, and a DNS server and addresses of their own.

Call `enter()` before any thread starts. The process and all that it starts are then in a new network namespace,
whose loopback also has the addresses below, and in a mount namespace whose /etc/resolv.conf names `dns`.
"""
import ctypes
import ipaddress
import os
import pathlib
import shutil
import socket
import socketserver
import struct
import subprocess
import tempfile
import threading

# Documentation ranges, which the network Gofer takes for public addresses, and one address of each other class.
PUBLIC = "203.0.113.10"
OTHER_PUBLIC = "203.0.113.11"
PUBLIC_V6 = "2001:db8::10"
PRIVATE = "10.99.0.10"
LINK_LOCAL = "169.254.77.10"
RESOLVER = "203.0.113.53"
ADDRESSES = (PUBLIC, OTHER_PUBLIC, PUBLIC_V6, PRIVATE, LINK_LOCAL, RESOLVER)

# The exit status with which ctest counts a test as skipped.
SKIPPED = 77
CLONE_NEWNS, CLONE_NEWUSER, CLONE_NEWNET = 0x20000, 0x10000000, 0x40000000
TYPE_A, TYPE_AAAA = 1, 28
TOOL_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


class Unavailable(Exception):
    """This host gives no namespaces, or lacks a tool."""


class Dns(socketserver.ThreadingUDPServer):
    """Answers from `records`, a name's list of addresses. `queries` lists every (name, type) that it was asked."""

    daemon_threads = True

    def __init__(self):
        super().__init__((RESOLVER, 53), None)
        self.records = {}
        self.queries = []

    def finish_request(self, request, client_address):
        query, connection = request
        labels, end = [], 12
        while query[end]:
            labels.append(query[end + 1:end + 1 + query[end]].decode().lower())
            end += query[end] + 1
        name, (kind,) = ".".join(labels), struct.unpack_from("!H", query, end + 1)
        self.queries.append((name, kind))
        packed = [ipaddress.ip_address(address).packed for address in self.records.get(name, [])]
        answers = [b"\xc0\x0c" + struct.pack("!HHIH", kind, 1, 0, len(address)) + address
                   for address in packed if len(address) == {TYPE_A: 4, TYPE_AAAA: 16}.get(kind)]
        header = query[:2] + struct.pack("!5H", 0x8180 if name in self.records else 0x8183, 1, len(answers), 0, 0)
        connection.sendto(header + query[12:end + 5] + b"".join(answers), client_address)


dns = None


def tool(*words, **settings):
    """Runs a system tool, such as ip or mount."""
    return subprocess.run(words, check=True, env={"PATH": TOOL_PATH}, **settings)


def unshare(flags):
    if ctypes.CDLL(None, use_errno=True).unshare(flags) != 0:
        raise Unavailable(f"cannot make namespaces: {os.strerror(ctypes.get_errno())}")


def become_root():
    user, group = os.geteuid(), os.getegid()
    unshare(CLONE_NEWUSER)
    try:
        for name, text in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1")):
            pathlib.Path("/proc/self", name).write_text(text)
    except OSError as error:
        raise Unavailable(f"cannot map ids: {error}") from error


def cover(path, text):
    """Shows other contents at `path`, in this mount namespace only."""
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(text)
        file.flush()
        os.chmod(file.name, 0o644)
        tool("mount", "--bind", file.name, path)


def set_hosts(text=""):
    """Replaces all but localhost in the rig's /etc/hosts."""
    assert dns, "enter() comes first"
    pathlib.Path("/etc/hosts").write_text("127.0.0.1 localhost\n::1 localhost\n" + text)


def serve_dns():
    threading.Thread(target=dns.serve_forever, daemon=True).start()


def enter(serves_dns=True):
    """Raises Unavailable where it cannot. A caller that forks calls serve_dns itself, in the child."""
    global dns
    if not shutil.which("ip", path=TOOL_PATH):
        raise Unavailable("iproute2 is not installed")
    if os.geteuid() != 0:
        become_root()
    unshare(CLONE_NEWNET | CLONE_NEWNS)
    try:
        tool("mount", "--make-rprivate", "/")
        cover("/etc/resolv.conf", f"nameserver {RESOLVER}\noptions timeout:30 attempts:1\n")
        cover("/etc/hosts", "")
    except subprocess.CalledProcessError as error:
        raise Unavailable("cannot mount") from error
    tool("ip", "link", "set", "lo", "up")
    for address in ADDRESSES:
        tool("ip", "address", "add", address, "dev", "lo", *(["nodad"] if ":" in address else []))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    dns = Dns()
    set_hosts()
    if serves_dns:
        serve_dns()


def listener(address, port, backlog=128):
    """A listening TCP socket on one of the rig's addresses."""
    assert dns, "enter() comes first"
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    return socket.create_server((address, port), family=family, backlog=backlog)
