/* A sum of absolute differences, kept in memory. */
#include "../kernel.h"

#include <stdlib.h>

enum { N = 70000 };
uint8_t a[N], b[N];
uint32_t total;

KERNEL void measure(uint32_t *sum, const uint8_t *p, const uint8_t *q, int n) {
    for (int i = 0; i < n; i++) *sum += abs(p[i] - q[i]);
}

int main(void) {
    FILL(uint8_t, a, 0, 256);
    FILL(uint8_t, b, 0, 256);
    MEASURE(measure(&total, a, b, opaque(N)));
    DIGEST(total);
    return report(2 * N, 4 * N);
}
