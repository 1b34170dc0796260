"""start, list, pause, resume and stop."""
import json
import os
import pathlib
import re
import signal
import stat

from named import NAME, NamedTest
from support import OWN_FAILURE, descendants

COUNTER = "while :; do echo >>ticks; done >/dev/null 2>&1 &"


class Starting(NamedTest):
    def test_files_and_background_processes_last_between_execs(self):
        self.boot()
        self.inside("""
            echo kept >/tmp/file
            mkfifo /tmp/questions /tmp/answers
            while read -r word </tmp/questions; do echo "heard $word" >/tmp/answers; done &""")
        self.assertEqual(self.inside("cat /tmp/file; echo this >/tmp/questions; cat /tmp/answers"), "kept\nheard this\n")

    def test_sandboxes_do_not_see_each_other(self):
        self.boot(name="one")
        self.boot(name="two")
        self.inside("echo one >/tmp/mark; echo one >mark; sleep 1000 &", name="one")
        self.assertEqual(self.inside("ls -A /tmp/mark mark 2>/dev/null || :; pgrep -c sleep || :", name="two"), "0\n")

    def test_the_options_of_run_apply(self):
        self.write(self.outside / "data", "shared")
        self.boot("--ro", f"{self.outside}:/data", "--env", "COLOUR=blue", "--user", "root", "--workdir", "/data")
        self.assertEqual(self.inside("echo $COLOUR $(id -u) $(cat data); touch new 2>&1 || :"),
                         "blue 0 shared\ntouch: cannot touch 'new': Read-only file system\n")

    def test_a_running_name_is_refused(self):
        self.boot()
        self.inside("touch /tmp/mark")
        self.assert_one_line(self.manage("start", NAME), OWN_FAILURE, "is running", f"sentry stop {NAME}")
        self.inside("test -e /tmp/mark")

    def test_one_of_many_starts_of_a_name_wins(self):
        starts = [self.spawn("start", NAME) for _ in range(6)]
        self.assertEqual(sorted(start.wait(self.patience_s) for start in starts), [0] + 5 * [OWN_FAILURE])
        self.inside("true")

    def test_a_start_that_fails_says_why_and_leaves_no_sandbox(self):
        for words, phrase in ((["--ro", "/no/such"], "/no/such"), (["--workdir", "/no/such"], "cannot start in /no/such"),
                              (["--memroy", "1g"], "--memory"), (["--", "make"], f"sentry exec {NAME} -- make")):
            with self.subTest(words):
                self.assert_one_line(self.manage("start", NAME, *words), OWN_FAILURE, phrase)
                self.assertEqual(self.succeed("list", "--json"), "[]\n")

    def test_bad_names_are_refused(self):
        for name in ("../up", "a/b", ".hidden", "", "two words", "x" * 65):
            for subcommand in ("start", "stop"):
                with self.subTest(name=name, subcommand=subcommand):
                    self.assert_one_line(self.manage(subcommand, name), OWN_FAILURE, "cannot name a sandbox")
        self.assert_one_line(self.manage("start", "--ro", "."), OWN_FAILURE, "name comes first")

    def test_the_longest_name_works_in_a_deep_state_folder(self):
        self.environment["XDG_STATE_HOME"] = str(self.state / ("d" * 200))
        self.boot(name="n" * 64)
        self.assertEqual(self.inside("echo deep", name="n" * 64), "deep\n")

    def test_the_supervisor_keeps_nothing_of_the_callers(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        supervisor = self.boot(pass_fds=[writer])["pid"]
        os.close(writer)
        self.await_readable(reader)
        self.assertEqual(os.read(reader, 1), b"")
        self.assertEqual((os.getsid(supervisor), os.readlink(f"/proc/{supervisor}/cwd")), (supervisor, "/"))

    def test_the_callers_limit_on_file_sizes_spares_the_sandboxs_own_files(self):
        line = self.program_line("start", NAME)
        self.assertEqual(self.host(["sh", "-c", 'ulimit -S -f 0; exec "$@"', "sh", *line]).returncode, 0)
        self.assertEqual(self.inside("ulimit -S -f; grep -c sentry /etc/hosts"), "0\n1\n")

    def test_start_works_with_its_streams_closed(self):
        line = self.program_line("start", NAME)
        self.assertEqual(self.host(["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", *line]).returncode, 0)
        self.assertEqual(self.inside("echo alive"), "alive\n")

    def test_only_its_user_can_reach_a_sandbox(self):
        self.boot()
        folder = self.state / "sentry/sandboxes"
        self.assertEqual(stat.S_IMODE(folder.stat().st_mode), 0o700)
        folder.chmod(0o755)
        self.assert_one_line(self.manage("exec", NAME, "true"), OWN_FAILURE, folder, "chmod 700")
        folder.chmod(0o700)

    def test_a_workload_cannot_reach_the_names(self):
        self.boot(name="other")
        self.boot("--no-stage", "--rw", self.state)
        self.inside(f"! ls {self.state}/sentry/sandboxes/other.json 2>/dev/null")

    def test_an_idle_sandbox_never_wakes(self):
        supervisor = self.boot()["pid"]
        self.inside("true")

        def switches():
            pids = [supervisor, *(pid for pid, _ in descendants(supervisor))]
            tasks = [task for pid in pids for task in pathlib.Path(f"/proc/{pid}/task").glob("*/status")]
            try:
                return [re.findall(r"ctxt_switches:\s+(\d+)", task.read_text()) for task in tasks]
            except OSError:
                return None

        def rests():
            before = switches()
            self.host(["sleep", "1.2"])
            return before is not None and switches() == before

        self.await_true(rests)


class Listing(NamedTest):
    def test_nothing_is_listed_or_made_at_first(self):
        self.assertEqual(self.succeed("list", "--json"), "[]\n")
        self.assertEqual(self.succeed("list").split(), ["NAME", "STATE", "TASKS", "STARTED", "STAGE", "FOLDER"])
        self.assertFalse(self.state.exists())

    def test_each_sandbox_is_listed_with_its_state(self):
        second = self.boot("--no-stage", name="second")
        first = self.boot(name="first")
        self.inside("sleep 1000 & sleep 1000 &", name="first")
        self.succeed("pause", "second")
        self.assertEqual(json.loads(self.succeed("list", "--json")), [
            {"name": "first", "state": "running", "tasks": 2, "pid": first["pid"], "started": first["started"],
             "stage": "first", "folder": str(self.work)},
            {"name": "second", "state": "paused", "tasks": 0, "pid": second["pid"], "started": second["started"],
             "stage": None, "folder": str(self.work)}])
        self.assertRegex(first["started"], r"\A\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ\Z")
        self.assertEqual([row.split() for row in self.succeed("list").splitlines()[1:]], [
            ["first", "running", "2", first["started"], "first", str(self.work)],
            ["second", "paused", "0", second["started"], "-", str(self.work)]])

    def test_a_folders_name_stays_text(self):
        folder = self.work / 'a"\x1b[2J\nb'
        folder.mkdir()
        self.assertEqual(self.boot(cwd=folder)["folder"], str(folder))
        self.assertIn(r'a"\x1b[2J\x0ab', self.succeed("list"))

    def test_a_record_of_a_later_version_is_refused_by_name(self):
        self.boot()
        record = self.write(self.state / "sentry/sandboxes/later.json", '{"version": 2}')
        self.assert_one_line(self.manage("exec", "later", "true"), OWN_FAILURE, "'later'", "later version")
        result = self.manage("list", "--json")
        self.assertEqual((result.returncode, [each["name"] for each in json.loads(result.stdout)]), (OWN_FAILURE, [NAME]))
        record.unlink()

    def test_a_missing_sandbox_is_named(self):
        for words in (["pause", "none"], ["resume", "none"], ["stop", "none"], ["exec", "none", "true"]):
            with self.subTest(words):
                self.assert_one_line(self.manage(*words), OWN_FAILURE, "no sandbox named 'none'")


class Pausing(NamedTest):
    def ticks(self):
        ticks = self.work / "ticks"
        return ticks.stat().st_size if ticks.exists() else 0

    def test_a_paused_sandbox_runs_nothing_until_it_is_resumed(self):
        self.boot("--no-stage")
        self.inside(COUNTER)
        self.await_true(self.ticks)
        self.assertEqual(json.loads(self.succeed("pause", NAME, "--json"))["state"], "paused")
        ticks = self.ticks()
        self.succeed("pause", NAME)
        self.assert_one_line(self.manage("exec", NAME, "true"), OWN_FAILURE, "is paused", f"sentry resume {NAME}")
        self.assertEqual(self.ticks(), ticks)
        self.assertEqual(json.loads(self.succeed("resume", NAME, "--json"))["state"], "running")
        self.await_true(lambda: self.ticks() > ticks)
        self.succeed("resume", NAME)

    def test_a_loop_without_syscalls_is_halted_too(self):
        supervisor = self.boot()["pid"]
        self.spawn_inside("echo ready; while :; do :; done")
        self.succeed("pause", NAME)

        def states():
            return [pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
                    for pid, _ in descendants(supervisor)]

        self.await_true(lambda: "R" not in states())

    def test_a_command_notices_no_pause(self):
        self.boot()
        command = self.spawn_inside("trap 'echo continued' CONT; echo ready; read -r line; echo $line", stdin=-1)
        self.succeed("pause", NAME)
        command.stdin.write("late\n")
        command.stdin.flush()
        self.succeed("resume", NAME)
        self.assertEqual(command.communicate(timeout=self.patience_s), ("late\n", ""))


class Stopping(NamedTest):
    def test_stop_leaves_no_process_and_frees_the_name(self):
        supervisor = self.boot()["pid"]
        self.inside("touch /tmp/mark; (trap '' TERM; setsid sleep 1000) &")
        _, *beneath = self.watch_processes(supervisor)
        self.assertEqual(json.loads(self.succeed("stop", NAME, "--grace", "10ms", "--json"))["state"], "ended")
        self.assert_all_ended(beneath)
        self.assertEqual(os.listdir(self.state / "sentry/sandboxes"), [])
        self.boot()
        self.inside("test ! -e /tmp/mark")

    def test_processes_get_sigterm_first_even_if_paused(self):
        self.boot("--no-stage")
        command = self.spawn_inside("trap 'echo saved >farewell; exit 3' TERM; echo ready; while :; do sleep 1000 & wait; done")
        self.succeed("pause", NAME)
        self.succeed("stop", NAME, "--grace", f"{self.patience_s}s")
        self.assertEqual((command.wait(self.patience_s), (self.work / "farewell").read_text()), (3, "saved\n"))

    def test_with_no_grace_processes_are_killed_at_once(self):
        self.boot()
        command = self.spawn_inside("trap 'echo warned' TERM; echo ready; sleep 1000 & wait")
        self.succeed("stop", NAME, "--grace", "0")
        self.assertEqual((command.communicate(timeout=self.patience_s)[0], command.returncode), ("", 128 + signal.SIGKILL))

    def test_what_a_killed_process_stored_in_a_mapping_is_kept(self):
        file = self.write("file", "before")
        self.boot("--no-stage", "--disk", "1m")
        self.spawn_inside("""exec python3 -uc 'import mmap, signal
file = open("file", "r+b"); view = mmap.mmap(file.fileno(), 0); view[:] = b"stored"; print("ready"); signal.pause()'""")
        self.succeed("stop", NAME, "--grace", "0")
        self.assertEqual(file.read_text(), "stored")

    def test_a_command_that_is_cut_short_says_so(self):
        supervisor = self.boot()["pid"]
        command = self.spawn_inside("echo ready; sleep 1000")
        self.kill_sandbox(supervisor)
        self.assertEqual(command.communicate(timeout=self.patience_s),
                         ("", f"sentry: the sandbox '{NAME}' ended while the command ran\n"))
        self.assertEqual(command.returncode, 128 + signal.SIGKILL)

    def test_sigterm_to_the_supervisor_ends_the_sandbox(self):
        supervisor = self.boot()["pid"]
        own, *beneath = self.watch_processes(supervisor)
        os.kill(supervisor, signal.SIGTERM)
        self.await_readable(own)
        self.assert_all_ended(beneath)
        self.assertEqual(self.status()["state"], "ended")

    def test_a_sandbox_that_has_timed_out_says_why_it_ended(self):
        self.boot("--timeout", "3s")
        self.await_true(lambda: self.status()["pid"] is None)
        result = self.manage("exec", NAME, "true")
        self.assertEqual(result.returncode, OWN_FAILURE)
        self.assertRegex(result.stderr, r"timed out \(--timeout\)\n.*has ended")
        self.succeed("stop", NAME)
        self.assertEqual(self.succeed("list", "--json"), "[]\n")


class Staging(NamedTest):
    def test_writes_and_the_home_are_staged_by_default(self):
        self.write("file", "before\n")
        self.boot()
        self.inside("echo after >file; echo setting >~/.settings")
        self.assertEqual(((self.work / "file").read_text(), os.listdir(self.home)), ("before\n", []))
        self.assertIn("+after", self.succeed("diff", NAME, "--patch"))
        self.succeed("stop", NAME)
        self.succeed("apply", NAME)
        self.assertEqual(((self.work / "file").read_text(), os.listdir(self.home)), ("after\n", []))

    def test_the_stage_survives_sigkill(self):
        supervisor = self.boot()["pid"]
        self.inside("echo work >file; echo setting >~/.settings; sleep 1000 &")
        self.kill_sandbox(supervisor)
        self.assertEqual([self.status()[key] for key in ("state", "pid", "stage")], ["ended", None, NAME])
        self.assert_one_line(self.manage("exec", NAME, "true"), OWN_FAILURE, "has ended")
        self.assertEqual(os.listdir(self.work), [])
        self.boot()
        self.assertEqual(self.inside("cat file ~/.settings"), "work\nsetting\n")

    def test_a_killed_sandboxs_stage_can_be_applied(self):
        supervisor = self.boot()["pid"]
        self.inside("echo work >file")
        self.kill_sandbox(supervisor)
        self.succeed("apply", NAME)
        self.assertEqual((self.work / "file").read_text(), "work\n")

    def test_no_stage_writes_to_the_host(self):
        self.boot("--no-stage")
        self.inside("echo direct >file")
        self.assertEqual((self.work / "file").read_text(), "direct\n")
