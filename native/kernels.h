/* The loops, for every type and operation, and the table FAMILY that lists them under FAMILY_NAME. */
#include "arithmetic.h"

/* X(type, op, name, element bytes, codec, parts, combiner) */
#define EXTREMES(X, type, name, size, codec)                                                                 \
    X(type, WEFT_MAX, max_##name, size, codec, 1, max_##name)                                                \
    X(type, WEFT_MIN, min_##name, size, codec, 1, min_##name)
#define PLAIN(X, type, name, size, codec)                                                                    \
    X(type, WEFT_ADD, add_##name, size, codec, 1, add_##name)                                                \
    EXTREMES(X, type, name, size, codec)
#define NARROW(X, type, name, size, codec)                                                                   \
    X(type, WEFT_ADD, add_##name, size, codec, 4 / size, add_float32)                                        \
    EXTREMES(X, type, name, size, bits)
#define INTEGERS(X, width)                                                                                   \
    PLAIN(X, WEFT_UINT##width, uint##width, width / 8, bits)                                                 \
    EXTREMES(X, WEFT_INT##width, int##width, width / 8, bits)
#define EVERY_KERNEL(X)                                                                                      \
    PLAIN(X, WEFT_FLOAT64, float64, 8, float64)                                                              \
    PLAIN(X, WEFT_FLOAT32, float32, 4, float32)                                                              \
    NARROW(X, WEFT_FLOAT16, float16, 2, float16)                                                             \
    NARROW(X, WEFT_BFLOAT16, bfloat16, 2, bfloat16_unordered)                                                \
    NARROW(X, WEFT_FLOAT8_E4M3, e4m3, 1, e4m3)                                                               \
    NARROW(X, WEFT_FLOAT8_E4M3FN, e4m3fn, 1, e4m3fn)                                                         \
    NARROW(X, WEFT_FLOAT8_E5M2, e5m2, 1, e5m2)                                                               \
    INTEGERS(X, 8) INTEGERS(X, 16) INTEGERS(X, 32) INTEGERS(X, 64)

/* X(type, codec, element bytes) */
#define EVERY_CONVERSION(X)                                                                                  \
    X(WEFT_FLOAT16, float16, 2)                                                                              \
    X(WEFT_BFLOAT16, bfloat16, 2)                                                                            \
    X(WEFT_FLOAT8_E4M3, e4m3, 1)                                                                             \
    X(WEFT_FLOAT8_E4M3FN, e4m3fn, 1)                                                                         \
    X(WEFT_FLOAT8_E5M2, e5m2, 1)

/* The accessors of loops whose last step may be short of a vector. `left` counts the bytes from offset on. */
INLINE vec load_some(const void *base, size_t offset, size_t left) {
    return __builtin_expect(left >= VECTOR_BYTES, 1) ? load(base, offset) : load_part(base, offset, left);
}

INLINE void store_some(void *base, size_t offset, size_t left, vec x) {
    if (__builtin_expect(left >= VECTOR_BYTES, 1))
        store(base, offset, x);
    else
        store_part(base, offset, left, x);
}

INLINE void store_either(void *base, size_t offset, vec x, bool stream) {
    if (stream)
        store_stream(base, offset, x);
    else
        store(base, offset, x);
}

#define EACH_PART(p, count) _Pragma("GCC unroll 4") for (size_t p = 0; p < (count); p++)

/* The main loops take two vectors at a time, which hides the loop's own instructions. */
#define DEFINE_KERNEL(type, op, name, size, codec, count, combine)                                           \
    INLINE parts name##_fold(parts sofar, vec next) {                                                        \
        const parts terms = open_##codec(next);                                                              \
        EACH_PART(p, count) { sofar.part[p] = combine(sofar.part[p], terms.part[p]); }                       \
        return sofar;                                                                                        \
    }                                                                                                        \
    INLINE vec name##_pair(vec a, vec b) { return close_##codec(name##_fold(open_##codec(a), b)); }          \
    static TARGET void name##_many(void *dst, const void *const *srcs, size_t sources, size_t first,         \
                                   size_t n) {                                                               \
        size_t i = first * (size);                                                                           \
        const size_t end = i + n * (size);                                                                   \
        for (; i + 2 * VECTOR_BYTES <= end; i += 2 * VECTOR_BYTES) {                                         \
            parts x = open_##codec(load(srcs[0], i)), y = open_##codec(load(srcs[0], i + VECTOR_BYTES));     \
            for (size_t s = 1; s < sources; s++) {                                                           \
                x = name##_fold(x, load(srcs[s], i));                                                        \
                y = name##_fold(y, load(srcs[s], i + VECTOR_BYTES));                                         \
            }                                                                                                \
            store(dst, i, close_##codec(x));                                                                 \
            store(dst, i + VECTOR_BYTES, close_##codec(y));                                                  \
        }                                                                                                    \
        for (; i < end; i += VECTOR_BYTES) {                                                                 \
            parts x = open_##codec(load_some(srcs[0], i, end - i));                                          \
            for (size_t s = 1; s < sources; s++)                                                             \
                x = name##_fold(x, load_some(srcs[s], i, end - i));                                          \
            store_some(dst, i, end - i, close_##codec(x));                                                   \
        }                                                                                                    \
    }                                                                                                        \
    static TARGET void name##_reduce(void *dst, const void *a, const void *b, size_t n) {                    \
        const size_t end = n * (size);                                                                       \
        size_t i = 0;                                                                                        \
        for (; i + 2 * VECTOR_BYTES <= end; i += 2 * VECTOR_BYTES) {                                         \
            const vec x = name##_pair(load(a, i), load(b, i));                                               \
            const vec y = name##_pair(load(a, i + VECTOR_BYTES), load(b, i + VECTOR_BYTES));                 \
            store(dst, i, x);                                                                                \
            store(dst, i + VECTOR_BYTES, y);                                                                 \
        }                                                                                                    \
        for (; i < end; i += VECTOR_BYTES)                                                                   \
            store_some(dst, i, end - i, name##_pair(load_some(a, i, end - i), load_some(b, i, end - i)));    \
    }                                                                                                        \
    static TARGET void name##_lines(void *dst1, void *dst2, const void *a, const void *b, size_t n,          \
                                    bool stream) {                                                           \
        for (size_t i = 0; i < n * (size); i += VECTOR_BYTES) {                                              \
            const vec x = name##_pair(load(a, i), load(b, i));                                               \
            store_either(dst1, i, x, stream);                                                                \
            if (dst2)                                                                                        \
                store_either(dst2, i, x, stream);                                                            \
        }                                                                                                    \
        if (stream)                                                                                          \
            stream_fence();                                                                                  \
    }

#define DEFINE_CONVERSION(type, codec, size)                                                                 \
    static TARGET void widen_##codec(void *dst, const void *src, size_t n) {                                 \
        for (size_t i = 0; i < n * (size); i += VECTOR_BYTES) {                                              \
            const parts floats = open_##codec(load_some(src, i, n * (size)-i));                              \
            EACH_PART(p, 4 / (size)) {                                                                       \
                const size_t offset = i * (4 / (size)) + p * VECTOR_BYTES;                                   \
                if (offset < 4 * n)                                                                          \
                    store_some(dst, offset, 4 * n - offset, floats.part[p]);                                 \
            }                                                                                                \
        }                                                                                                    \
    }                                                                                                        \
    static TARGET void narrow_##codec(void *dst, const void *src, size_t n) {                                \
        for (size_t i = 0; i < n * (size); i += VECTOR_BYTES) {                                              \
            parts floats = {{{0}}};                                                                          \
            EACH_PART(p, 4 / (size)) {                                                                       \
                const size_t offset = i * (4 / (size)) + p * VECTOR_BYTES;                                   \
                if (offset < 4 * n)                                                                          \
                    floats.part[p] = load_some(src, offset, 4 * n - offset);                                 \
            }                                                                                                \
            store_some(dst, i, n *(size)-i, close_##codec(floats));                                          \
        }                                                                                                    \
    }

EVERY_KERNEL(DEFINE_KERNEL)
EVERY_CONVERSION(DEFINE_CONVERSION)

static TARGET void copy_stream(void *dst, const void *src, size_t bytes) {
    for (size_t i = 0; i < bytes; i += VECTOR_BYTES)
        store_stream(dst, i, load(src, i));
    stream_fence();
}

#define ROW(type, op, name) .ops[type][op] = {name##_reduce, name##_lines, name##_many},
#define KERNEL_ROW(type, op, name, size, codec, count, combine) ROW(type, op, name)
#define CONVERSION_ROW(type, codec, size) .widen[type] = widen_##codec, .narrow[type] = narrow_##codec,
/* Wrapping addition ignores signs. */
#define SIGNED_ADD_ROW(width) ROW(WEFT_INT##width, WEFT_ADD, add_uint##width)
#define EVERY_ROW                                                                                            \
    EVERY_KERNEL(KERNEL_ROW)                                                                                 \
    EVERY_CONVERSION(CONVERSION_ROW)                                                                         \
    SIGNED_ADD_ROW(8) SIGNED_ADD_ROW(16) SIGNED_ADD_ROW(32) SIGNED_ADD_ROW(64)

const weft_family FAMILY = {.name = FAMILY_NAME, .copy_stream = copy_stream, EVERY_ROW};
