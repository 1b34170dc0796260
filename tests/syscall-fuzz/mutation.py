"""Makes calls from the types in the syscall table, and changes programs."""
import collections
import itertools
import pickle
import re

from linux import CONSTANTS, SYSCALLS
from program import ARENA_ADDRESS, LANE_COUNT, MANNERS, MAX_CALLS, Call, Number

PAGE = 4096
EDGES = [0, 1, -1, 2, -2, 8, 16, 255, 256, PAGE - 1, PAGE, PAGE + 1, 65536, 1 << 17, 1 << 20, 2 ** 31 - 1, 2 ** 31,
         2 ** 32 - 1, 2 ** 32, 2 ** 47 - PAGE, 2 ** 63 - 1, 2 ** 63, -PAGE]
FOLDERS = [b"", b"", b"/shared/", b"/overlay/", b"d/", b"/shared/d/", b"/overlay/d/", b"../"]
NAMES = [b"a", b"b", b"d", b"l", b"p", b".", b"..", b"", b"d/", b"a/b", b"n" * 256]
SYSTEM_FOLDERS = [b"/proc", b"/proc/self", b"/proc/self/fd", b"/proc/self/fdinfo", b"/proc/self/ns", b"/proc/2/task/2",
                  b"/proc/net", b"/proc/sysvipc", b"/proc/sys", b"/sys", b"/dev"]
# What the test of a blocked call does to it from another thread.
DISTURBANCES = ["close", "dup2", "munmap", "exit", "exit_group", "execve", "kill", "tkill", "shutdown", "unshare"]
MOST_VARIANTS = 64


def clone(value):
    return pickle.loads(pickle.dumps(value))


def buffers_in(arguments):
    found = [item for item in arguments if isinstance(item, list)]
    for buffer in found:
        found.extend(item for item in buffer if isinstance(item, list))
    return found


def numbers_in(call):
    return [item for holder in [call.arguments, *buffers_in(call.arguments)] for item in holder
            if isinstance(item, Number)]


