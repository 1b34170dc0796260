"""What the fuzzer knows of Linux: the syscall table, and the constants in abi/."""
import collections
import pathlib
import re

ROOT = pathlib.Path(__file__).resolve().parents[2]

Syscall = collections.namedtuple("Syscall", "number name parameters")
Parameter = collections.namedtuple("Parameter", "type name")


def read_syscalls():
    for line in (ROOT / "syscall-table/syscalls.table").read_text().splitlines():
        fields = [field.strip() for field in line.split("|")]
        if fields[0].isdigit() and fields[2] != "none":
            parameters = [Parameter(*each.split()) for each in fields[3].split(",") if each.strip()]
            yield Syscall(int(fields[0]), fields[1], parameters)


def read_constants():
    """Those that are given as a plain number or a shifted one, without their LX_."""
    number = r"(-?(?:0x[0-9a-fA-F]+|\d+))U?L*"
    pattern = re.compile(rf"\bLX_(\w+)(?: =)? +\(?{number}(?: << (\d+))?\)?,?(?: +/\*.*)?$", re.MULTILINE)
    for header in sorted((ROOT / "abi").rglob("*.h")):
        for name, digits, shift in pattern.findall(header.read_text()):
            yield name, int(digits, 8 if re.fullmatch(r"0\d+", digits) else 0) << int(shift or 0)


SYSCALLS = {syscall.name: syscall for syscall in read_syscalls()}
SYSCALLS["fail_allocation"] = Syscall(511, "fail_allocation", [Parameter("u64", "nth")])  # see shortage.h
CONSTANTS = dict(read_constants())
