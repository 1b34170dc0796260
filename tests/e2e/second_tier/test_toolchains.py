"""Compilers, interpreters and package managers."""
import hashlib
import os
import shutil

from debian_source import copy_source
from support import SlowTest, Settings

ANSWER_C = '#include <stdio.h>\nint main(void) { printf("%d\\n", 6 * 7); }\n'


class C(SlowTest):
    def object_digests(self):
        return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in self.work.rglob("*.o")}

    def test_zlib_gives_the_same_objects_as_a_native_build(self):
        build = "./configure && make -j2 && make test"
        copy_source("zlib", Settings.build, self.work)
        self.assertEqual(self.host(["sh", "-c", build]).returncode, 0)
        native = self.object_digests()
        self.assertGreater(len(native), 15)

        shutil.rmtree(self.work)
        copy_source("zlib", Settings.build, self.work)
        self.assertIn("zlib test OK", self.shell(build))
        self.assertEqual(self.object_digests(), native)

    def test_cmake_and_ninja_with_gcc_and_clang(self):
        self.write("answer.c", ANSWER_C)
        self.write("CMakeLists.txt", """
            cmake_minimum_required(VERSION 3.13)
            project(answer C)
            add_executable(answer answer.c)
            enable_testing()
            add_test(answer answer)
        """)
        for compiler in ("gcc", "clang"):
            script = f"CC={compiler} cmake -G Ninja -B {compiler}; cd {compiler}; ninja; ctest; ninja"
            self.assertRegex(self.shell(script), r"(?s)100% tests passed.*no work to do")

    def test_musl_static_and_dynamic(self):
        self.write("threads.c", r"""
            #include <pthread.h>
            #include <stdio.h>
            #include <stdlib.h>
            static void *run(void *status) { *(int *)status = system("exit 3"); return NULL; }
            int main(void)
            {
                pthread_t thread;
                int status;
                pthread_create(&thread, NULL, run, &status);
                pthread_join(thread, NULL);
                printf("%d\n", status >> 8);
            }
        """)
        script = "musl-gcc threads.c -o dynamic; musl-gcc -static threads.c -o static; ./dynamic; ./static"
        self.assertEqual(self.shell(script), "3\n3\n")


