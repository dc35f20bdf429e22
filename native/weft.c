//go:build ignore

/* The C library's checks and dispatch. Go has its own. */
#include "family.h"
#include "fpmode.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FAMILIES = 3 };

#ifdef __x86_64__
#include <cpuid.h>

static bool has(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

static size_t list_x86_families(const weft_family **families) {
    /* The registers that the operating system saves, as XCR0 lists them. */
    enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xE6 };
    unsigned eax, ebx, ecx, edx, saved;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !has(ecx, bit_OSXSAVE | bit_AVX | bit_F16C))
        return 0;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));
    if (!has(saved, SAVES_YMM) || !__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || !has(ebx, bit_AVX2))
        return 0;
    size_t count = 0;
    if (has(saved, SAVES_ZMM) && has(ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL))
        families[count++] = &weft_family_avx512;
    families[count++] = &weft_family_avx2;
    return count;
}
#endif

/* Stands for a WEFT_KERNEL that cannot be had, so that it too is looked up only once. */
static const weft_family unavailable;

static const weft_family *choose_family(void) {
    const weft_family *families[MOST_FAMILIES];
    size_t count = 0;
#if defined(__x86_64__)
    count = list_x86_families(families);
#elif defined(__aarch64__)
    families[count++] = &weft_family_neon;
#endif
    families[count++] = &weft_family_portable;
    const char *forced = getenv("WEFT_KERNEL");
    if (!forced || !*forced)
        return families[0];
    for (size_t i = 0; i < count; i++)
        if (strcmp(forced, families[i]->name) == 0)
            return families[i];
    return &unavailable;
}

/* Threads that race here choose alike, and the tables are constant, so no ordering is needed. */
static const weft_family *family(void) {
    static _Atomic(const weft_family *) chosen;
    const weft_family *f = atomic_load_explicit(&chosen, memory_order_relaxed);
    if (!f) {
        f = choose_family();
        atomic_store_explicit(&chosen, f, memory_order_relaxed);
    }
    return f;
}

const char *weft_kernel_name(void) { return family()->name; }

#define SIZE_ROW(type, class, name, size, ...) [type] = size,

size_t weft_type_size(weft_type type) {
    static const uint8_t sizes[WEFT_TYPES] = {EVERY_TYPE(SIZE_ROW, )};
    return (unsigned)type < WEFT_TYPES ? sizes[type] : 0;
}

static bool overlap(const void *p, size_t p_bytes, const void *q, size_t q_bytes) {
    return (uintptr_t)q - (uintptr_t)p < p_bytes || (uintptr_t)p - (uintptr_t)q < q_bytes;
}

static bool fits_in_memory(size_t count, size_t size) {
    size_t bytes;
    return !__builtin_mul_overflow(count, size, &bytes) && bytes <= PTRDIFF_MAX;
}

static inline weft_status check_reduction(const void *dst, const void *const *srcs, size_t sources,
                                          size_t count, weft_type type, weft_op op) {
    const size_t size = weft_type_size(type);
    if (size == 0)
        return WEFT_ERROR_TYPE;
    if ((unsigned)op >= WEFT_OPS || !weft_family_portable.ops[type][op].reduce)
        return WEFT_ERROR_OP;
    if (!srcs || sources == 0 || !fits_in_memory(count, size))
        return WEFT_ERROR_ARGUMENT;
    for (size_t s = 0; s < sources && count > 0; s++) {
        if (!dst || !srcs[s])
            return WEFT_ERROR_ARGUMENT;
        if (dst != srcs[s] && overlap(dst, count * size, srcs[s], count * size))
            return WEFT_ERROR_OVERLAP;
    }
    return family() == &unavailable ? WEFT_ERROR_KERNEL : WEFT_OK;
}

weft_status weft_reduce(void *dst, const void *a, const void *b, size_t count, weft_type type, weft_op op) {
    const void *const srcs[] = {a, b};
    const weft_status status = check_reduction(dst, srcs, 2, count, type, op);
    if (status == WEFT_OK)
        IN_DEFAULT_MODE(family()->ops[type][op].reduce(dst, a, b, count));
    return status;
}

weft_status weft_reduce_many(void *dst, const void *const *srcs, size_t sources, size_t count, weft_type type,
                             weft_op op) {
    const weft_status status = check_reduction(dst, srcs, sources, count, type, op);
    if (status != WEFT_OK || count == 0)
        return status;
    if (sources == 1)
        memmove(dst, srcs[0], count * weft_type_size(type));
    else
        IN_DEFAULT_MODE(family()->ops[type][op].many(dst, srcs, sources, 0, count, sources));
    return WEFT_OK;
}

static weft_status check_conversion(const float *floats, const void *narrow, size_t count, weft_type type) {
    if (weft_type_size(type) == 0 || !weft_family_portable.widen[type])
        return WEFT_ERROR_TYPE;
    if (!fits_in_memory(count, sizeof *floats) || (count > 0 && (!floats || !narrow)))
        return WEFT_ERROR_ARGUMENT;
    if (overlap(floats, count * sizeof *floats, narrow, count * weft_type_size(type)))
        return WEFT_ERROR_OVERLAP;
    return family() == &unavailable ? WEFT_ERROR_KERNEL : WEFT_OK;
}

weft_status weft_widen(float *dst, const void *src, size_t count, weft_type type) {
    const weft_status status = check_conversion(dst, src, count, type);
    if (status == WEFT_OK)
        IN_DEFAULT_MODE(family()->widen[type](dst, src, count));
    return status;
}

weft_status weft_narrow(void *dst, const float *src, size_t count, weft_type type) {
    const weft_status status = check_conversion(src, dst, count, type);
    if (status == WEFT_OK)
        IN_DEFAULT_MODE(family()->narrow[type](dst, src, count));
    return status;
}

const char *weft_status_string(weft_status status) {
    switch (status) {
    case WEFT_OK:
        return "success";
    case WEFT_ERROR_TYPE:
        return "the element type is unknown, or is not a narrow float where one is needed";
    case WEFT_ERROR_OP:
        return "the operation is unknown, or is an average of integers or a bitwise operation on floats";
    case WEFT_ERROR_ARGUMENT:
        return "a buffer is NULL, there are no sources, or the count is too large";
    case WEFT_ERROR_OVERLAP:
        return "the destination overlaps a source";
    case WEFT_ERROR_KERNEL:
        return "WEFT_KERNEL names no kernel family that this machine can run";
    }
    return "unknown status";
}
