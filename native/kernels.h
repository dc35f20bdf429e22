/* The loops, for every type and operation, and the table FAMILY that lists them under FAMILY_NAME. */
#include "arithmetic.h"

/* X(type, op, name, element bytes, codec, parts, combiner, last step), for each class of type and kind of
 * operation. Bitwise operations, and arithmetic that wraps, ignore signs, so there a signed type shares the
 * unsigned one's kernels. */
#define PLAIN_ROUNDS(X, type, op, f, name, size, codec)                                                      \
    X(type, op, f##_##name, size, codec, 1, f##_##name, undivided)
#define PLAIN_SELECTS PLAIN_ROUNDS
#define PLAIN_DIVIDES(X, type, op, f, name, size, codec)                                                     \
    X(type, op, f##_##name, size, codec, 1, add_##name, divide_##name)
#define PLAIN_BITWISE(...)
#define UNSIGNED_ROUNDS PLAIN_ROUNDS
#define UNSIGNED_SELECTS PLAIN_ROUNDS
#define UNSIGNED_DIVIDES(...)
#define UNSIGNED_BITWISE(X, type, op, f, name, size, codec) X##_BYTES(type, op, f##_##name, size, f##_bytes)
#define SIGNED_ROUNDS(X, type, op, f, name, ...) X##_SHARED(type, op, f##_u##name, )
#define SIGNED_SELECTS PLAIN_ROUNDS
#define SIGNED_DIVIDES(...)
#define SIGNED_BITWISE SIGNED_ROUNDS
#define NARROW_ROUNDS(X, type, op, f, name, size, codec)                                                     \
    X(type, op, f##_##name, size, codec, 4 / size, f##_float32, undivided)
#define NARROW_SELECTS(X, type, op, f, name, size, codec) PLAIN_SELECTS(X, type, op, f, name, size, bits)
#define NARROW_DIVIDES(X, type, op, f, name, size, codec)                                                    \
    X(type, op, f##_##name, size, codec, 4 / size, add_float32, divide_float32)
#define NARROW_BITWISE(...)

#define ONE_KERNEL(op, f, kind, X, type, class, ...) class##_##kind(X, type, op, f, __VA_ARGS__)
#define TYPE_KERNELS(type, class, name, size, codec, X)                                                      \
    EVERY_OP(ONE_KERNEL, X, type, class, name, size, codec)
#define EVERY_KERNEL(X) EVERY_TYPE(TYPE_KERNELS, X)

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
#define DEFINE_KERNEL(type, op, name, size, codec, count, combine, last)                                     \
    INLINE parts name##_fold(parts sofar, vec next) {                                                        \
        const parts terms = open_##codec(next);                                                              \
        EACH_PART(p, count) { sofar.part[p] = combine(sofar.part[p], terms.part[p]); }                       \
        return sofar;                                                                                        \
    }                                                                                                        \
    INLINE vec name##_close(parts x, size_t divisor) {                                                       \
        EACH_PART(p, count) { x.part[p] = last(x.part[p], divisor); }                                        \
        return close_##codec(x);                                                                             \
    }                                                                                                        \
    INLINE vec name##_pair(vec a, vec b) { return name##_close(name##_fold(open_##codec(a), b), 2); }        \
    static TARGET void name##_many(void *dst, const void *const *srcs, size_t sources, size_t first,         \
                                   size_t n, size_t divisor) {                                               \
        size_t i = first * (size);                                                                           \
        const size_t end = i + n * (size);                                                                   \
        for (; i + 2 * VECTOR_BYTES <= end; i += 2 * VECTOR_BYTES) {                                         \
            parts x = open_##codec(load(srcs[0], i)), y = open_##codec(load(srcs[0], i + VECTOR_BYTES));     \
            for (size_t s = 1; s < sources; s++) {                                                           \
                x = name##_fold(x, load(srcs[s], i));                                                        \
                y = name##_fold(y, load(srcs[s], i + VECTOR_BYTES));                                         \
            }                                                                                                \
            store(dst, i, name##_close(x, divisor));                                                         \
            store(dst, i + VECTOR_BYTES, name##_close(y, divisor));                                          \
        }                                                                                                    \
        for (; i < end; i += VECTOR_BYTES) {                                                                 \
            parts x = open_##codec(load_some(srcs[0], i, end - i));                                          \
            for (size_t s = 1; s < sources; s++)                                                             \
                x = name##_fold(x, load_some(srcs[s], i, end - i));                                          \
            store_some(dst, i, end - i, name##_close(x, divisor));                                           \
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

#define DEFINE_CONVERSION(type, class, name, size, ...)                                                      \
    static TARGET void widen_##name(void *dst, const void *src, size_t n) {                                  \
        for (size_t i = 0; i < n * (size); i += VECTOR_BYTES) {                                              \
            const parts floats = open_##name(load_some(src, i, n * (size)-i));                               \
            EACH_PART(p, 4 / (size)) {                                                                       \
                const size_t offset = i * (4 / (size)) + p * VECTOR_BYTES;                                   \
                if (offset < 4 * n)                                                                          \
                    store_some(dst, offset, 4 * n - offset, floats.part[p]);                                 \
            }                                                                                                \
        }                                                                                                    \
    }                                                                                                        \
    static TARGET void narrow_##name(void *dst, const void *src, size_t n) {                                 \
        for (size_t i = 0; i < n * (size); i += VECTOR_BYTES) {                                              \
            parts floats = {{{0}}};                                                                          \
            EACH_PART(p, 4 / (size)) {                                                                       \
                const size_t offset = i * (4 / (size)) + p * VECTOR_BYTES;                                   \
                if (offset < 4 * n)                                                                          \
                    floats.part[p] = load_some(src, offset, 4 * n - offset);                                 \
            }                                                                                                \
            store_some(dst, i, n *(size)-i, close_##name(floats));                                           \
        }                                                                                                    \
    }

#define DEFINE_KERNEL_SHARED(...)

/* A bitwise operation has one kernel, for bytes. Each width scales its counts and calls that. */
#define DEFINE_KERNEL_BYTES(type, op, name, size, bytes)                                                     \
    static TARGET void name##_many(void *dst, const void *const *srcs, size_t sources, size_t first,         \
                                   size_t n, size_t divisor) {                                               \
        bytes##_many(dst, srcs, sources, (size)*first, (size)*n, divisor);                                   \
    }                                                                                                        \
    static TARGET void name##_reduce(void *dst, const void *a, const void *b, size_t n) {                    \
        bytes##_reduce(dst, a, b, (size)*n);                                                                 \
    }                                                                                                        \
    static TARGET void name##_lines(void *dst1, void *dst2, const void *a, const void *b, size_t n,          \
                                    bool stream) {                                                           \
        bytes##_lines(dst1, dst2, a, b, (size)*n, stream);                                                   \
    }

DEFINE_KERNEL(, , and_bytes, 1, bits, 1, and_bits, undivided)
DEFINE_KERNEL(, , or_bytes, 1, bits, 1, or_bits, undivided)
DEFINE_KERNEL(, , xor_bytes, 1, bits, 1, xor_bits, undivided)
EVERY_KERNEL(DEFINE_KERNEL)
EVERY_NARROW_TYPE(DEFINE_CONVERSION, )

static TARGET void copy_stream(void *dst, const void *src, size_t bytes) {
    for (size_t i = 0; i < bytes; i += VECTOR_BYTES)
        store_stream(dst, i, load(src, i));
    stream_fence();
}

#define KERNEL_ROW(type, op, name, ...) .ops[type][op] = {name##_reduce, name##_lines, name##_many},
#define KERNEL_ROW_SHARED KERNEL_ROW
#define KERNEL_ROW_BYTES KERNEL_ROW
#define CONVERSION_ROW(type, class, name, ...) .widen[type] = widen_##name, .narrow[type] = narrow_##name,
#define EVERY_ROW EVERY_KERNEL(KERNEL_ROW) EVERY_NARROW_TYPE(CONVERSION_ROW, )

const weft_family FAMILY = {.name = FAMILY_NAME, .copy_stream = copy_stream, EVERY_ROW};
