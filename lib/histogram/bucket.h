/* Log-linear buckets: each power of two is cut into 2^bits equal slices. Also compiled to BPF, so it
 * includes nothing and has no loop. */
#pragma once

static inline unsigned looplag_floor_log2(unsigned long long value)
{
#ifdef __bpf__
    /* BPF has no count-leading-zeros, and branches would multiply the verifier's work. */
    unsigned result = 0;
#pragma unroll
    for (unsigned width = 32; width > 0; width /= 2) {
        unsigned long long is_wider = (0 - (value >> width)) >> 63;
        __asm__ volatile("" : "+r"(is_wider));
        value >>= is_wider * width;
        result += (unsigned)is_wider * width;
    }
    return result;
#else
    return 63U - (unsigned)__builtin_clzll(value | 1);
#endif
}

/* log2 of the width of the bucket that holds `value`. */
static inline unsigned looplag_bucket_shift(unsigned long long value, unsigned bits)
{
    return looplag_floor_log2(value | (1ULL << bits)) - bits;
}

static inline unsigned looplag_bucket_index(unsigned long long value, unsigned bits)
{
    unsigned shift = looplag_bucket_shift(value, bits);
    return (shift << bits) + (unsigned)(value >> shift);
}

/* The least value in a bucket. */
static inline unsigned long long looplag_bucket_floor(unsigned index, unsigned bits)
{
    unsigned shift = index < (2U << bits) ? 0 : (index >> bits) - 1;
    return (unsigned long long)(index - (shift << bits)) << shift;
}
