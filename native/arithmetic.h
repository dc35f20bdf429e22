/* What the kernels compute on one vector. */

#define COMBINER(name, lanes, expression)                                                                    \
    INLINE vec name(vec x, vec y) {                                                                          \
        const lanes a = (lanes)x, b = (lanes)y;                                                              \
        return (vec)(expression);                                                                            \
    }

#define INTEGER_COMBINERS(bits)                                                                              \
    COMBINER(add_uint##bits, u##bits##v, a + b)                                                              \
    COMBINER(prod_uint##bits, u##bits##v, a *b)                                                              \
    COMBINER(max_uint##bits, u##bits##v, choose((vec)(a > b), x, y))                                         \
    COMBINER(min_uint##bits, u##bits##v, choose((vec)(a > b), y, x))                                         \
    COMBINER(max_int##bits, i##bits##v, choose((vec)(a > b), x, y))                                          \
    COMBINER(min_int##bits, i##bits##v, choose((vec)(a > b), y, x))

INTEGER_COMBINERS(8)
INTEGER_COMBINERS(16)
INTEGER_COMBINERS(32)
INTEGER_COMBINERS(64)

INLINE vec and_bits(vec x, vec y) { return x & y; }
INLINE vec or_bits(vec x, vec y) { return x | y; }
INLINE vec xor_bits(vec x, vec y) { return x ^ y; }

#define FLOAT_COMBINERS(bits)                                                                                \
    COMBINER(add_float##bits, f##bits##v, a + b)                                                             \
    COMBINER(prod_float##bits, f##bits##v, a *b)                                                             \
    INLINE vec nan_mask##bits(vec x) { return (vec)((f##bits##v)x != (f##bits##v)x); }

FLOAT_COMBINERS(32)
FLOAT_COMBINERS(64)

/* The last step before an accumulator is closed. The compiler turns a division by 2 into a multiplication. */
INLINE vec undivided(vec x, size_t divisor __attribute__((unused))) { return x; }
INLINE vec divide_float32(vec x, size_t divisor) { return (vec)((f32v)x / (float)(ptrdiff_t)divisor); }
INLINE vec divide_float64(vec x, size_t divisor) { return (vec)((f64v)x / (double)(ptrdiff_t)divisor); }

/* Floats compare as signed integers, in reverse where both are negative. Magnitudes above `largest`
 * are NaNs. */
#define BITWISE_EXTREME(name, bits, largest, greater, lesser)                                                \
    COMBINER(name, i##bits##v,                                                                               \
             choose((vec)((a > b) ^ ((a & b) < 0)), greater, lesser) |                                       \
                 (vec)(((a & INT##bits##_MAX) > largest) | ((b & INT##bits##_MAX) > largest)))
#define BITWISE_EXTREMES(type, bits, largest)                                                                \
    BITWISE_EXTREME(max_##type, bits, largest, x, y)                                                         \
    BITWISE_EXTREME(min_##type, bits, largest, y, x)

BITWISE_EXTREMES(float16, 16, 0x7C00)
BITWISE_EXTREMES(bfloat16, 16, 0x7F80)
BITWISE_EXTREMES(e4m3, 8, 0x78)
BITWISE_EXTREMES(e4m3fn, 8, 0x7E)
BITWISE_EXTREMES(e5m2, 8, 0x7C)

/* A family may have instructions for the wide floats. */
#ifdef FLOAT_EXTREMES
FLOAT_EXTREMES(32)
FLOAT_EXTREMES(64)
#else
BITWISE_EXTREMES(float32, 32, 0x7F800000)
BITWISE_EXTREMES(float64, 64, 0x7FF0000000000000)
#endif

/* A codec opens a vector of elements into the parts in which they accumulate, and closes those again. */
typedef struct {
    vec part[4];
} parts;

INLINE parts open_bits(vec x) { return (parts){{x}}; }
INLINE vec close_bits(parts x) { return x.part[0]; }
INLINE parts open_float32(vec x) { return open_bits(x); }
INLINE vec close_float32(parts x) { return x.part[0] | nan_mask32(x.part[0]); }
INLINE parts open_float64(vec x) { return open_bits(x); }
INLINE vec close_float64(parts x) { return x.part[0] | nan_mask64(x.part[0]); }

INLINE parts open_float16(vec x) {
    const pair floats = float16_to_float32(x);
    return (parts){{floats.low, floats.high}};
}

INLINE vec round_to_float16(vec low, vec high) {
    return float32_to_float16((pair){low | nan_mask32(low), high | nan_mask32(high)});
}

INLINE vec close_float16(parts x) { return round_to_float16(x.part[0], x.part[1]); }

/* Rounds into the upper half of each lane. AVX-512's own conversion would flush subnormals. */
INLINE vec round_bfloat16(vec x) { return (x + 0x7FFF + (x >> 16 & 1)) | nan_mask32(x); }

INLINE parts open_bfloat16(vec x) {
    const pair words = extend16(x);
    return (parts){{words.low << 16, words.high << 16}};
}

INLINE vec close_bfloat16(parts x) {
    return pack16((pair){round_bfloat16(x.part[0]) >> 16, round_bfloat16(x.part[1]) >> 16});
}

/* Arithmetic does not need the elements in order, and is faster without the shuffles. */
INLINE parts open_bfloat16_unordered(vec x) { return (parts){{x << 16, x & 0xFFFF0000}}; }

INLINE vec close_bfloat16_unordered(parts x) {
    return round_bfloat16(x.part[0]) >> 16 | (round_bfloat16(x.part[1]) & 0xFFFF0000);
}

/* The 8-bit floats travel through float16. e5m2 is its upper byte. An e4m3 shifted into place, with the top
 * exponent bit clear, is a float16 of 256 times less, subnormals included. */
typedef struct {
    int dropped;       /* the bits of float16's mantissa that the format lacks */
    uint16_t overflow; /* the first magnitude that is Inf or NaN */
    float scale;
} float8_format;

INLINE pair float8_to_float32(vec bytes, float8_format format) {
    const u16v magnitude = (u16v)bytes & 0x7F, sign = ((u16v)bytes & 0x80) << 8;
    const u16v special = (u16v)((i16v)magnitude >= (int16_t)format.overflow) & 0x4000;
    const pair floats = float16_to_float32((vec)(sign | special | magnitude << format.dropped));
    return (pair){(vec)((f32v)floats.low * format.scale), (vec)((f32v)floats.high * format.scale)};
}

/* Cuts a float to six bits of precision and sets the last if any were lost. That passes through float16
 * unchanged, and then rounds to 8 bits as the original would have. */
INLINE vec round_to_odd(vec x, float scale) {
    const uint32_t lost = (1 << 18) - 1;
    x = (vec)((f32v)x * (1 / scale));
    return (x | ((x & lost) + lost)) & ~lost;
}

INLINE vec float32_to_float8(vec low, vec high, float8_format format) {
    const u16v half =
        (u16v)round_to_float16(round_to_odd(low, format.scale), round_to_odd(high, format.scale));
    const uint16_t below_half = (uint16_t)((1 << (format.dropped - 1)) - 1);
    const u16v rounded = ((half & 0x7FFF) + below_half + (half >> format.dropped & 1)) >> format.dropped;
    const u16v finite = (u16v)min_int16((vec)rounded, (vec)((u16v){0} + format.overflow));
    return (vec)(finite | (half >> 8 & 0x80) | (u16v)(half == 0xFFFF) >> 8);
}

#define FLOAT8_CODEC(type, dropped, overflow, scale)                                                         \
    INLINE parts open_##type(vec x) {                                                                        \
        const float8_format format = {dropped, overflow, scale};                                             \
        const pair bytes = extend8(x);                                                                       \
        const pair low = float8_to_float32(bytes.low, format), high = float8_to_float32(bytes.high, format); \
        return (parts){{low.low, low.high, high.low, high.high}};                                            \
    }                                                                                                        \
    INLINE vec close_##type(parts x) {                                                                       \
        const float8_format format = {dropped, overflow, scale};                                             \
        return pack8((pair){float32_to_float8(x.part[0], x.part[1], format),                                 \
                            float32_to_float8(x.part[2], x.part[3], format)});                               \
    }

FLOAT8_CODEC(e4m3, 7, 0x78, 256)
FLOAT8_CODEC(e4m3fn, 7, 0x7F, 256)
FLOAT8_CODEC(e5m2, 8, 0x7C, 1)
