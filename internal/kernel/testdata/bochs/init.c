/* The emulated machine's first process: runs the tests with the arguments after "--" on the kernel's
 * command line, prints the verdict, and turns the machine off. */
#include <stdio.h>
#include <sys/reboot.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

static int passes(const char *program, char **arguments, char *variable) {
    if (fork() == 0) {
        execve(program, arguments, (char *[]){variable, NULL});
        _exit(1);
    }
    int status;
    return wait(&status) > 0 && status == 0;
}

int main(int argc, char **argv) {
    (void)argc;
    int failures = !passes("/kernel.test", argv, "WEFT_TEST_KERNELS=asm/avx512 asm/avx2 c/avx512");
    failures += !passes("/reduce.test",
                        (char *[]){"/reduce.test", "-test.v", "-test.short", "-test.run=Into|Overlap", NULL},
                        "WEFT_KERNEL=asm/avx512");
    failures += !passes("/arguments_test", argv, "WEFT_KERNEL=");
    printf("failed programs: %d\n", failures);
    fflush(stdout);
    tcdrain(STDOUT_FILENO);
    return reboot(RB_POWER_OFF);
}
