/* Prints a checksum of each float operation over BATCHES * N operands. See check_floats.py. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { N = 8192, LINE = 128 };
float a[N], b[N], convertible[N], real[N];
int32_t integer[N], whole[N];

#define OPERATIONS(X) \
    X(add, real, a[i] + b[i]) \
    X(subtract, real, a[i] - b[i]) \
    X(multiply, real, a[i] * b[i]) \
    X(divide, real, a[i] / b[i]) \
    X(compare, whole, (a[i] < b[i]) + 2 * (a[i] <= b[i]) + 4 * (a[i] == b[i]) + 8 * (a[i] > b[i])) \
    X(from_signed, real, integer[i]) \
    X(from_unsigned, real, (uint32_t)integer[i]) \
    X(to_signed, whole, convertible[i]) \
    X(to_unsigned, whole, (uint32_t)(2 * __builtin_fabsf(convertible[i])))

#define DEFINE(name, out, expression) \
    static uint32_t name##_sum; \
    __attribute__((noinline)) void name(void) { \
        for (int i = 0; i < N; i++) out[i] = expression; \
    }
OPERATIONS(DEFINE)

static uint32_t state = 2011;

static uint32_t bits(void) { return state ^= state << 13, state ^= state >> 17, state ^= state << 5; }
static uint32_t with_exponent(uint32_t x, uint32_t exponent) { return (x & 0x807fffff) | (exponent & 255) << 23; }

static uint32_t ordinary(void) {
    uint32_t exponent = 97 + bits() % 61;
    return with_exponent(bits(), exponent);
}

/* Runs of ones and zeros, where rounding is hard. */
static uint32_t pattern(void) {
    uint32_t choice = bits(), x = bits();
    if (choice & 1) x >>= choice >> 8 & 31;
    if (choice & 2) x <<= choice >> 16 & 31;
    if ((choice & 12) == 0) x = choice >> 24 & 1;
    return choice & 16 ? ~x : x;
}

static uint32_t edge(void) {
    static const uint8_t exponents[] = {0, 0, 1, 2, 24, 126, 127, 150, 157, 253, 254, 255};
    uint32_t choice = bits(), x = pattern() ^ (choice & 0x80000000);
    return with_exponent(x, choice % 16 < sizeof exponents ? exponents[choice % 16] : choice >> 8);
}

/* Often such that a sum cancels, or a product or a quotient is near a limit. */
static uint32_t partner(uint32_t x) {
    uint32_t choice = bits(), y = edge(), exponent = x >> 23, near = (choice >> 8 & 63) - 32;
    switch (choice & 7) {
    case 0: return (x ^ (y & 0x80000000)) + (pattern() >> 8 >> (choice >> 16 & 31));
    case 1: case 2: return with_exponent(y, exponent + near);
    case 3: return with_exponent(y, 127 - exponent + near);
    case 4: return with_exponent(y, 127 + exponent + near);
    default: return y;
    }
}

/* A rare path runs only if some cell asks, so lines have no edge operand, one, or only those. */
static void fill(void) {
    for (int i = 0; i < N; i++) {
        int line = i / LINE, is_edge = EDGES && (line % 2 || (line % 8 && i % LINE == line));
        uint32_t x = is_edge ? edge() : ordinary(), y = is_edge ? partner(x) : ordinary();
        uint32_t small = (x >> 23 & 255) < 158 ? x : with_exponent(x, 126 + (y & 31));
        memcpy(&a[i], &x, 4), memcpy(&b[i], &y, 4), memcpy(&convertible[i], &small, 4);
        integer[i] = is_edge ? pattern() : bits();
    }
}

/* IEEE leaves a NaN's sign and payload open. */
static uint32_t digest(uint32_t sum, const void *results) {
    for (int i = 0; i < N; i++) {
        uint32_t x;
        memcpy(&x, (const uint32_t *)results + i, 4);
        if (results == real && x << 1 > 0xff000000) x = 0x7fc00000;
        sum = (sum ^ x) * 16777619u;
        sum ^= sum >> 15;
    }
    return sum;
}

#define RUN(name, out, expression) name(), name##_sum = digest(name##_sum, out);
#define PRINT(name, out, expression) printf(#name " %08lx\n", (unsigned long)name##_sum);

int main(void) {
    for (int batch = 0; batch < BATCHES; batch++) {
        fill();
        OPERATIONS(RUN)
    }
    OPERATIONS(PRINT)
}
