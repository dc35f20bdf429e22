/* Vector types for one instruction set, in the vector extensions of GCC and Clang.
 *
 * A family's file defines VECTOR_BYTES and TARGET, includes this header, supplies the primitives declared at
 * its end, and includes kernels.h. TARGET enables the instruction set function by function, because cgo
 * gives every file the same flags. */
#include "family.h"

#include <stdint.h>
#include <string.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "Weft's kernels need NaNs, infinities and signed zeros: build them without -ffast-math"
#endif

#define INLINE static inline __attribute__((always_inline)) TARGET
#define VECTOR __attribute__((vector_size(VECTOR_BYTES)))

typedef uint8_t u8v VECTOR;
typedef uint16_t u16v VECTOR;
typedef uint32_t u32v VECTOR;
typedef uint64_t u64v VECTOR;
typedef int8_t i8v VECTOR;
typedef int16_t i16v VECTOR;
typedef int32_t i32v VECTOR;
typedef int64_t i64v VECTOR;
typedef float f32v VECTOR;
typedef double f64v VECTOR;

/* A vector of bits, whatever its lanes. */
typedef u32v vec;

/* The same elements in two vectors with lanes twice as wide, in order. */
typedef struct {
    vec low, high;
} pair;

INLINE vec load(const void *base, size_t offset) {
    vec x;
    memcpy(&x, (const char *)base + offset, sizeof x);
    return x;
}

INLINE void store(void *base, size_t offset, vec x) { memcpy((char *)base + offset, &x, sizeof x); }

/* The partial forms touch only that many bytes, fewer than a vector. */
static __attribute__((noinline)) TARGET vec load_part(const void *base, size_t offset, size_t bytes) {
    vec x = {0};
    memcpy(&x, (const char *)base + offset, bytes);
    return x;
}

INLINE void store_part(void *base, size_t offset, size_t bytes, vec x) {
    memcpy((char *)base + offset, &x, bytes);
}

/* Each lane of mask is all ones or all zeros, as a comparison gives. */
INLINE vec choose(vec mask, vec yes, vec no) { return (mask & yes) | (~mask & no); }

INLINE pair float16_to_float32(vec x);
INLINE vec float32_to_float16(pair x);
/* Zero-extend lanes, and back; the high halves of the wide lanes are zero. */
INLINE pair extend8(vec x);
INLINE vec pack8(pair x);
INLINE pair extend16(vec x);
INLINE vec pack16(pair x);
INLINE void store_stream(void *base, size_t offset, vec x);
INLINE void stream_fence(void);
