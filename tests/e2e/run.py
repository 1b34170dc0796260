#!/usr/bin/python3
"""Runs the end-to-end tests against the programs in a build folder."""
import argparse
import atexit
import os
import pathlib
import shutil
import signal
import sys
import tempfile
import traceback
import unittest

import support

HERE = pathlib.Path(__file__).resolve().parent


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=pathlib.Path)
    parser.add_argument("patterns", nargs="*", help="run only the tests whose name holds one of these")
    parser.add_argument("--platform", choices=["seccomp", "ptrace", "kvm"])
    parser.add_argument("--plain-user", action="store_true", help="if started by root, run as nobody")
    parser.add_argument("--wrapper", help="a program that starts each sentry")
    parser.add_argument("--folder", type=pathlib.Path, default=HERE, help="where the tests are, if not here")
    parser.add_argument("--second-tier", action="store_true", help="run the slow tests of real programs instead")
    return parser.parse_intermixed_args()


def install(options, folder):
    """Copies the programs to where any user can execute them."""
    folder.chmod(0o755)
    for program in options.build.glob("sentry*"):
        if program.is_file() and os.access(program, os.X_OK):
            shutil.copy(program, folder)
    support.Settings.sentry = str(folder / "sentry")
    support.Settings.platform = options.platform
    support.Settings.build = options.build.resolve()
    if options.wrapper:
        support.Settings.wrapper = [shutil.copy(options.wrapper, folder)]


def run_tests(options):
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{pattern}*" for pattern in options.patterns] or None
    folder = options.folder.resolve()
    suite = loader.discover(str(folder / "second_tier" if options.second_tier else folder))
    if options.plain_user and os.geteuid() == 0:
        os.setgroups([])
        os.setgid(support.NOBODY)
        os.setuid(support.NOBODY)
    os.chdir("/")
    result = unittest.TextTestRunner(verbosity=2).run(suite)
    return result.wasSuccessful() and result.testsRun > 0


def run_tests_and_exit(options):
    """Removes the tests' temporary folders as a normal exit would, but waits for no thread that they have left."""
    status = 1
    try:
        status = 0 if run_tests(options) else 1
    except Exception:
        traceback.print_exc()
    finally:
        atexit._run_exitfuncs()
        sys.stdout.flush()
        os._exit(status)


def main():
    options = parse_options()
    os.umask(0o022)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = pathlib.Path(tempfile.mkdtemp(prefix="sentry-programs-"))
    try:
        install(options, folder)
        # The child may give up the right to remove the folder.
        child = os.fork()
        if child == 0:
            run_tests_and_exit(options)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    finally:
        shutil.rmtree(folder)


if __name__ == "__main__":
    sys.exit(main())
