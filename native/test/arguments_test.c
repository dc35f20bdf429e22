/* Bad arguments give the documented status and leave the destination untouched. */
#include "../family.h"
#include "check.h"

#include <stdint.h>
#include <string.h>
#include <weft.h>

static float dst[4] = {7, 7, 7, 7};
static const float src[4] = {1, 2, 3, 4};

static void check_unknown_kernel(void) {
    const void *const srcs[] = {src};
    CHECK(weft_kernel_name() == NULL);
    CHECK(weft_reduce(dst, src, src, 4, WEFT_FLOAT32, WEFT_ADD) == WEFT_ERROR_KERNEL);
    CHECK(weft_reduce_many(dst, srcs, 1, 4, WEFT_FLOAT32, WEFT_ADD) == WEFT_ERROR_KERNEL);
    CHECK(weft_widen(dst, src, 4, WEFT_FLOAT16) == WEFT_ERROR_KERNEL);
    CHECK(weft_narrow(dst, src, 4, WEFT_FLOAT16) == WEFT_ERROR_KERNEL);
    CHECK(strstr(weft_status_string(WEFT_ERROR_KERNEL), "WEFT_KERNEL"));
}

/* The compiler's own detection must agree with the library's. */
static const char *fastest_family(void) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512bw"))
        return "c/avx512";
    return __builtin_cpu_supports("avx2") ? "c/avx2" : "c/portable";
#elif defined(__aarch64__)
    return "c/neon";
#else
    return "c/portable";
#endif
}

static void check_arguments(void) {
    const void *const srcs[] = {src, dst + 1, NULL};
    CHECK(strcmp(weft_kernel_name(), fastest_family()) == 0);

    CHECK(weft_reduce(dst, src, src, 4, (weft_type)WEFT_TYPES, WEFT_ADD) == WEFT_ERROR_TYPE);
    CHECK(weft_reduce(dst, src, src, 4, (weft_type)-1, WEFT_ADD) == WEFT_ERROR_TYPE);
    CHECK(weft_reduce(dst, src, src, 4, WEFT_FLOAT32, (weft_op)WEFT_OPS) == WEFT_ERROR_OP);
    CHECK(weft_reduce(dst, src, src, 4, WEFT_INT32, WEFT_AVG) == WEFT_ERROR_OP);
    CHECK(weft_reduce_many(dst, srcs, 1, 4, WEFT_UINT8, WEFT_AVG) == WEFT_ERROR_OP);
    for (int type = WEFT_FLOAT64; type <= WEFT_FLOAT8_E5M2; type++)
        for (int op = WEFT_AND; op <= WEFT_XOR; op++) {
            CHECK(weft_reduce(dst, src, src, 2, type, op) == WEFT_ERROR_OP);
            CHECK(weft_reduce_many(dst, srcs, 1, 2, type, op) == WEFT_ERROR_OP);
        }
    CHECK(weft_reduce(dst, src, NULL, 4, WEFT_FLOAT32, WEFT_ADD) == WEFT_ERROR_ARGUMENT);
    CHECK(weft_reduce(NULL, src, src, 4, WEFT_FLOAT32, WEFT_ADD) == WEFT_ERROR_ARGUMENT);
    CHECK(weft_reduce(dst, src, src, SIZE_MAX / 4 + 2, WEFT_FLOAT32, WEFT_ADD) == WEFT_ERROR_ARGUMENT);
    CHECK(weft_reduce(dst, dst + 1, src, 2, WEFT_FLOAT32, WEFT_ADD) == WEFT_ERROR_OVERLAP);
    CHECK(weft_reduce(dst + 1, src, dst, 2, WEFT_FLOAT32, WEFT_ADD) == WEFT_ERROR_OVERLAP);

    CHECK(weft_reduce_many(dst, srcs, 0, 1, WEFT_FLOAT32, WEFT_ADD) == WEFT_ERROR_ARGUMENT);
    CHECK(weft_reduce_many(dst, NULL, 2, 1, WEFT_FLOAT32, WEFT_ADD) == WEFT_ERROR_ARGUMENT);
    CHECK(weft_reduce_many(dst, srcs, 3, 1, WEFT_FLOAT32, WEFT_ADD) == WEFT_ERROR_ARGUMENT);
    CHECK(weft_reduce_many(dst, srcs, 2, 2, WEFT_FLOAT32, WEFT_ADD) == WEFT_ERROR_OVERLAP);

    CHECK(weft_widen(dst, src, 4, WEFT_FLOAT32) == WEFT_ERROR_TYPE);
    CHECK(weft_narrow(dst, src, 4, WEFT_INT8) == WEFT_ERROR_TYPE);
    CHECK(weft_widen(dst, NULL, 4, WEFT_BFLOAT16) == WEFT_ERROR_ARGUMENT);
    CHECK(weft_widen(dst, dst + 3, 4, WEFT_FLOAT8_E5M2) == WEFT_ERROR_OVERLAP);
    CHECK(weft_narrow(dst, dst, 4, WEFT_BFLOAT16) == WEFT_ERROR_OVERLAP);

    CHECK(weft_reduce(NULL, NULL, NULL, 0, WEFT_INT8, WEFT_MIN) == WEFT_OK);
    CHECK(weft_reduce_many(NULL, srcs + 2, 1, 0, WEFT_INT8, WEFT_MIN) == WEFT_OK);
    CHECK(weft_widen(NULL, NULL, 0, WEFT_FLOAT16) == WEFT_OK);
    CHECK(weft_narrow(NULL, NULL, 0, WEFT_FLOAT16) == WEFT_OK);
    CHECK(weft_reduce(dst, dst + 2, dst, 2, WEFT_FLOAT32, WEFT_MAX) == WEFT_OK);
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "unknown-kernel") == 0)
        check_unknown_kernel();
    else
        check_arguments();
    for (size_t i = 0; i < 4; i++)
        CHECK(dst[i] == 7);
    return EXIT_SUCCESS;
}
