"""The same bundle under runc and under sentry-runsc gives the same states, errors and exit statuses."""
import re

import bundles


def message_of(stderr):
    """The last error, without the runtime's name."""
    found = re.findall(r'level=error msg="(.*)"', stderr)
    return re.sub(r"sentry-runsc|runc", "RUNTIME", found[-1].replace('\\"', '"')) if found else ""


class LikeRunc(bundles.RuntimeTest):
    tools = ("runc",)

    def compare(self, scenario):
        """Runs it under each runtime, and compares what `step` and `note_state` noted."""
        transcripts = []
        for runtime in ([bundles.find_tool("runc"), "--root", str(self.top / "runc")], self.runtime):
            self.runtime, self.notes = runtime, []
            try:
                scenario()
            finally:
                self.command("delete", "--force", "box")
            transcripts.append(self.notes)
        self.assertEqual(*transcripts)

    def step(self, *words, wording=".*"):
        """Only the part of an error that `wording` matches is compared."""
        with open(self.top / "stderr", "w+") as stderr, open(self.top / "stdout", "w+") as stdout:
            status = self.command(*words, stdout=stdout, stderr=stderr).returncode
        message = message_of((self.top / "stderr").read_text())
        part = re.search(wording, message)
        self.assertTrue(part, f"{self.runtime[0]} {words}: {message}")
        self.notes.append((words, status, part[0], (self.top / "stdout").read_text()))

    def note_state(self, box):
        state = self.state()
        self.assertRegex(state.pop("created"), r"^\d{4}-\d\d-\d\dT[\d:.]+Z$")
        # runc gives the version that it was built with.
        self.assertRegex(state.pop("ociVersion"), r"^1\.")
        self.notes.append(state | {"pid": {0: "none", box.pid: "the pid file's"}[state["pid"]]})

    def test_the_life_cycle(self):
        def scenario():
            box = self.create(self.spec() | {"annotations": {"org.example/key": "välue"}})
            self.note_state(box)
            self.step("create", "-b", self.work / "box", "box")
            self.step("resume", "box")
            self.step("exec", "box", "hostname")
            self.step("start", "box")
            self.assertEqual(self.read_line(box.stdout), "ready\n")
            self.note_state(box)
            self.step("start", "box")
            self.step("delete", "box")
            self.step("kill", "box", "NOSUCH")
            self.step("kill", "box", "USR1")
            self.step("exec", "box", "sh", "-c", "echo $HOME; exit 3")
            self.step("exec", "box", "sh", "-c", "kill -9 $$")
            self.step("exec", "box", "missing")
            self.step("exec", "box", "/etc/passwd", wording="permission denied")
            self.step("pause", "box")
            self.note_state(box)
            self.step("pause", "box", wording="container not running")
            self.step("start", "box")
            self.step("delete", "box")
            self.step("exec", "box", "true", wording="cannot exec in a paused container")
            self.step("resume", "box")
            self.step("kill", "box", "SIGTERM")
            self.notes.append(box.wait())
            self.note_state(box)
            for words in (["start"], ["kill"], ["kill", "--all"], ["resume"], ["events"], ["ps", "-f", "json"]):
                self.step(*words, "box")
            self.step("pause", "box", wording="container not running")
            self.step("exec", "box", "true")
            self.step("delete", "box")
            self.step("list", "-q")

        self.compare(scenario)

    def test_a_container_that_does_not_exist(self):
        def scenario():
            for name in ("state", "start", "kill", "delete", "pause", "resume", "ps", "update", "events"):
                self.step(name, "box")
            self.step("exec", "box", "true")
            self.step("delete", "--force", "box")

        self.compare(scenario)

    def test_ending_a_container_that_has_not_started(self):
        def scenario():
            for words in (["kill", "box", "9"], ["delete", "box"]):
                box = self.create(self.spec())
                self.step(*words)
                self.notes.append(box.wait())
                self.command("delete", "box")
            box = self.launch(self.spec())
            self.step("delete", "-f", "box")
            self.notes.append(box.wait())

        self.compare(scenario)

    def test_failures_to_create(self):
        cases = [
            (dict(args=["missing"]), ".*"),
            (dict(args=["/missing"]), ".*"),
            (dict(args=["/etc/passwd"]), ".*"),
            (dict(args=["/bin"]), "unable to start container process"),
            (dict(args=[]), "must not be empty"),
            (dict(cwd="relative"), "must be an absolute path"),
            (dict(terminal=True), ".*"),
        ]

        def scenario():
            for process, wording in cases:
                self.step("create", "-b", self.bundle(self.spec(**process)), "box", wording=wording)
                self.step("state", "box")
            self.step("create", "-b", self.outside, "box", wording="JSON specification file config.json not found")
            self.step("create", "-b", self.bundle(self.spec() | {"root": {"path": "absent"}}), "box",
                      wording="invalid rootfs")

        self.compare(scenario)

    def test_rw_does_not_lift_rro(self):
        spec = self.spec("touch /volume/file 2>&1 || true")
        spec["mounts"].append(bundles.bind(self.outside, "/volume", "rro", "rw"))
        self.compare(lambda: self.step("run", "-b", self.bundle(spec), "box"))

    def test_what_the_first_process_sees(self):
        spec = self.spec("""
            echo $$ $HOME $PWD $(umask) $(id) $(hostname) $(ulimit -n) $(cat /proc/self/oom_score_adj)
            grep -E '^(Cap|NoNew|Groups)' /proc/self/status | xargs; env | sort""",
                         user={"uid": 1000, "gid": 1000, "additionalGids": [5]}, cwd="/made/here", oomScoreAdj=500,
                         env=["PATH=/bin", "A=1", "A=2"], rlimits=[{"type": "RLIMIT_NOFILE", "soft": 99, "hard": 999}])
        self.compare(lambda: self.step("run", "-b", self.bundle(spec), "box"))
