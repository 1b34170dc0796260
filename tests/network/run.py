#!/usr/bin/python3
"""Runs end-to-end tests inside the rig. It takes the arguments of tests/e2e/run.py; --folder defaults to here."""
import importlib.util
import os
import pathlib
import sys

import rig

HERE = pathlib.Path(__file__).resolve().parent
E2E = HERE.parent / "e2e"


def main():
    try:
        rig.enter(serves_dns=False)
    except rig.Unavailable as reason:
        print(f"skipped: {reason}")
        return rig.SKIPPED
    if "--plain-user" in sys.argv:
        pathlib.Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").write_text("0")
        os.chmod("/etc/hosts", 0o666)
    sys.path.insert(0, str(E2E))
    sys.argv[1:1] = ["--folder", str(HERE)]
    specification = importlib.util.spec_from_file_location("e2e_run", E2E / "run.py")
    runner = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(runner)
    run_tests = runner.run_tests

    def run_tests_with_dns(options):
        rig.serve_dns()
        return run_tests(options)

    runner.run_tests = run_tests_with_dns
    return runner.main()


if __name__ == "__main__":
    sys.exit(main())
