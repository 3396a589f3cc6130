/* The same numbers on every machine. */
#include <stdint.h>
#include <string.h>

static uint64_t state = 88172645463325252u;

static inline uint64_t next(void) { return state ^= state << 13, state ^= state >> 7, state ^= state << 17; }
static inline uint32_t below(uint32_t bound) { return (uint32_t)(next() >> 32) % bound; }

static inline uint32_t mix(uint32_t hash, const void *data, size_t size) {
    for (const unsigned char *byte = data; size--;) hash = (hash ^ *byte++) * 16777619;
    return hash;
}

/* Often tiny or huge, or near 1 with few bits set. */
static inline double any_double(void) {
    static const uint16_t exponents[] = {0, 0, 1, 1023 - 149, 1023 - 127, 1023 + 127, 2046, 2047};
    uint64_t exponent = below(4) ? 1015 + below(64) : below(2) ? exponents[below(8)] : below(2047);
    uint64_t fraction = next() >> 12;
    if (below(2)) fraction &= ~0ull << (20 + below(33));
    uint64_t bits = (uint64_t)below(2) << 63 | exponent << 52 | fraction;
    double value;
    return memcpy(&value, &bits, 8), value;
}
