//go:build ignore

/* Loads the Go library when it is first needed. Go's runtime does not survive a fork, so until then a process
 * is free to fork its ranks, and after that its children get an error in place of a hang. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "request.h"

typedef int entry_point(request *);

static _Atomic(entry_point *) entry;
static bool forked;
static char own_path[PATH_MAX], load_error[1024];
static _Thread_local weft_comm_error last_error;

/* Only a call that fails asks for this, since a library's thread-local storage can be slow to find. */
static weft_comm_error *own_error(void) { return &last_error; }

const weft_comm_error *weft_comm_last_error(void) { return own_error(); }

/* This cannot wait for the first join, by when a relative path may lead elsewhere. */
__attribute__((constructor)) static void find_own_path(void) {
    Dl_info self;
    if (!dladdr(own_path, &self) || !realpath(self.dli_fname, own_path))
        own_path[0] = 0;
}

static void in_child(void) {
    forked = true;
    entry = NULL;
}

/* Go runs every handler that it finds on the thread's alternate stack, and would make one of only 32 KiB. */
enum { SIGNAL_STACK_BYTES = 1 << 20, GUARD_BYTES = 64 << 10 };

/* Is set in each thread that has called Go: to the signal stack that it was given, or else to this key. */
static pthread_key_t prepared;

static void free_signal_stack(void *memory) {
    stack_t current;
    if (memory == &prepared || sigaltstack(NULL, &current))
        return;
    if (current.ss_sp != (char *)memory + GUARD_BYTES ||
        !sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL))
        munmap(memory, GUARD_BYTES + SIGNAL_STACK_BYTES);
}

static void *give_signal_stack(void) {
    stack_t current;
    if (sigaltstack(NULL, &current) || !(current.ss_flags & SS_DISABLE))
        return &prepared;
    char *memory = mmap(NULL, GUARD_BYTES + SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED)
        return &prepared;
    mprotect(memory, GUARD_BYTES, PROT_NONE);
    sigaltstack(&(stack_t){.ss_sp = memory + GUARD_BYTES, .ss_size = SIGNAL_STACK_BYTES}, NULL);
    return memory;
}

/* Lets no handler run until the thread's goroutine has a stack with room for one. */
static void prepare_thread(void) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_setspecific(prepared, give_signal_stack());
    entry(&(request){.call = CALL_FREE, .error = own_error});
    static const int needed_by_go[] = {SIGSEGV, SIGBUS, SIGFPE, SIGURG};
    for (size_t i = 0; i < sizeof needed_by_go / sizeof *needed_by_go; i++)
        sigdelset(&before, needed_by_go[i]);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void load(void) {
    const char *slash = strrchr(own_path, '/');
    if (!slash) {
        snprintf(load_error, sizeof load_error, "weft: cannot find the folder that this library is in");
        return;
    }
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%.*s/libweft_comm_go.so", (int)(slash - own_path), own_path);
    if (pthread_key_create(&prepared, free_signal_stack) || pthread_atfork(NULL, NULL, in_child)) {
        snprintf(load_error, sizeof load_error, "weft: no thread-specific key or memory is left");
        return;
    }

    /* Go's threads inherit this mask, and so leave the program's signals to its own threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    entry = library ? (entry_point *)dlsym(library, "weft_go_submit") : NULL;
    if (!entry)
        snprintf(load_error, sizeof load_error, "weft: %s", dlerror());
}

static weft_comm_status fail(weft_comm_status status, const char *text) {
    last_error = (weft_comm_error){.status = status};
    snprintf(last_error.text, sizeof last_error.text, "%s", text);
    return status;
}

weft_comm_status weft_submit(request *r) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!entry) {
        if (forked)
            return fail(WEFT_COMM_FORKED, "weft: this process was forked from one that had started Weft, and "
                                          "cannot use it: fork before the first join, or spawn the process");
        if (r->call < CALL_JOIN)
            return fail(WEFT_COMM_ARGUMENT, "weft: this process has joined no group");
        pthread_once(&once, load);
        if (!entry)
            return fail(WEFT_COMM_FAILED, load_error);
    }
    if (!pthread_getspecific(prepared))
        prepare_thread();
    r->error = own_error;
    return (weft_comm_status)entry(r);
}
