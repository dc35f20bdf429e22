//go:build ignore

/* The C library's family for any other CPU. Go has portable kernels of its own. */
#define FAMILY weft_family_portable
#define FAMILY_NAME "c/portable"
#define VECTOR_BYTES 16
#define TARGET

#include "vector.h"

#define RESIZE(bits, narrow, wide)                                                                           \
    INLINE pair extend##bits(vec x) {                                                                        \
        const size_t half = VECTOR_BYTES * 4 / bits;                                                         \
        wide low = {0}, high = {0};                                                                          \
        for (size_t i = 0; i < half; i++) {                                                                  \
            low[i] = ((narrow)x)[i];                                                                         \
            high[i] = ((narrow)x)[half + i];                                                                 \
        }                                                                                                    \
        return (pair){(vec)low, (vec)high};                                                                  \
    }                                                                                                        \
    INLINE vec pack##bits(pair x) {                                                                          \
        const size_t half = VECTOR_BYTES * 4 / bits;                                                         \
        narrow packed = {0};                                                                                 \
        for (size_t i = 0; i < half; i++) {                                                                  \
            packed[i] = (uint##bits##_t)((wide)x.low)[i];                                                    \
            packed[half + i] = (uint##bits##_t)((wide)x.high)[i];                                            \
        }                                                                                                    \
        return (vec)packed;                                                                                  \
    }

RESIZE(8, u8v, u16v)
RESIZE(16, u16v, u32v)

/* The bits of floats: the difference of the two exponent biases, float16's least normal value, and 0.5, whose
 * last place is float16's least subnormal. */
enum { REBIAS = (127 - 15) << 23, LEAST_NORMAL = REBIAS + (1 << 23), HALF = 126 << 23, INF = 0x7F800000 };

INLINE vec widen_lanes(vec half) {
    const vec magnitude = half & 0x7FFF;
    const vec subnormal = (vec)((f32v)(magnitude | HALF) - 0.5f);
    const vec special = ((vec)(magnitude >= 0x7C00) & INF) | ((vec)(magnitude > 0x7C00) & 1 << 22);
    return (half & 0x8000) << 16 | special |
           choose((vec)(magnitude < 0x400), subnormal, (magnitude << 13) + REBIAS);
}

INLINE vec narrow_lanes(vec x) {
    const vec magnitude = x & 0x7FFFFFFF;
    const vec subnormal = (vec)((f32v)magnitude + 0.5f) - HALF;
    const vec normal = (magnitude - REBIAS + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    const vec rounded = choose((vec)(magnitude < LEAST_NORMAL), subnormal, normal);
    const vec finite = choose((vec)(rounded < 0x7C00), rounded, (vec){0} + 0x7C00);
    return (x >> 16 & 0x8000) | finite | ((vec)(magnitude > INF) & 0x3FF);
}

static __attribute__((noinline)) pair widen_halves(vec x) {
    const pair halves = extend16(x);
    return (pair){widen_lanes(halves.low), widen_lanes(halves.high)};
}

static __attribute__((noinline)) vec narrow_halves(pair x) {
    return pack16((pair){narrow_lanes(x.low), narrow_lanes(x.high)});
}

/* Inlining these long conversions into every loop would take more time to compile than it saves. */
INLINE pair float16_to_float32(vec x) { return widen_halves(x); }
INLINE vec float32_to_float16(pair x) { return narrow_halves(x); }

INLINE void store_stream(void *base, size_t offset, vec x) { store(base, offset, x); }
INLINE void stream_fence(void) {}

#include "kernels.h"
