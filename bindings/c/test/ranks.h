/* Runs a test as forked ranks. The parent never starts Go, so that it can go on forking. */
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft_comm.h>

#include "check.h"

#define FAILS(call, wanted, words) CHECK(gives(call, wanted, words))
#define OK(call) CHECK(gives(call, WEFT_COMM_OK, ""))
#define RUN(test, ranks) run(#test, test, ranks)

static char name[64];
static int rank, size;
static weft_comm comm;
static volatile sig_atomic_t stop; /* interrupts the calls on comm */

static bool gives(weft_comm_status status, weft_comm_status wanted, const char *words) {
    const weft_comm_error *error = weft_comm_last_error();
    if (status == wanted && (!status || (error->status == status && strstr(error->text, words))))
        return true;
    fprintf(stderr, "rank %d: status %d, want %d; last error: %s\n", rank, status, wanted, error->text);
    return false;
}

static int stopped(void *flag) { return *(volatile sig_atomic_t *)flag; }

static const weft_comm_options options = {.timeout = 30, .interrupted = stopped, .context = (void *)&stop};

static void await_child(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 0);
}

/* With no ranks, the test has one process and joins for itself. */
static void run(const char *title, void (*test)(void), int ranks) {
    pid_t children[WEFT_COMM_MAX_RANKS];
    snprintf(name, sizeof name, "%s-%d", title, getpid());
    fprintf(stderr, "%s\n", title);
    size = ranks ? ranks : 1;
    for (rank = 0; rank < size; rank++) {
        CHECK((children[rank] = fork()) >= 0);
        if (children[rank] == 0) {
            alarm(60);
            if (ranks)
                OK(weft_comm_join(name, rank, size, &options, &comm));
            test();
            _exit(0);
        }
    }
    for (int i = 0; i < size; i++)
        await_child(children[i]);
}