class Languages(SlowTest):
    def test_cargo(self):
        self.write("Cargo.toml", '[package]\nname = "sum"\nversion = "0.1.0"\nedition = "2021"\n')
        self.write("src/main.rs", """
            fn sum() -> u32 {
                let threads: Vec<_> = (1..=4).map(|n| std::thread::spawn(move || n)).collect();
                threads.into_iter().map(|thread| thread.join().unwrap()).sum()
            }
            fn main() { println!("sum is {}", sum()); }
            #[test]
            fn adds_up() { assert_eq!(sum(), 10); }
        """)
        self.assertRegex(self.shell("cargo build --offline; target/debug/sum; cargo test --offline"),
                         r"(?s)sum is 10.*1 passed")

    def test_go(self):
        self.write("go.mod", "module example.org/greet\ngo 1.18\n")
        self.write("main.go", """
            package main
            import ("fmt"; "io"; "net"; "net/http")
            func fetch() string {
                listener, _ := net.Listen("tcp", "127.0.0.1:0")
                go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
                    io.WriteString(w, "served")
                }))
                response, _ := http.Get("http://" + listener.Addr().String())
                body, _ := io.ReadAll(response.Body)
                return string(body)
            }
            func main() { fmt.Println(fetch()) }
        """)
        self.write("main_test.go", """
            package main
            import ("runtime"; "testing")
            func TestFetch(t *testing.T) {
                // The collector can stop this goroutine only by a signal.
                go func() { for {} }()
                runtime.Gosched()
                runtime.GC()
                if fetch() != "served" { t.Fail() }
            }
        """)
        self.assertRegex(self.shell("go build; ./greet; go test"), r"\Aserved\nPASS\nok")

    def test_java(self):
        self.write("Main.java", """
            public class Main {
                public static void main(String[] arguments) throws Exception {
                    System.out.println(java.util.stream.LongStream.rangeClosed(1, 1000000).parallel().sum());
                    System.out.println(new ProcessBuilder("sh", "-c", "exit 3").start().waitFor());
                    System.out.println(new java.util.Scanner(System.in).nextLine());
                    try { ((Object) null).hashCode(); } catch (NullPointerException e) { System.out.println("null"); }
                }
            }
        """)
        self.assertEqual(self.shell("javac Main.java; java Main", input="line\n"), "500000500000\n3\nline\nnull\n")

    def test_node_and_npm(self):
        self.write("greeting/package.json", '{"name": "greeting", "version": "1.0.0"}')
        self.write("greeting/index.js", 'module.exports = "hello";')
        self.write("package.json", '{"name": "app", "version": "1.0.0", "scripts": {"test": "node test.js"}}')
        self.write("test.js", """
            const http = require("http");
            const server = http.createServer((_, response) => response.end(require("greeting")));
            server.listen(0, "127.0.0.1", () => http.get({host: "127.0.0.1", port: server.address().port}, reply =>
                reply.on("data", data => {
                    process.stdout.write(require("child_process").execSync("tr a-z A-Z", {input: data}));
                    process.exit();
                })));
        """)
        script = "npm pack ./greeting >&2; npm install --offline --no-audit ./greeting-1.0.0.tgz >&2; npm test -s"
        self.assertEqual(self.shell(script, "--env", "npm_config_update_notifier=false"), "HELLO")

    def test_python_venv_and_pip(self):
        information = "wheel/greet-1.0.dist-info"
        self.write("wheel/greet.py", 'def main(): print("hello")')
        self.write(f"{information}/METADATA", "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n")
        self.write(f"{information}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        self.write(f"{information}/entry_points.txt", "[console_scripts]\ngreet = greet:main\n")
        self.write(f"{information}/RECORD", "")
        self.assertEqual(self.shell("""
            python3 -m zipfile -c greet-1.0-py3-none-any.whl wheel/*
            python3 -m venv venv
            venv/bin/pip -q install --no-index ./*.whl
            venv/bin/greet
        """), "hello\n")

    def test_perl(self):
        self.write("t/work.t", r"""
            use Test::More tests => 3; use File::Temp "tempfile"; use Fcntl ":flock";
            my ($file) = tempfile(); ok(flock($file, LOCK_EX));
            if (open(my $child, "-|")) { is(<$child>, "forked") } else { print "forked"; exit }
            eval { local $SIG{ALRM} = sub { die "alarm\n" }; alarm 1; sleep 1000 }; is($@, "alarm\n");
        """)
        self.assertIn("Result: PASS", self.output("prove"))


class Rewriting(SlowTest):
    """Programs that make their own syscalls. Each ends by copying its /proc/self/maps to stderr."""

    def assert_rewriting_changes_nothing(self, program):
        self.require_rewriting()
        native = self.host([program])
        self.assertEqual(native.returncode, 0, native.stderr)
        self.assertTrue(native.stdout)
        for options in ([], ["--no-rewrite"]):
            result = self.sentry(*options, program)
            self.assertEqual((result.returncode, result.stdout), (0, native.stdout), result.stderr)
            self.assertEqual("[trampolines]" in result.stderr, not options)

    def test_go(self):
        self.write("busy.go", """
            package main
            import ("crypto/sha256"; "fmt"; "io"; "os"; "runtime"; "time")
            func relay(seed int, digest chan<- []byte) {
                reader, writer, _ := os.Pipe()
                go func() {
                    for i := 0; i < 5000; i++ {
                        fmt.Fprintln(writer, seed*i)
                        if i%50 == 0 { time.Sleep(time.Microsecond); runtime.GC() }
                    }
                    writer.Close()
                }()
                hash := sha256.New()
                io.Copy(hash, reader)
                digest <- hash.Sum(nil)
            }
            func main() {
                // The collector can stop this goroutine only by a signal.
                go func() { for {} }()
                var digests [4]chan []byte
                for i := range digests { digests[i] = make(chan []byte); go relay(i, digests[i]) }
                for _, digest := range digests { fmt.Printf("%x\\n", <-digest) }
                maps, _ := os.ReadFile("/proc/self/maps")
                os.Stderr.Write(maps)
            }
        """)
        self.shell("go build busy.go")
        self.assert_rewriting_changes_nothing("./busy")

    def test_musl(self):
        self.write("busy.c", r"""
            #include <pthread.h>
            #include <signal.h>
            #include <stdio.h>
            #include <unistd.h>
            static int ends[2];
            static volatile sig_atomic_t signals;
            static void count(int number) { signals++; }
            static void *produce(void *unused)
            {
                for (long i = 0; i < 20000; i++)
                    if (write(ends[1], &i, sizeof i) != sizeof i || (i % 10 == 0 && raise(SIGUSR1)))
                        _exit(1);
                /* Cancelling looks at where in the C library the thread was interrupted. */
                for (;;)
                    write(ends[1], "", 1);
            }
            int main(void)
            {
                pthread_t thread;
                void *end;
                unsigned long digest = 0;
                signal(SIGUSR1, count);
                pipe(ends);
                pthread_create(&thread, NULL, produce, NULL);
                for (long i = 0, value; i < 20000 && read(ends[0], &value, sizeof value) == sizeof value; i++)
                    digest = 31 * digest + value;
                pthread_cancel(thread);
                pthread_join(thread, &end);
                printf("%lx %d %d\n", digest, signals, end == PTHREAD_CANCELED);
                FILE *maps = fopen("/proc/self/maps", "r");
                for (char line[512]; fgets(line, sizeof line, maps);)
                    fputs(line, stderr);
            }
        """)
        self.shell("musl-gcc -O2 busy.c -o dynamic; musl-gcc -O2 -static busy.c -o static")
        self.assert_rewriting_changes_nothing("./dynamic")
        self.assert_rewriting_changes_nothing("./static")


class Packages(SlowTest):
    def test_dpkg_installs_as_root(self):
        self.write("package/DEBIAN/control", "Package: sentry-greeting\nVersion: 1\nArchitecture: all\n"
                                             "Maintainer: A <a@example.org>\nDescription: A test\n")
        self.write("package/DEBIAN/postinst", "#!/bin/sh\necho configured >/etc/sentry-greeting\n", 0o755)
        self.write("package/usr/bin/sentry-greeting", "#!/bin/sh\ncat /etc/sentry-greeting\n", 0o755)
        script = "dpkg-deb -b --root-owner-group package p.deb >&2; dpkg -i p.deb >&2; sentry-greeting"
        self.assertEqual(self.shell(script, "--user", "root", "--overlay", "/var/lib/dpkg", "--tmpfs", "/var/log"),
                         "configured\n")
        self.assertFalse(os.path.exists("/usr/bin/sentry-greeting"))
