#include <stdio.h>
#include <weft_comm.h>

int main(void) {
    weft_comm comm;
    float x[2] = {1, 2};
    if (weft_comm_join_env(NULL, &comm) || weft_comm_all_reduce(comm, x, x, 2, WEFT_FLOAT32, WEFT_ADD)) {
        fprintf(stderr, "%s\n", weft_comm_last_error()->text);
        return 1;
    }
    printf("%g %g\n", x[0], x[1]);
    return weft_comm_close(comm);
}
