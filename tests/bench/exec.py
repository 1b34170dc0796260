#!/usr/bin/python3
"""Times `sentry exec NAME -- /bin/true` in a started sandbox, beside /bin/true itself and `sentry run`."""
import argparse
import os
import pathlib
import statistics
import subprocess
import tempfile
import time

NAME = "bench"
WARM_UP_RUNS = 20


def time_ms(command_line, environment):
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(command_line[0], command_line, environment), 0)
    elapsed = time.perf_counter() - start
    if status != 0:
        raise SystemExit(f"{' '.join(command_line)} failed")
    return 1000 * elapsed


def report(title, command_line, environment, runs):
    times = [time_ms(command_line, environment) for _ in range(WARM_UP_RUNS + runs)][WARM_UP_RUNS:]
    print(f"| {title} | {statistics.median(times):.2f} | {statistics.quantiles(times, n=10)[-1]:.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=pathlib.Path)
    parser.add_argument("--runs", type=int, default=300)
    options = parser.parse_args()
    sentry = str(options.build.resolve() / "sentry")

    with tempfile.TemporaryDirectory() as state, tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        environment = {"PATH": os.defpath, "XDG_STATE_HOME": state}
        print("| command | median ms | 90th percentile |\n| --- | --- | --- |")
        report("/bin/true", ["/bin/true"], environment, options.runs)
        report("sentry run", [sentry, "run", "/bin/true"], environment, options.runs)
        subprocess.run([sentry, "start", NAME, "--json"], env=environment, stdout=subprocess.DEVNULL, check=True)
        try:
            report("sentry exec", [sentry, "exec", NAME, "--", "/bin/true"], environment, options.runs)
        finally:
            subprocess.run([sentry, "stop", NAME], env=environment, check=True)


if __name__ == "__main__":
    main()
