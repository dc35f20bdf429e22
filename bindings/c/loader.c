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

static void load(void) {
    const char *slash = strrchr(own_path, '/');
    if (!slash) {
        snprintf(load_error, sizeof load_error, "weft: cannot find the folder that this library is in");
        return;
    }
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%.*s/libweft_comm_go.so", (int)(slash - own_path), own_path);
    if (pthread_atfork(NULL, NULL, in_child)) {
        snprintf(load_error, sizeof load_error, "weft: no memory to watch for forks");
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
    r->error = own_error;
    return (weft_comm_status)entry(r);
}
