r"""A program is a list of calls. As text, each is a line:

    [LANE[&!]] NAME ARGUMENT...

Lanes 0 to 2 are threads of one process, and 3 and 4 the first children that it makes. After `&` the next call does
not wait for this one; after `!` this one gets a signal if it blocks. Descriptors count from 3 and ids from 2.

    7, -1, 0x10, O_RDWR|O_CREAT    a number
    "text\n"                       a pointer to it
    [ ITEM... ]                    a pointer to these, then zeros: 8-byte numbers, WIDTH:NUMBER, text and pointers
    $mmap                          the latest result of that call
    *io_setup                      the first word of its last buffer
    @                              the length of the last buffer before it
"""
import ast
import dataclasses
import re
import struct

from linux import CONSTANTS, SYSCALLS

ARENA_ADDRESS = 0x20000000
RESULTS_BYTES = 4096
BUFFER_ALIGNMENT = 256
MAX_IMAGE_BYTES = 1 << 19
MAX_CALLS = 128
LANE_COUNT = 5
MANNERS = ["", "&", "!"]
CALL_FORMAT = struct.Struct("<BBBxI6Q")


@dataclasses.dataclass
class Number:
    value: int
    width: int = 8


@dataclasses.dataclass
class Call:
    """An argument is a Number, a list (a buffer, which may also hold bytes), or a str that starts with $, * or @."""

    name: str
    arguments: list
    lane: int = 0
    manner: str = ""


def parse_number(token):
    width, _, terms = token.rpartition(":")
    value = 0
    for term in terms.split("|"):
        value |= CONSTANTS[term] if term[0].isalpha() else int(term, 0)
    return Number(value, int(width or 8))


def parse_call(line):
    lane, manner, name, rest = re.fullmatch(r"(?:(\d)([&!]?) )?(\w+)(.*)", line).groups()
    stack = [[]]
    for token in re.findall(r'"(?:\\.|[^"\\])*"|[\[\]]|[^\s\[\]]+', rest):
        if token == "[":
            stack.append([])
        elif token == "]":
            buffer = stack.pop()
            stack[-1].append(buffer)
        elif token[0] == '"':
            text = ast.literal_eval("b" + token)
            stack[-1].append(text if len(stack) > 1 else [text])
        else:
            stack[-1].append(token if token[0] in "$*@" else parse_number(token))
    [arguments] = stack
    missing = len(SYSCALLS[name].parameters) - len(arguments)
    return Call(name, arguments + [Number(0) for _ in range(missing)], int(lane or 0), manner or "")


def parse(text):
    """Programs are parted by empty lines."""
    blocks = ([line for line in block.splitlines() if line and line[0] != "#"] for block in text.split("\n\n"))
    return [[parse_call(line) for line in block] for block in blocks if block]


def show_item(item):
    if isinstance(item, Number):
        return ("" if item.width == 8 else f"{item.width}:") + (hex if item.value > 255 else str)(item.value)
    if isinstance(item, bytes):
        return '"' + "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\x{byte:02x}"
                             for byte in item) + '"'
    return item if isinstance(item, str) else f"[{' '.join(map(show_item, item))}]"


def show(program):
    return "".join(f"{call.lane}{call.manner} {' '.join([call.name, *map(show_item, call.arguments)])}\n"
                   for call in program) + "\n"


def place(buffer, image):
    """Adds the buffer to the arena's image, and returns its address."""
    content = b"".join(
        item if isinstance(item, bytes) else
        (item.value % 256 ** item.width).to_bytes(item.width, "little") if isinstance(item, Number) else
        place(item, image).to_bytes(8, "little") for item in buffer)
    address = ARENA_ADDRESS + len(image)
    image += content + bytes(2 * BUFFER_ALIGNMENT - len(content) % BUFFER_ALIGNMENT)
    return address


def encode(program):
    """As executor.c reads it."""
    image = bytearray(RESULTS_BYTES)
    last_buffers = {}
    calls = b""
    for call in program:
        values, indirect, length = [], 0, 0
        for position, argument in enumerate(call.arguments):
            if isinstance(argument, Number):
                values.append(argument.value % 2 ** 64)
            elif isinstance(argument, list):
                values.append(place(argument, image))
                last_buffers[call.name] = values[-1]
                length = sum(len(item) if isinstance(item, bytes) else getattr(item, "width", 8) for item in argument)
            elif argument == "@":
                values.append(length)
            else:
                result = ARENA_ADDRESS + 8 * SYSCALLS[argument[1:]].number
                values.append(result if argument[0] == "$" else last_buffers.get(argument[1:], result))
                indirect |= 1 << position
        calls += CALL_FORMAT.pack(call.lane, MANNERS.index(call.manner), indirect, SYSCALLS[call.name].number,
                                  *(values + [0] * 6)[:6])
    del image[MAX_IMAGE_BYTES:]
    return struct.pack("<II", len(program), len(image)) + calls.ljust(MAX_CALLS * CALL_FORMAT.size, b"\0") + image
