/* Euclid's algorithm. */
#include "../kernel.h"

enum { N = 8192 };
int16_t a[N], b[N], out[N];
static uint32_t rounds;

static inline int16_t divisor(int16_t x, int16_t y, uint32_t *count) {
    while (y) {
        int16_t rest = x % y;
        x = y, y = rest, ++*count;
    }
    return x;
}

KERNEL void reduce(void) {
    for (int i = 0; i < N; i++) {
        uint32_t unused = 0;
        out[i] = divisor(a[i], b[i], &unused);
    }
}

int main(void) {
    FILL(int16_t, a, 1, 30000);
    FILL(int16_t, b, 1, 30000);
    MEASURE(reduce());
    for (int i = 0; i < N; i++) divisor(a[i], b[i], &rounds);
    DIGEST(out);
    return report(6 * N, 7 * rounds);
}
