/* Runs the family that WEFT_KERNEL names against a reference built on libm, which shares no trick with it.
 * Buffers end where their allocations do, so that AddressSanitizer sees any access beyond. */
#include "../family.h"
#include "../fpmode.h"
#include "check.h"

#include <fenv.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <weft.h>

enum { SKIPPED = 77, SOURCES = 3, LONGEST_BYTES = 3 * 64 + 63 };

typedef struct {
    int mantissa, bias;
    uint64_t overflow; /* the first magnitude that is not finite */
} format;

static const format formats[WEFT_TYPES] = {
    [WEFT_FLOAT64] = {52, 1023, 0x7FF0000000000000},
    [WEFT_FLOAT32] = {23, 127, 0x7F800000},
    [WEFT_FLOAT16] = {10, 15, 0x7C00},
    [WEFT_BFLOAT16] = {7, 127, 0x7F80},
    [WEFT_FLOAT8_E4M3] = {3, 7, 0x78},
    [WEFT_FLOAT8_E4M3FN] = {3, 7, 0x7F},
    [WEFT_FLOAT8_E5M2] = {2, 15, 0x7C},
};

static bool is_float(weft_type type) { return formats[type].mantissa != 0; }
static bool is_signed(weft_type type) {
    return type == WEFT_INT8 || type == WEFT_INT16 || type == WEFT_INT32 || type == WEFT_INT64;
}
static bool applies(weft_type type, weft_op op) {
    return is_float(type) ? op != WEFT_AND && op != WEFT_OR && op != WEFT_XOR : op != WEFT_AVG;
}
static uint64_t sign_bit(weft_type type) { return UINT64_C(1) << (8 * weft_type_size(type) - 1); }
static uint64_t all_bits(weft_type type) { return 2 * sign_bit(type) - 1; }

static double decode(weft_type type, uint64_t bits) {
    const format f = formats[type];
    const uint64_t magnitude = bits & (sign_bit(type) - 1), hidden = UINT64_C(1) << f.mantissa;
    const int exponent = magnitude < hidden ? 1 : (int)(magnitude >> f.mantissa);
    double value = ldexp((double)(magnitude - (exponent - 1) * hidden), exponent - f.bias - f.mantissa);
    if (magnitude >= f.overflow)
        value = magnitude % hidden ? NAN : INFINITY;
    return bits & sign_bit(type) ? -value : value;
}

static uint64_t encode(weft_type type, double value) {
    const format f = formats[type];
    const uint64_t sign = signbit(value) ? sign_bit(type) : 0;
    if (!isfinite(value))
        return isnan(value) ? all_bits(type) : sign | f.overflow;
    const int exponent = fabs(value) < ldexp(1, 1 - f.bias) ? 1 : ilogb(value) + f.bias;
    const uint64_t significand = (uint64_t)rint(ldexp(fabs(value), f.bias + f.mantissa - exponent));
    const uint64_t magnitude = ((uint64_t)(exponent - 1) << f.mantissa) + significand;
    return sign | (magnitude < f.overflow ? magnitude : f.overflow);
}

/* A double has more than twice a float's precision, so rounding through it is harmless. */
static double accumulated(weft_type type, double x) { return type == WEFT_FLOAT64 ? x : (float)x; }

static uint64_t fold_floats(weft_type type, weft_op op, const uint64_t *values, size_t count) {
    if (count == 1)
        return values[0];
    double result = decode(type, values[0]);
    for (size_t i = 1; i < count; i++) {
        const double x = decode(type, values[i]);
        if (op == WEFT_ADD || op == WEFT_AVG)
            result = accumulated(type, result + x);
        else if (op == WEFT_PROD)
            result = accumulated(type, result * x);
        else if (isnan(x) || isnan(result))
            result = NAN;
        else if ((x == result ? !signbit(x) : x > result) == (op == WEFT_MAX))
            result = x;
    }
    return encode(type, op == WEFT_AVG ? accumulated(type, result / (double)count) : result);
}

static uint64_t fold_integers(weft_type type, weft_op op, const uint64_t *values, size_t count) {
    const uint64_t flip = is_signed(type) ? sign_bit(type) : 0;
    uint64_t result = values[0];
    for (size_t i = 1; i < count; i++) {
        if (op == WEFT_ADD)
            result = (result + values[i]) & all_bits(type);
        else if (op == WEFT_PROD)
            result = (result * values[i]) & all_bits(type);
        else if (op == WEFT_AND)
            result &= values[i];
        else if (op == WEFT_OR)
            result |= values[i];
        else if (op == WEFT_XOR)
            result ^= values[i];
        else if (((values[i] ^ flip) > (result ^ flip)) == (op == WEFT_MAX))
            result = values[i];
    }
    return result;
}

