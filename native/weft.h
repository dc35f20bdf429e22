/* libweft: element-wise reductions and narrow-float conversions on the CPU's vector units.
 *
 * The fastest kernels that the CPU and the operating system support are chosen at the first call. The
 * environment variable WEFT_KERNEL forces one of c/avx512, c/avx2, c/neon and c/portable. All give the same
 * bits. No result depends on the calling thread's flush-to-zero or rounding mode, which calls leave as it
 * was.
 *
 * Every function is thread-safe and allocates nothing. Counts are in elements. Buffers need no alignment or
 * padding, and may be NULL when the count is 0. After an error the destination is untouched. */
#ifndef WEFT_H
#define WEFT_H

#include <stddef.h>

#if defined(__GNUC__)
#define WEFT_API __attribute__((visibility("default")))
#else
#define WEFT_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Element types. The narrow floats, WEFT_FLOAT16 to WEFT_FLOAT8_E5M2, are stored as their bit patterns. */
typedef enum weft_type {
    WEFT_FLOAT64 = 0,
    WEFT_FLOAT32 = 1,
    WEFT_FLOAT16 = 2,       /* IEEE 754 half precision */
    WEFT_BFLOAT16 = 3,      /* the upper half of a float */
    WEFT_FLOAT8_E4M3 = 4,   /* largest finite value 240; has infinities */
    WEFT_FLOAT8_E4M3FN = 5, /* largest value 448; overflow gives NaN */
    WEFT_FLOAT8_E5M2 = 6,   /* largest finite value 57344; has infinities */
    WEFT_INT8 = 7,
    WEFT_INT16 = 8,
    WEFT_INT32 = 9,
    WEFT_INT64 = 10,
    WEFT_UINT8 = 11,
    WEFT_UINT16 = 12,
    WEFT_UINT32 = 13,
    WEFT_UINT64 = 14
} weft_type;

/* Operations. The payload of a NaN result is unspecified, but the same from every kernel family. */
typedef enum weft_op {
    WEFT_ADD = 0,  /* Integers wrap. Narrow floats are added as float and rounded to nearest even. */
    WEFT_MAX = 1,  /* A NaN in either operand gives NaN, and -0 is less than +0. */
    WEFT_MIN = 2,  /* Likewise. */
    WEFT_AVG = 3,  /* Floats only: the sum, divided by the number of sources before it is narrowed. */
    WEFT_PROD = 4, /* As WEFT_ADD, multiplying. */
    WEFT_AND = 5,  /* Integers only: C's &. */
    WEFT_OR = 6,   /* Integers only: C's |. */
    WEFT_XOR = 7   /* Integers only: C's ^. */
} weft_op;

typedef enum weft_status {
    WEFT_OK = 0,
    WEFT_ERROR_TYPE = 1,     /* an unknown type, or one that is not a narrow float where one is needed */
    WEFT_ERROR_OP = 2,       /* an unknown operation, WEFT_AVG of integers, or a bitwise one of floats */
    WEFT_ERROR_ARGUMENT = 3, /* a NULL buffer, no sources, or a count too large for memory */
    WEFT_ERROR_OVERLAP = 4,  /* the destination overlaps a source in a way that is not allowed */
    WEFT_ERROR_KERNEL = 5    /* WEFT_KERNEL names no family that this machine can run */
} weft_status;

/* Sets dst[i] = op(a[i], b[i]). dst may be exactly a or b, and must not otherwise overlap them. */
WEFT_API weft_status weft_reduce(void *dst, const void *a, const void *b, size_t count, weft_type type,
                                 weft_op op);

/* Sets dst[i] = op(...op(op(srcs[0][i], srcs[1][i]), srcs[2][i])...) for one or more sources. Narrow floats
 * accumulate as float and are rounded once. WEFT_AVG divides the sum of all sources by their number.
 * dst may be exactly a source, and must not otherwise overlap one. */
WEFT_API weft_status weft_reduce_many(void *dst, const void *const *srcs, size_t sources, size_t count,
                                      weft_type type, weft_op op);

/* Converts narrow floats of the given type to float, exactly. The buffers must not overlap. */
WEFT_API weft_status weft_widen(float *dst, const void *src, size_t count, weft_type type);

/* Rounds floats to nearest even in the given narrow type. Subnormals are kept; overflow gives infinity, or
 * NaN in WEFT_FLOAT8_E4M3FN. The buffers must not overlap. */
WEFT_API weft_status weft_narrow(void *dst, const float *src, size_t count, weft_type type);

/* Returns the bytes in one element, or 0 for an unknown type. */
WEFT_API size_t weft_type_size(weft_type type);

/* Returns the name of the kernel family in use, such as "c/avx2", or NULL when calls give WEFT_ERROR_KERNEL.
 */
WEFT_API const char *weft_kernel_name(void);

/* Returns a description of a status, in static storage. */
WEFT_API const char *weft_status_string(weft_status status);

#ifdef __cplusplus
}
#endif

#endif
