/* The types, the operations, and the table of unchecked kernels that each instruction set fills.
 * Not installed. */
#ifndef WEFT_FAMILY_H
#define WEFT_FAMILY_H

#include "weft.h"

#include <stdbool.h>

/* X(constant, class, name, element bytes, the codec in which its arithmetic is done, ...) */
#define EVERY_NARROW_TYPE(X, ...)                                                                            \
    X(WEFT_FLOAT16, NARROW, float16, 2, float16, __VA_ARGS__)                                                \
    X(WEFT_BFLOAT16, NARROW, bfloat16, 2, bfloat16_unordered, __VA_ARGS__)                                   \
    X(WEFT_FLOAT8_E4M3, NARROW, e4m3, 1, e4m3, __VA_ARGS__)                                                  \
    X(WEFT_FLOAT8_E4M3FN, NARROW, e4m3fn, 1, e4m3fn, __VA_ARGS__)                                            \
    X(WEFT_FLOAT8_E5M2, NARROW, e5m2, 1, e5m2, __VA_ARGS__)
#define EVERY_TYPE(X, ...)                                                                                   \
    X(WEFT_FLOAT64, PLAIN, float64, 8, float64, __VA_ARGS__)                                                 \
    X(WEFT_FLOAT32, PLAIN, float32, 4, float32, __VA_ARGS__)                                                 \
    EVERY_NARROW_TYPE(X, __VA_ARGS__)                                                                        \
    INTEGER_TYPES(X, 8, __VA_ARGS__)                                                                         \
    INTEGER_TYPES(X, 16, __VA_ARGS__)                                                                        \
    INTEGER_TYPES(X, 32, __VA_ARGS__)                                                                        \
    INTEGER_TYPES(X, 64, __VA_ARGS__)
#define INTEGER_TYPES(X, width, ...)                                                                         \
    X(WEFT_UINT##width, UNSIGNED, uint##width, width / 8, bits, __VA_ARGS__)                                 \
    X(WEFT_INT##width, SIGNED, int##width, width / 8, bits, __VA_ARGS__)

/* X(constant, name, kind, ...). A kind ROUNDS floats and wraps integers, SELECTS an operand, DIVIDES a sum
 * or is BITWISE. */
#define EVERY_OP(X, ...)                                                                                     \
    X(WEFT_ADD, add, ROUNDS, __VA_ARGS__)                                                                    \
    X(WEFT_MAX, max, SELECTS, __VA_ARGS__)                                                                   \
    X(WEFT_MIN, min, SELECTS, __VA_ARGS__)                                                                   \
    X(WEFT_AVG, avg, DIVIDES, __VA_ARGS__)                                                                   \
    X(WEFT_PROD, prod, ROUNDS, __VA_ARGS__)                                                                  \
    X(WEFT_AND, and, BITWISE, __VA_ARGS__)                                                                   \
    X(WEFT_OR, or, BITWISE, __VA_ARGS__)                                                                     \
    X(WEFT_XOR, xor, BITWISE, __VA_ARGS__)

#define COUNT(...) +1
enum { WEFT_TYPES = EVERY_TYPE(COUNT, ), WEFT_OPS = EVERY_OP(COUNT, ) };

/* Counts are in elements. Every NaN that a kernel computes has all its bits set, so the compiler's
 * choice of operand order cannot show. */
typedef struct weft_kernels {
    void (*reduce)(void *dst, const void *a, const void *b, size_t n);
    /* Takes whole 64-byte lines. dst2 may be NULL. Streaming needs aligned destinations, and ends in a fence.
     */
    void (*lines)(void *dst1, void *dst2, const void *a, const void *b, size_t n, bool stream);
    /* Reduces elements first to first + n - 1 of two or more sources. An average also takes one source, and
     * divides the sum by divisor. */
    void (*many)(void *dst, const void *const *srcs, size_t sources, size_t first, size_t n, size_t divisor);
} weft_kernels;

typedef void (*weft_unary)(void *dst, const void *src, size_t n);

typedef struct weft_family {
    const char *name;
    weft_kernels ops[WEFT_TYPES][WEFT_OPS];
    weft_unary widen[WEFT_TYPES], narrow[WEFT_TYPES];
    /* Copies whole lines, counted in bytes, to an aligned destination. */
    weft_unary copy_stream;
} weft_family;

extern const weft_family weft_family_avx2, weft_family_avx512, weft_family_neon, weft_family_portable;

#endif
