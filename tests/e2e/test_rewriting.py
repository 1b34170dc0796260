"""Hot call sites are rewritten, unless --no-rewrite is given."""
from support import SandboxTest

# Prints whether each kind of site has changed, after one call and after many.
SITES_C = r"""
    #include <stdio.h>
    #include <string.h>
    #include <unistd.h>
    __asm__(".text; .balign 256, 0xcc; .skip 64, 0xcc\n"
            "constant: mov $39, %eax; syscall; ret; .balign 16, 0xcc\n"
            "variable: mov %edi, %eax; syscall; ret; .balign 16, 0xcc\n");
    long constant(long), variable(long);
    static void report(long (*site)(long), int calls)
    {
        char before[16];
        memcpy(before, site, sizeof before);
        const long pid = getpid();
        while (calls--)
            if (site(39) != pid)
                _exit(1);
        puts(memcmp(before, site, sizeof before) ? "changed" : "same");
    }
    int main(void)
    {
        report(constant, 1);
        report(variable, 1);
        report(constant, 1000);
        report(variable, 1000);
    }
"""


class Rewriting(SandboxTest):
    def setUp(self):
        super().setUp()
        self.require_rewriting()

    def test_both_kinds_of_site_change_once_they_are_hot(self):
        self.write("sites.c", SITES_C)
        self.assertEqual(self.host(["cc", "sites.c", "-o", "sites"]).returncode, 0)
        self.assertEqual(self.output("./sites").split(), ["same", "same", "changed", "changed"])
        self.assertEqual(self.output("--no-rewrite", "./sites").split(), ["same"] * 4)

    def test_the_c_library_is_rewritten(self):
        program = """
            import os
            for _ in range(1000):
                os.getppid()
            print("[trampolines]" in open("/proc/self/maps").read())
        """
        self.assertEqual(self.python(program), "True\n")
        self.assertEqual(self.python(program, "--no-rewrite"), "False\n")
