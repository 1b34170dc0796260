"""After SIGKILL to any of our processes nothing hangs, nothing is left, and nothing acknowledged is lost."""
import killing


class Killed(killing.KillingTest):
    seeds = range(12)

    def test_the_launcher(self):
        self.kill_often(killing.LAUNCHER, self.seeds)

    def test_the_warden(self):
        self.kill_often("sentry-warden", self.seeds)

    def test_the_sentry(self):
        self.kill_often("sentry-kernel", self.seeds)

    def test_a_stub(self):
        self.kill_often("sentry-stub", self.seeds)

    def test_the_file_gofer(self):
        self.kill_often("sentry-gofer", self.seeds)

    def test_each_under_a_stage(self):
        for name in (killing.LAUNCHER, "sentry-warden", "sentry-kernel", "sentry-gofer"):
            for seed in self.seeds[::3]:
                self.kill_often(name, [seed], "--stage", f"{name}-{seed}")
