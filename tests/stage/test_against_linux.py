"""Random changes, made both natively and in a stage. Every way of looking at the stage must agree with Linux."""
import inspect
import os
import shutil

from staging import StageTest, identities, snapshot

SEEDS = range(int(os.environ.get("SENTRY_TEST_STAGE_SEEDS", 4)))
RUNS = 3
STEPS = 150


def churn(seed, steps, links):
    """Changes the current folder, and prints each outcome."""
    import ctypes
    import os
    import random
    import shutil

    chance = random.Random(seed)
    library = ctypes.CDLL(None, use_errno=True)

    def path():
        return "/".join(chance.choice("abc") for _ in range(chance.choice([1, 2, 2, 3, 3])))

    def write(mode):
        with open(path(), mode) as file:
            file.writelines(f"{chance.randrange(6)}\n" for _ in range(chance.randrange(30)))
            file.write(chance.choice(["", "", "no newline", "\0"]))

    def exchange():
        if library.renameat2(-100, path().encode(), -100, path().encode(), 2):
            raise OSError(ctypes.get_errno(), "")

    actions = {
        "write": lambda: write("w"), "append": lambda: write("a"), "update": lambda: write("r+"),
        "truncate": lambda: os.truncate(path(), chance.randrange(40)),
        "mkdir": lambda: os.mkdir(path()), "makedirs": lambda: os.makedirs(path()), "rmdir": lambda: os.rmdir(path()),
        "unlink": lambda: os.unlink(path()), "rename": lambda: os.rename(path(), path()), "exchange": exchange,
        "rmtree": lambda: chance.random() < 0.3 and shutil.rmtree(path()),
        "symlink": lambda: chance.random() < 0.3 and os.symlink(f"nowhere/{path()}", path()),
        "link": lambda: links and os.link(path(), path(), follow_symlinks=False),
        "chmod": lambda: os.chmod(path(), chance.choice([0o755, 0o700, 0o750])),
        "list": lambda: sorted(os.listdir(path())), "read": lambda: open(path()).read(),
    }
    for _ in range(steps):
        name = chance.choice(sorted(actions))
        try:
            print(name, repr(actions[name]()))
        except OSError as error:
            print(name, error.errno)


def churn_program(seed, steps, links=True):
    return inspect.getsource(churn) + f"churn({seed!r}, {steps}, {links})"


def as_git_sees(found):
    """Without folders, and with only the owner's execute bit."""
    return {path: text[0] + text[3] + text[10:] for path, text in found.items() if not text.startswith("d")}


class AgainstLinux(StageTest):
    def check(self, seed):
        native, patched = self.top / "native", self.top / "patched"
        self.host(["python3", "-c", churn_program(f"start {seed}", STEPS, links=False)], check=True)
        for copy in (native, patched):
            shutil.copytree(self.work, copy, symlinks=True)
        before, untouched = snapshot(self.work), identities(self.work)

        for run in range(RUNS):
            program = churn_program(f"{seed} {run}", STEPS if seed % 2 else STEPS // 5)
            expected = self.host(["python3", "-c", program], cwd=native, check=True).stdout
            self.assertEqual(self.output("--stage", "s", "python3", "-c", program), expected)
        after = snapshot(native)
        self.assertEqual(self.staged_snapshot(), after)
        self.assertEqual(identities(self.work), untouched)

        patch = self.succeed("diff", "--patch", "s")
        self.on_host("find . -mindepth 1 -type d -empty -delete", cwd=patched)
        self.host(["git", "apply", "--allow-empty", "--whitespace=nowarn"], cwd=patched, input=patch, check=True, stderr=None)
        self.assertEqual(as_git_sees(snapshot(patched)), as_git_sees(after))

        self.succeed("apply", "s")
        self.assertEqual((snapshot(self.work), self.succeed("diff", "s")), (after, ""))
        if after != before:
            self.succeed("undo", "s")
            self.assertEqual((snapshot(self.work), self.staged_snapshot()), (before, after))
            self.succeed("apply", "s")
            self.assertEqual(snapshot(self.work), after)

    def test_random_changes(self):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                self.setUp()
                self.check(seed)
