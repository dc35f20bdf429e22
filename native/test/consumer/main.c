#include <stdio.h>
#include <weft.h>

int main(void) {
    float sums[] = {1, 2, 3}, terms[] = {10, 20, 30};
    weft_status status = weft_reduce(sums, sums, terms, 3, WEFT_FLOAT32, WEFT_ADD);
    if (status != WEFT_OK) {
        fprintf(stderr, "%s\n", weft_status_string(status));
        return 1;
    }
    printf("%g %g %g\n", sums[0], sums[1], sums[2]);
    return 0;
}
