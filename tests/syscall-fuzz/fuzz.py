#!/usr/bin/python3
"""The syscall fuzzer. It runs the seeds, then changes to them, and keeps those that reach new code in the Sentry."""
import argparse
import hashlib
import pathlib
import random
import sys
import tempfile
import time

import program as programs
from mutation import MOST_VARIANTS, Mutator, clone
from sandbox import MARK, SETUPS, Finding, Sandbox

SEEDS = pathlib.Path(__file__).resolve().parent / "seeds"
PROBE_CHANCE = 0.15
# A program that takes longer, as by filling all memory, is not kept: its changes would take most of the time.
SLOW_S = 0.3
REPORT_INTERVAL_S = 60


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=pathlib.Path)
    parser.add_argument("--seconds", type=float, default=float("inf"))
    parser.add_argument("--programs", type=int, default=sys.maxsize, help="stop after this many, besides the seeds")
    parser.add_argument("--seed", type=int, help="of the random numbers")
    parser.add_argument("--corpus", type=pathlib.Path, help="a folder for what it learns and finds; it then goes on "
                                                            "after a finding")
    parser.add_argument("--replay", type=pathlib.Path, help="run only the programs in this file")
    parser.add_argument("--option", action="append", default=[], help="for sentry run, as in --option=--platform=kvm")
    return parser.parse_args()


class Fuzzer:
    def __init__(self, sandbox, options, seeds):
        self.sandbox, self.corpus = sandbox, options.corpus
        self.random = random.Random(options.seed)
        self.mutator = Mutator(self.random, sandbox.system_paths(), seeds)
        self.run_count = self.finding_count = 0

    def record(self, finding):
        self.finding_count += 1
        text = "".join(f"# {line}\n" for line in finding.log.splitlines()[-80:])
        text += "\n" + "".join(map(programs.show, finding.programs))
        if not self.corpus:
            sys.exit(text)
        path = self.corpus / f"finding-{hashlib.sha256(text.encode()).hexdigest()[:12]}"
        path.write_text(text)
        print(f"found: {path}", flush=True)

    def run(self, program, is_stored=False):
        self.run_count += 1
        try:
            is_new, constants = self.sandbox.run(program)
        except Finding as finding:
            self.record(finding)
            return set()
        if is_new and self.sandbox.last_duration_s < SLOW_S:
            self.mutator.learn(program)
            if self.corpus and not is_stored:
                with open(self.corpus / "programs", "a") as file:
                    file.write(programs.show(program))
        return constants

    def run_in_each_setup(self, stored):
        for _ in SETUPS:
            for program in stored:
                self.run(program, is_stored=True)
            self.finish()

    def probe(self, program):
        """Marks one number, and then tries in its place what the Sentry compared it with, and their neighbours."""
        at = self.random.randrange(len(program))
        number = self.mutator.number_of(program[at])
        number.value = MARK
        values = sorted({constant + step for constant in self.run(clone(program)) for step in (-1, 0, 1)})
        tries = []
        for number.value in self.random.sample(values, min(len(values), MOST_VARIANTS)):
            tries.append(clone(program[at]))
        if tries:
            self.run((program[:at] + tries + program[at + 1:])[:programs.MAX_CALLS])

    def step(self):
        if self.random.random() < PROBE_CHANCE:
            self.probe(self.mutator.parent())
        else:
            self.run(self.mutator.mutant())

    def finish(self):
        try:
            self.sandbox.stop()
        except Finding as finding:
            self.record(finding)

    def report(self):
        print(f"{self.run_count} programs run, {len(self.mutator.corpus)} kept, {self.sandbox.block_count} blocks, "
              f"{self.finding_count} findings", flush=True)


def read_programs(paths):
    return [program for path in sorted(paths) for program in programs.parse(path.read_text())]


def main():
    options = parse_options()
    if options.corpus:
        options.corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="sentry-fuzz-") as folder:
        seeds = read_programs([options.replay] if options.replay else SEEDS.iterdir())
        fuzzer = Fuzzer(Sandbox(options.build.resolve(), pathlib.Path(folder), options.option), options, seeds)
        fuzzer.run_in_each_setup(seeds)
        for program in read_programs(options.corpus.glob("programs") if options.corpus else []):
            fuzzer.run(program, is_stored=True)

        last_count = fuzzer.run_count + (0 if options.replay else options.programs)
        start = reported = time.monotonic()
        while fuzzer.run_count < last_count and time.monotonic() - start < options.seconds:
            fuzzer.step()
            if time.monotonic() - reported > REPORT_INTERVAL_S:
                reported = time.monotonic()
                fuzzer.report()
        fuzzer.finish()
        fuzzer.report()
        return 1 if fuzzer.finding_count else 0


if __name__ == "__main__":
    sys.exit(main())
