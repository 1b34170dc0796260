"""Everyday programs doing real work."""
import hashlib
import os
import shutil

from support import SandboxTest


class Programs(SandboxTest):
    def assert_same_as_native(self, *command):
        native = self.host(command, cwd=self.outside)
        self.assertEqual((native.returncode, native.stderr), (0, ""))
        self.assertEqual(self.output(*command), native.stdout)

    def test_bash_pipelines_and_jobs(self):
        self.assert_same_as_native("bash", "-c", r"""
            seq 1000 | grep 7 | sort -r | uniq | wc -l
            diff <(echo a) <(echo b); echo "diff $?"
            cat <<<"here string"
            yes | head -n2; echo "${PIPESTATUS[@]}"
            coproc cat; echo round >&"${COPROC[1]}"; read -r line <&"${COPROC[0]}"; echo "$line"
            trap 'echo trapped' USR1; kill -USR1 $$
            exec 2>/dev/null; set -m
            sleep 1000 & kill -STOP $!; wait $!; echo "stopped $?"
            kill -KILL $!; (exit 3) & wait $!; echo "exited $?"
        """)

    def test_coreutils(self):
        self.assert_same_as_native("sh", "-ec", r"""
            mkdir -p a/b; seq 50000 >a/b/f; cp -a a c; ln a/b/f hard; ln -s a/b/f soft; mv c/b/f c/g; rmdir c/b
            chmod 640 hard; touch -d @1000000000 hard; truncate -s 1000 c/g; install -m 700 soft tool
            dd if=hard of=part bs=512 skip=3 count=2 status=none; split -l 20000 hard piece; mkfifo fifo
            echo through >fifo & cat fifo; rm fifo
            stat -c '%n %s %a %h %Y' hard; readlink soft; tar cf - a c | tar tf - | sort
            find . -type f | sort | xargs sha256sum; timeout 0.01 sleep 1000 || echo "timeout $?"; rm -r ./*; ls -A
        """)

    def test_static_busybox(self):
        self.assert_same_as_native("busybox", "sh", "-ec", """
            busybox seq 100 | busybox awk '{sum += $1} END {print sum}' >sum
            busybox gzip sum; busybox zcat sum.gz | busybox sed s/0/o/g; busybox ls
        """)

    def test_python_with_threads_and_subprocesses(self):
        self.assertEqual(self.python("""
            import concurrent.futures, subprocess
            def square(n):
                return int(subprocess.run(["expr", str(n), "*", str(n)], capture_output=True).stdout)
            with concurrent.futures.ThreadPoolExecutor(4) as pool:
                print(sum(pool.map(square, range(1, 21))))
            with concurrent.futures.ProcessPoolExecutor(2) as pool:
                print(sum(pool.map(abs, range(-10, 0))))
        """), "2870\n55\n")

    def test_git(self):
        self.write("file", "text\n")
        self.shell("git init -q; git add .; git -c user.name=A -c user.email=a@example.org commit -qm First; git gc -q")
        self.assertEqual(self.host(["git", "log", "--format=%s", "--name-only"]).stdout.split(), ["First", "file"])
        self.assertEqual(self.host(["git", "fsck", "--strict"]).returncode, 0)

    def test_make_gives_the_same_files_as_a_native_build(self):
        def digests():
            return {name: hashlib.sha256((self.work / "out" / name).read_bytes()).hexdigest()
                    for name in os.listdir(self.work / "out")}

        self.write("main.c", '#include <stdio.h>\nint answer(void);\nint main(void) { printf("%d", answer()); }\n')
        self.write("answer.c", "int answer(void) { return 42; }\n")
        self.write("Makefile", "out/program: out/main.o out/answer.o\n\tcc $^ -o $@\n"
                               "out/%.o: %.c\n\tmkdir -p out && cc -O2 -g -c $< -o $@\n")
        self.assertEqual(self.host(["make", "-j2"]).returncode, 0)
        native = digests()
        shutil.rmtree(self.work / "out")
        self.assertEqual(self.shell("make -s -j2; out/program"), "42")
        self.assertEqual(digests(), native)
