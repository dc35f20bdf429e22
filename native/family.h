/* The table of unchecked kernels that each instruction set fills. Not installed. */
#ifndef WEFT_FAMILY_H
#define WEFT_FAMILY_H

#include "weft.h"

#include <stdbool.h>

enum { WEFT_TYPES = WEFT_UINT64 + 1, WEFT_OPS = WEFT_MIN + 1 };

/* Counts are in elements. Every NaN that a kernel computes has all its bits set, so the compiler's
 * choice of operand order cannot show. */
typedef struct weft_kernels {
    void (*reduce)(void *dst, const void *a, const void *b, size_t n);
    /* Takes whole 64-byte lines. dst2 may be NULL. Streaming needs aligned destinations, and ends in a fence.
     */
    void (*lines)(void *dst1, void *dst2, const void *a, const void *b, size_t n, bool stream);
    /* Reduces elements first to first + n - 1 of two or more sources. */
    void (*many)(void *dst, const void *const *srcs, size_t sources, size_t first, size_t n);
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
