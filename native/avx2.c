#include "family.h"

#ifdef __x86_64__
#include <immintrin.h>

#define FAMILY weft_family_avx2
#define FAMILY_NAME "c/avx2"
#define VECTOR_BYTES 32
#define TARGET __attribute__((target("avx2,f16c")))

typedef __m256i wide_bits;
typedef __m256 wide_floats;

#define WIDE(name) _mm256_##name
#define LOW(x) _mm256_castsi256_si128((wide_bits)(x))
#define HIGH(x) _mm256_extracti128_si256((wide_bits)(x), 1)
#define JOIN(low, high) _mm256_inserti128_si256(_mm256_castsi128_si256(low), high, 1)
#define SEPARATE(x) _mm256_permute4x64_epi64(x, _MM_SHUFFLE(3, 1, 2, 0))

#include "x86.h"
#endif
