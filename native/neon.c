#include "family.h"

#ifdef __aarch64__
#include <arm_neon.h>

#define FAMILY weft_family_neon
#define FAMILY_NAME "c/neon"
#define VECTOR_BYTES 16
#define TARGET

#include "vector.h"

INLINE pair float16_to_float32(vec x) {
    return (pair){(vec)vcvt_f32_f16(vget_low_f16((float16x8_t)x)), (vec)vcvt_high_f32_f16((float16x8_t)x)};
}

INLINE vec float32_to_float16(pair x) {
    return (vec)vcvt_high_f16_f32(vcvt_f16_f32((float32x4_t)x.low), (float32x4_t)x.high);
}

INLINE pair extend8(vec x) {
    return (pair){(vec)vmovl_u8(vget_low_u8((uint8x16_t)x)), (vec)vmovl_high_u8((uint8x16_t)x)};
}
INLINE pair extend16(vec x) {
    return (pair){(vec)vmovl_u16(vget_low_u16((uint16x8_t)x)), (vec)vmovl_high_u16((uint16x8_t)x)};
}
INLINE vec pack8(pair x) { return (vec)vuzp1q_u8((uint8x16_t)x.low, (uint8x16_t)x.high); }
INLINE vec pack16(pair x) { return (vec)vuzp1q_u16((uint16x8_t)x.low, (uint16x8_t)x.high); }

/* Arm cores notice a run of whole-line stores and stop allocating for it by themselves. */
INLINE void store_stream(void *base, size_t offset, vec x) { store(base, offset, x); }
INLINE void stream_fence(void) {}

/* FMAX and FMIN already treat NaNs and zeros as Weft does. */
#define FLOAT_EXTREMES(bits)                                                                                 \
    COMBINER(max_float##bits, f##bits##v, vmaxq_f##bits(a, b))                                               \
    COMBINER(min_float##bits, f##bits##v, vminq_f##bits(a, b))

#include "kernels.h"
#endif
