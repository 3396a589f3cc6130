/* For each pair of operands, the bits that every floating-point operation gives. */
#include <stdint.h>

#define EVALUATE(name, real, word, other)                                                 \
    static uint64_t name##_bits(real value) { return (union { real r; word w; }){value}.w; } \
    static void name(word x, word y, uint64_t *out) {                                     \
        real a = (union { word w; real r; }){x}.r, b = (union { word w; real r; }){y}.r;  \
        uint64_t wide = (uint64_t)x << (64 - 8 * sizeof x) ^ y;                           \
        real results[] = {a + b, a - b, a * b, a / b, (int32_t)y, (uint32_t)y,            \
                          (int64_t)wide >> y % 64, wide >> y % 64};                       \
        for (int i = 0; i < 8; i++) *out++ = name##_bits(results[i]);                     \
        *out++ = (a < b) | (a <= b) << 1 | (a == b) << 2 | (a != b) << 3 | (a > b) << 4 | \
                 (a >= b) << 5 | __builtin_isunordered(a, b) << 6;                        \
        *out++ = (int32_t)a;                                                              \
        *out++ = (uint32_t)a;                                                             \
        *out++ = (int64_t)a;                                                              \
        *out++ = (uint64_t)a;                                                             \
        *out = other##_bits(a);                                                           \
    }

static uint64_t wide_bits(double);
EVALUATE(narrow, float, uint32_t, wide)
EVALUATE(wide, double, uint64_t, narrow)

uint64_t operands[PAIRS][4], results[PAIRS][2][14];

int main(void) {
    for (int i = 0; i < PAIRS; i++) {
        narrow(operands[i][0], operands[i][1], results[i][0]);
        wide(operands[i][2], operands[i][3], results[i][1]);
    }
    return 0;
}