class Mutator:
    def __init__(self, random, system_paths, seeds):
        self.random = random
        self.system_paths = system_paths
        self.corpus = []
        self.calls = collections.defaultdict(list)  # by name
        self.arguments = collections.defaultdict(list)  # by parameter
        self.names = list(SYSCALLS)
        self.constants = sorted(set(CONSTANTS.values()))
        self.seeds = seeds
        for program in seeds:
            self.learn(program)

    def learn(self, program):
        self.corpus.append(program)
        for call in program:
            self.calls[call.name].append(call)
            for parameter, argument in zip(SYSCALLS[call.name].parameters, call.arguments):
                self.arguments[parameter].append(argument)

    def chance(self, probability):
        return self.random.random() < probability

    def any_number(self):
        return self.random.choice([self.random.randrange(12), self.random.randrange(80), self.random.choice(EDGES),
                                   self.random.choice(self.constants), 1 << self.random.randrange(33)])

    def any_path(self):
        if self.chance(0.25):
            return self.random.choice(self.system_paths)
        return self.random.choice(FOLDERS) + self.random.choice(NAMES)

    def any_item(self):
        if self.chance(0.15):
            return [self.random.randbytes(self.random.randrange(32))]
        return Number(self.any_number() if self.chance(0.7) else 0, self.random.choice([2, 4, 4, 8, 8]))

    def any_address(self):
        if self.chance(0.6):
            return [self.any_item() for _ in range(self.random.randrange(8))]
        return self.random.choice(["$mmap", "$mremap", "$shmat", Number(0), Number(self.random.choice(EDGES)),
                                   Number(ARENA_ADDRESS + PAGE * self.random.randrange(250, 258))])

    def argument_for(self, parameter):
        if self.arguments[parameter] and parameter.type != "fd" and self.chance(0.5):
            return clone(self.random.choice(self.arguments[parameter]))
        if parameter.type == "fd":
            at_working_folder = "directory" in parameter.name and self.chance(0.6)
            return Number(CONSTANTS["AT_FDCWD"] if at_working_folder else self.random.choice([3, 3, 4, 4, 5, 6, 7, 0]))
        if parameter.type == "string":
            return [self.any_path()]
        if parameter.type == "strings":
            return [[self.any_path()] for _ in range(self.random.randrange(3))]
        if parameter.type in ("addr", "data"):
            return self.any_address()
        return Number(0 if parameter.type == "flags" and self.chance(0.5) else self.any_number())

    def new_call(self, name, lane):
        parameters = SYSCALLS[name].parameters
        if not self.calls[name] or self.chance(0.3):
            return Call(name, [self.argument_for(parameter) for parameter in parameters], lane)
        known = clone(self.random.choice(self.calls[name]).arguments)
        return Call(name, [self.argument_for(parameter) if parameter.type == "fd" else argument
                           for parameter, argument in zip(parameters, known)], lane)

    def insert_call(self, program, at):
        program.insert(at + 1, self.new_call(self.random.choice(self.names), program[at].lane))

    def repeat_call(self, program, at):
        program.insert(self.random.randint(at, len(program)), clone(program[at]))

    def repeat_span(self, program, at):
        """What was done is done again, on whatever the calls in between have left."""
        program += clone(program[at:at + self.random.randint(1, 16)])

    def remove_call(self, program, at):
        if len(program) > 1:
            del program[at]

    def splice(self, program, at):
        other = self.random.choice(self.corpus)
        start = self.random.randrange(len(other))
        program[at + 1:at + 1] = clone(other[start:start + self.random.randint(1, 8)])

    def move_to_lane(self, program, at):
        program[at].lane = self.random.randrange(LANE_COUNT)
        program[at].manner = self.random.choice(MANNERS)
        if program[at].lane > 2 and all(call.name != "fork" for call in program[:at]):
            program.insert(at, Call("fork", []))

    def disturb(self, program, at):
        program[at].lane, program[at].manner = 1, self.random.choice(MANNERS)
        program.insert(at + 1, self.new_call(self.random.choice(DISTURBANCES), self.random.choice([0, 2])))

    def replace_argument(self, program, at):
        parameters = SYSCALLS[program[at].name].parameters
        if parameters:
            position = self.random.randrange(len(parameters))
            program[at].arguments[position] = self.argument_for(parameters[position])

    def number_of(self, call):
        """One to change. It may be a length that has so far followed its buffer."""
        if "@" in call.arguments and self.chance(0.3):
            call.arguments[call.arguments.index("@")] = number = Number(self.any_number())
            return number
        return self.random.choice(numbers_in(call) or [Number(0)])

    def change_number(self, program, at):
        number = self.number_of(program[at])
        number.value = self.random.choice([self.any_number(), number.value + self.random.randint(-8, 8),
                                           number.value ^ 1 << self.random.randrange(32),
                                           number.value ^ self.random.randrange(16) << self.random.randrange(0, 32, 4)])

    def counted_series(self, text):
        """Copies of a line, up to a page of them, in which some of the numbers count up."""
        parts = re.split(rb"(\d{1,9})", text)
        steps = [self.random.randrange(2) for _ in parts]
        series = b""
        for count in itertools.count():
            line = b"".join(b"%d" % (int(part) + count * steps[i]) if i % 2 else part for i, part in enumerate(parts))
            if not line or len(series + line) >= PAGE:
                return series
            series += line

    def change_buffer(self, program, at):
        buffer = self.random.choice(buffers_in(program[at].arguments) or [[]])
        position = self.random.randint(0, len(buffer))
        old = buffer[position] if position < len(buffer) else None
        if isinstance(old, bytes) and self.chance(0.8):
            cut = self.random.randint(0, len(old))
            buffer[position] = self.counted_series(old) if self.chance(0.05) else self.random.choice([
                self.any_path(), old[:cut] + self.random.randbytes(1) + old[cut + 1:], old[:cut],
                (old * self.random.randrange(300))[:2 * PAGE], b"%d" % self.any_number()])
        else:
            buffer[position:position + self.random.randrange(2)] = [self.any_item()][:self.random.randrange(3)]

    def vary_call(self, program, at):
        """Many variants of one call, each with one change. A call costs far less than a program."""
        variants = [clone(program[at]) for _ in range(self.random.randint(4, MOST_VARIANTS))]
        for i in range(len(variants)):
            self.random.choices([self.change_number, self.change_buffer, self.replace_argument], [4, 1, 1])[0](variants, i)
        at += self.random.randrange(2)
        program[at:at] = variants

    def use_system_file(self, program, at):
        """It shows the state that the calls before it have made, or changes it."""
        lane, writes = program[at].lane, self.chance(0.3)
        path = self.random.choice(self.system_paths)
        use = ["$open", [b"%d\n" % self.any_number()], "@"] if writes else ["$open", [], Number(PAGE)]
        program[at:at] = [Call("open", [[path], Number(CONSTANTS["O_RDWR"] if writes else 0), Number(0)], lane),
                          Call("write" if writes else "read", use, lane), Call("close", ["$open"], lane)]

    def starve(self, program, at):
        program.insert(at, Call("fail_allocation", [Number(1 + int(self.random.expovariate(0.3)))], program[at].lane))

    def change_folder(self, program, _):
        program.insert(0, Call("chdir", [[self.random.choice([b"/shared", b"/overlay"])]]))

    def parent(self):
        """Most calls of a seed succeed, which is less and less true of its descendants."""
        return clone(self.random.choice(self.seeds if self.chance(0.4) else self.corpus))

    def mutant(self):
        changes = {self.insert_call: 5, self.repeat_call: 1, self.remove_call: 1, self.splice: 2, self.move_to_lane: 1,
                   self.disturb: 1, self.replace_argument: 3, self.change_number: 6, self.change_buffer: 3,
                   self.repeat_span: 1, self.use_system_file: 1, self.starve: 1, self.change_folder: 0.7}
        program = self.parent()
        chosen = self.random.choices(list(changes), changes.values(), k=self.random.randint(1, 8))
        if self.chance(0.5):
            chosen[self.random.randrange(3):] = [self.vary_call]
        for change in chosen:
            change(program, self.random.randrange(len(program)))
        return program[:MAX_CALLS]
