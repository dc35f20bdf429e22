#include "family.h"

#ifdef __x86_64__
#include <immintrin.h>

#define FAMILY weft_family_avx512
#define FAMILY_NAME "c/avx512"
#define VECTOR_BYTES 64
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl")))

typedef __m512i wide_bits;
typedef __m512 wide_floats;

#define WIDE(name) _mm512_##name
#define LOW(x) _mm512_castsi512_si256((wide_bits)(x))
#define HIGH(x) _mm512_extracti64x4_epi64((wide_bits)(x), 1)
#define JOIN(low, high) _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1)
#define SEPARATE(x) _mm512_permutexvar_epi64(_mm512_set_epi64(7, 5, 3, 1, 6, 4, 2, 0), x)

#include "x86.h"
#endif
