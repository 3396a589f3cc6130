/* A look-up table. */
#include "../kernel.h"

enum { N = 100000 };
uint8_t curve[256], image[N];

KERNEL void correct(uint8_t *restrict p, const uint8_t *restrict table, int n) {
    for (int i = 0; i < n; i++) p[i] = table[p[i]];
}

int main(void) {
    FILL(uint8_t, curve, 0, 256);
    FILL(uint8_t, image, 0, 256);
    MEASURE(correct(image, curve, opaque(N)));
    DIGEST(image);
    return report(2 * N, N);
}
