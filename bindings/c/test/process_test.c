/* Go's runtime shares the process: forks, signals, the environment and the floating-point mode. */
#include <pthread.h>
#include <sys/time.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "ranks.h"

static void forked_child(void) {
    pid_t child = fork();
    if (child == 0) {
        FAILS(weft_comm_barrier(comm), WEFT_COMM_FORKED, "forked");
        FAILS(weft_comm_close(comm), WEFT_COMM_FORKED, "forked");
        FAILS(weft_comm_join("child", 0, 1, NULL, &comm), WEFT_COMM_FORKED, "forked");
        _exit(0);
    }
    await_child(child);
    OK(weft_comm_barrier(comm));
}

static void changed_environment(void) {
    CHECK(!clearenv());
    FAILS(weft_comm_join_env(NULL, &comm), WEFT_COMM_NO_LAUNCHER, "launcher");
    CHECK(!setenv("WEFT_JOB", name, 1) && !setenv("WEFT_RANK", "0", 1) && !setenv("WEFT_SIZE", "1", 1));
    OK(weft_comm_join_env(NULL, &comm));
    OK(weft_comm_close(comm));
    CHECK(!unsetenv("WEFT_SIZE"));
    FAILS(weft_comm_join_env(NULL, &comm), WEFT_COMM_FAILED, "WEFT_SIZE");
}

static void kernel_from_setenv(void) {
    CHECK(!setenv("WEFT_KERNEL", "abacus", 1));
    FAILS(weft_comm_join(name, 0, 1, NULL, &comm), WEFT_COMM_FAILED, "abacus");
}

/* A signal that the program blocks stays pending, since no thread of Go's takes it. */
static void blocked_signal(void) {
    sigset_t set;
    int number;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    CHECK(!pthread_sigmask(SIG_BLOCK, &set, NULL) && !kill(getpid(), SIGTERM));
    usleep(20000);
    CHECK(!sigwait(&set, &number) && number == SIGTERM);
}

static volatile sig_atomic_t handled;

static void use_stack(int number) {
    volatile char room[24 << 10];
    for (size_t i = 0; i < sizeof room; i++)
        room[i] = (char)number;
    handled++;
}

static void handler_on_the_callers_stack(void) {
    CHECK(signal(SIGALRM, use_stack) != SIG_ERR);
    CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL));
    for (int fewest = 0; fewest < 100;) {
        weft_comm child;
        fewest = handled;
        OK(weft_comm_split(comm, 0, 0, &child));
        OK(weft_comm_all_reduce(child, &fewest, &fewest, 1, WEFT_INT32, WEFT_MIN));
        OK(weft_comm_close(child));
    }
}

static void *first_call(void *calling) {
    int ignored;
    *(volatile bool *)calling = true;
    OK(weft_comm_rank(comm, &ignored));
    *(volatile bool *)calling = false;
    pause();
    return NULL;
}

static void handler_in_a_threads_first_call(void) {
    static volatile bool calling[100];
    CHECK(signal(SIGUSR1, use_stack) != SIG_ERR);
    for (int i = 0; i < 100; i++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, NULL, first_call, (void *)&calling[i]));
        for (int sent = 0; sent < 20 || calling[i]; sent++)
            pthread_kill(thread, SIGUSR1);
        CHECK(!pthread_detach(thread));
    }
    OK(weft_comm_barrier(comm));
}

static void use_much_stack(int number) {
    volatile char room[256 << 10];
    for (size_t i = sizeof room; i > 0; i--)
        room[i - 1] = (char)number;
    handled++;
}

static void large_handler_from_before(void) {
    stack_t none = {.ss_flags = SS_DISABLE}; /* a sanitizer has made one */
    CHECK(!sigaltstack(&none, NULL) && signal(SIGUSR1, use_much_stack) != SIG_ERR);
    OK(weft_comm_join(name, 0, 1, NULL, &comm));
    CHECK(!raise(SIGUSR1) && handled == 1);
}

static void flush_to_zero(void) {
#ifdef __x86_64__
    uint32_t subnormals[100];
    for (int i = 0; i < 100; i++)
        subnormals[i] = 1;
    unsigned flushing = _mm_getcsr() | 0x8040;
    _mm_setcsr(flushing);
    OK(weft_comm_all_reduce(comm, subnormals, subnormals, 100, WEFT_FLOAT32, WEFT_ADD));
    CHECK(subnormals[0] == 2 && subnormals[99] == 2 && _mm_getcsr() >> 6 == flushing >> 6);
#endif
}

int main(void) {
    RUN(forked_child, 2);
    RUN(changed_environment, 0);
    RUN(kernel_from_setenv, 0);
    RUN(blocked_signal, 1);
    RUN(handler_on_the_callers_stack, 2);
    RUN(handler_in_a_threads_first_call, 1);
    RUN(large_handler_from_before, 0);
    RUN(flush_to_zero, 2);
}
