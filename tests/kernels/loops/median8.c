/* The median of three neighbours, by conditional swaps. */
#include "../kernel.h"

enum { N = 80000 };
uint8_t in[N], out[N];

static inline void order(uint8_t *a, uint8_t *b) {
    if (*a > *b) {
        uint8_t t = *a;
        *a = *b, *b = t;
    }
}

KERNEL void despeckle(void) {
    for (int i = 1; i < N - 1; i++) {
        uint8_t a = in[i - 1], b = in[i], c = in[i + 1];
        order(&a, &b), order(&b, &c), order(&a, &b);
        out[i] = b;
    }
}

int main(void) {
    FILL(uint8_t, in, 0, 256);
    MEASURE(despeckle());
    DIGEST(out);
    return report(2 * N, 8 * N);
}
