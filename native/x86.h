/* The primitives of AVX2 and AVX-512, which differ only in width.
 * WIDE names an intrinsic on whole vectors; LOW, HIGH and JOIN go between those and their halves. */
#include "vector.h"

INLINE pair float16_to_float32(vec x) {
    return (pair){(vec)WIDE(cvtph_ps)(LOW(x)), (vec)WIDE(cvtph_ps)(HIGH(x))};
}

INLINE vec float32_to_float16(pair x) {
    return (vec)JOIN(WIDE(cvtps_ph)((wide_floats)x.low, _MM_FROUND_TO_NEAREST_INT),
                     WIDE(cvtps_ph)((wide_floats)x.high, _MM_FROUND_TO_NEAREST_INT));
}

INLINE pair extend8(vec x) {
    return (pair){(vec)WIDE(cvtepu8_epi16)(LOW(x)), (vec)WIDE(cvtepu8_epi16)(HIGH(x))};
}
INLINE pair extend16(vec x) {
    return (pair){(vec)WIDE(cvtepu16_epi32)(LOW(x)), (vec)WIDE(cvtepu16_epi32)(HIGH(x))};
}

/* Packing works within 16-byte lanes, and so interleaves its operands. */
INLINE vec pack8(pair x) { return (vec)SEPARATE(WIDE(packus_epi16)((wide_bits)x.low, (wide_bits)x.high)); }
INLINE vec pack16(pair x) { return (vec)SEPARATE(WIDE(packus_epi32)((wide_bits)x.low, (wide_bits)x.high)); }

INLINE void store_stream(void *base, size_t offset, vec x) {
    WIDE(stream_ps)((float *)((char *)base + offset), (wide_floats)x);
}

INLINE void stream_fence(void) { _mm_sfence(); }

/* The instructions return their second operand for a NaN or two zeros. Run both ways round, the intersection
 * of their results gives max the +0, and the union gives min the -0 and the NaN. */
#define EXTREME32(name, a, b) (vec) WIDE(name##_ps)(a, b)
#define EXTREME64(name, a, b) (vec) WIDE(name##_pd)(a, b)
#define FLOAT_EXTREMES(bits)                                                                                 \
    COMBINER(max_float##bits, f##bits##v,                                                                    \
             (EXTREME##bits(max, a, b) & EXTREME##bits(max, b, a)) | nan_mask##bits(x) | nan_mask##bits(y))  \
    COMBINER(min_float##bits, f##bits##v, EXTREME##bits(min, a, b) | EXTREME##bits(min, b, a))

#include "kernels.h"