static uint64_t random_bits(void) {
    static uint64_t state = 0x9E3779B97F4A7C15;
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

/* Returns an edge value, any bits at all, or a value close enough to `near` to cancel or tie with it. */
static uint64_t operand(weft_type type, uint64_t near) {
    const uint64_t sign = sign_bit(type), top = is_float(type) ? formats[type].overflow : sign >> 1;
    const uint64_t edges[] = {0, 1, top - 1, top, sign - 1};
    switch (random_bits() % 4) {
    case 0:
        return edges[random_bits() % 5] | (random_bits() & sign);
    case 1:
        return random_bits() & all_bits(type);
    }
    return (near ^ (random_bits() & (sign | (sign - 1) >> 3))) & all_bits(type);
}

/* An array that begins `offset` bytes into its allocation. Its elements are little-endian. */
typedef struct {
    weft_type type;
    char *allocation, *data;
} array;

static array allocate(weft_type type, size_t n, size_t offset) {
    char *allocation = malloc(offset + n * weft_type_size(type));
    CHECK(allocation);
    return (array){type, allocation, allocation + offset};
}

static uint64_t get(array a, size_t i) {
    uint64_t bits = 0;
    memcpy(&bits, a.data + i * weft_type_size(a.type), weft_type_size(a.type));
    return bits;
}

static void set(array a, size_t i, uint64_t bits) {
    memcpy(a.data + i * weft_type_size(a.type), &bits, weft_type_size(a.type));
}

static void expect(const char *what, array a, size_t i, uint64_t want) {
    const uint64_t got = get(a, i);
    if (got == want)
        return;
    fprintf(stderr, "%s, type %d: element %zu is %#llx, want %#llx\n", what, a.type, i,
            (unsigned long long)got, (unsigned long long)want);
    exit(EXIT_FAILURE);
}

/* Leaves the default floating-point mode for a random one, which may be the same. */
static void enter_random_mode(void) {
    static const int roundings[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};
    CHECK(fesetround(roundings[random_bits() % 2 ? 0 : random_bits() % 4]) == 0);
#if defined(__x86_64__)
    write_control(read_control() | (random_bits() & (1 << 15 | 1 << 6))); /* FTZ and DAZ */
#elif defined(__aarch64__)
    write_control(read_control() | (random_bits() & (1 << 24 | 1 << 26))); /* FZ and AHP */
#endif
}

static uint64_t current_mode(void) {
#if defined(__x86_64__) || defined(__aarch64__)
    return read_control() & ~(fp_control)EXCEPTION_FLAGS;
#else
    return fegetround();
#endif
}

/* The call must succeed, and leave the mode as it was. The reference runs in the default one. */
#define CHECK_IN_RANDOM_MODE(call)                                                                           \
    do {                                                                                                     \
        enter_random_mode();                                                                                 \
        const uint64_t mode = current_mode();                                                                \
        CHECK((call) == WEFT_OK);                                                                            \
        CHECK(current_mode() == mode);                                                                       \
        CHECK(fesetenv(FE_DFL_ENV) == 0);                                                                    \
    } while (0)

static void check_reduction(weft_type type, weft_op op, size_t sources, size_t n) {
    array arrays[SOURCES + 1];
    for (size_t s = 0; s <= sources; s++)
        arrays[s] = allocate(type, n, 1 + random_bits() % 64);
    /* All that the reference knows. */
    static const char *const names[] = {"add", "max", "min", "avg", "prod", "and", "or", "xor"};
    CHECK(op < sizeof names / sizeof *names);
    uint64_t want[LONGEST_BYTES];
    for (size_t i = 0; i < n; i++) {
        uint64_t values[SOURCES], near = random_bits();
        for (size_t s = 0; s < sources; s++)
            set(arrays[s], i, values[s] = operand(type, near));
        want[i] = (is_float(type) ? fold_floats : fold_integers)(type, op, values, sources);
    }
    const void *srcs[SOURCES];
    for (size_t s = 0; s < sources; s++)
        srcs[s] = arrays[s].data;
    const array dst = arrays[random_bits() % (sources + 1)];
    if (sources == 2)
        CHECK_IN_RANDOM_MODE(weft_reduce(dst.data, srcs[0], srcs[1], n, type, op));
    else
        CHECK_IN_RANDOM_MODE(weft_reduce_many(dst.data, srcs, sources, n, type, op));
    for (size_t i = 0; i < n; i++)
        expect(names[op], dst, i, want[i]);
    for (size_t s = 0; s <= sources; s++)
        free(arrays[s].allocation);
}

/* Widens n consecutive bit patterns, then narrows floats at and beside the midpoints between them. */
static void check_conversions(weft_type type, size_t n) {
    const array narrow = allocate(type, n, 1 + n % 64), floats = allocate(WEFT_FLOAT32, n, 4);
    for (size_t i = 0; i < n; i++)
        set(narrow, i, i);
    CHECK_IN_RANDOM_MODE(weft_widen((float *)floats.data, narrow.data, n, type));
    for (size_t i = 0; i < n; i++) {
        const double value = decode(type, i & all_bits(type)), next = decode(type, (i + 1) & all_bits(type));
        if (isnan(value)) /* it keeps its payload */
            CHECK(isnan(decode(WEFT_FLOAT32, get(floats, i))));
        else
            expect("widen", floats, i, encode(WEFT_FLOAT32, value));
        const uint64_t middle = encode(WEFT_FLOAT32, (value + next) / 2) + random_bits() % 3 - 1;
        set(floats, i, random_bits() % 4 ? middle : operand(WEFT_FLOAT32, middle));
    }
    CHECK_IN_RANDOM_MODE(weft_narrow(narrow.data, (const float *)floats.data, n, type));
    for (size_t i = 0; i < n; i++)
        expect("narrow", narrow, i, encode(type, decode(WEFT_FLOAT32, get(floats, i))));
    free(narrow.allocation);
    free(floats.allocation);
}

int main(void) {
    if (!weft_kernel_name()) {
        puts(weft_status_string(WEFT_ERROR_KERNEL));
        return SKIPPED;
    }
    for (int type = 0; type < WEFT_TYPES; type++) {
        for (int op = 0; op < WEFT_OPS; op++)
            for (size_t sources = 1; sources <= SOURCES && applies(type, op); sources++)
                for (size_t n = 0; n * weft_type_size(type) <= LONGEST_BYTES; n += sources == 1 ? 50 : 1)
                    check_reduction(type, op, sources, n);
        if (!is_float(type) || weft_type_size(type) >= sizeof(float))
            continue;
        for (size_t n = 0; n <= 130; n++)
            check_conversions(type, n);
        check_conversions(type, 1 << 16);
    }
    printf("%s agrees with the reference\n", weft_kernel_name());
    return EXIT_SUCCESS;
}
