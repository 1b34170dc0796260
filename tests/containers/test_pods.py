"""Several containers in one Sentry."""
import os
import signal

from bundles import ContainerTest
from support import descendants

TYPE = "io.kubernetes.cri.container-type"
POD = "io.kubernetes.cri.sandbox-id"


class Pod(ContainerTest):
    def setUp(self):
        super().setUp()
        self.pod = self.keep("pod", annotations={TYPE: "sandbox", POD: "pod"}, hostname="shared")

    def member(self, *shared):
        joined = [{"type": kind, "path": f"/proc/{self.stand_in('pod')}/ns/{kind}"} for kind in shared]
        own = [kind for kind in ("pid", "ipc", "uts") if kind not in shared]
        return {"annotations": {TYPE: "container", POD: "pod"}, "own": joined + own}

    def finish(self, container, status):
        container.communicate(f"{status}\n", timeout=self.patience_s)
        return container.returncode

    def test_members_have_their_own_roots_processes_and_statuses(self):
        first = self.keep("first", "touch /mark; sleep 1000 &", **self.member())
        second = self.keep("second", **self.member())
        self.assertEqual(self.enter("second", "ls /mark 2>/dev/null; pgrep -c sleep; :"), "0\n")
        self.assertEqual((self.finish(first, 3), self.finish(second, 4), self.pod.poll()), (3, 4, None))

    def test_ipc_is_shared_and_the_host_name_if_asked_for(self):
        self.enter("pod", "ipcmk -Q")
        script = "hostname; ipcs -q | grep -c ^0x; :"
        self.assertEqual(self.contain(script, "first", **self.member("ipc", "uts")), "shared\n1\n")
        self.assertEqual(self.contain(script, "second", hostname="own", **self.member()), "own\n1\n")
        self.assertEqual(self.enter("pod", "hostname"), "shared\n")

    def test_in_a_shared_pid_namespace_only_its_own_processes_end_with_a_member(self):
        first = self.keep("first", "(setsid sleep 1001 &)", **self.member("pid"))
        self.keep("second", "(setsid sleep 1002 &)", **self.member("pid"))
        self.await_true(lambda: self.enter("pod", "pgrep -fc '^sleep 100'; :") == "2\n")
        self.assertEqual(self.finish(first, 0), 0)
        self.assertEqual(self.enter("pod", "pgrep -fa '^sleep 100' | cut -d' ' -f2-"), "sleep 1002\n")

    def test_pausing_one_member_spares_the_others(self):
        self.keep("first", **self.member())
        self.keep("second", **self.member())
        self.assertEqual(self.runtime("pause", "first").returncode, 0)
        self.assertEqual(self.enter("second", "echo runs"), "runs\n")
        self.assertEqual(self.runtime("delete", "--force", "first").returncode, 0)

    def test_a_member_ends_alone_when_its_stand_in_or_its_gofer_is_killed(self):
        self.keep("sibling", **self.member("pid"))
        for name in ("stand-in", "gofer"):
            with self.subTest(name):
                victim = self.keep(name, "sleep 1000 &", **self.member("pid"))
                stand_in = self.stand_in(name)
                gofer, = (pid for pid, program in descendants(stand_in) if program == "sentry-gofer")
                os.kill(gofer if name == "gofer" else stand_in, signal.SIGKILL)
                self.assertNotEqual(victim.wait(self.patience_s), 0)
                self.await_true(lambda: self.enter("sibling", "pgrep -fc '^sleep 1000'; :") == "0\n")

    def test_what_a_sibling_holds_of_a_departed_member_fails_cleanly(self):
        first = self.keep("first", "echo text >/file", **self.member("pid"))
        holder = self.keep("holder", """
            root=/proc/$(pgrep -f '^bash -c echo text')/root
            exec 3<$root/file 4<$root/etc; cd $root
            trap 'cat <&3; { ls . /proc/self/fd/4/; stat file usr; touch new; } &>/dev/null; echo $?' EXIT""", **self.member("pid"))
        self.assertEqual(self.finish(first, 0), 0)
        self.assertEqual(holder.communicate("0\n", timeout=self.patience_s)[0], "text\n1\n")
        self.assertEqual(self.enter("pod", "echo alive"), "alive\n")

    def test_members_end_with_the_pod(self):
        member = self.keep("member", **self.member())
        self.assertEqual((self.finish(self.pod, 5), member.wait(self.patience_s)), (5, 128 + signal.SIGKILL))

    def test_members_that_come_and_go_leave_nothing_in_the_sentry(self):
        kernel = next(pid for pid, name in descendants(self.stand_in("pod")) if name == "sentry-kernel")

        def holdings():
            return len(os.listdir(f"/proc/{kernel}/fd")), len(descendants(kernel))

        def come_and_go():
            self.contain("ls -R /usr/share/common-licenses /proc/sys >/file; sleep 1000 &", "member", **self.member())
            self.assertNotEqual(self.attempt("", "broken", process={"args": ["missing"]}, **self.member()).returncode, 0)

        come_and_go()
        before = holdings()
        for _ in range(10):
            come_and_go()
        self.await_true(lambda: all(now <= then for now, then in zip(holdings(), before)))
