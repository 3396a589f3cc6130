/* A saturating sum of two byte images, through pointers that may alias. */
#include "../kernel.h"

enum { N = 60000 };
uint8_t a[N], b[N], c[N];

KERNEL void mix(uint8_t *out, const uint8_t *p, const uint8_t *q, size_t n) {
    for (const uint8_t *end = p + n; p != end;) {
        unsigned sum = *p++ + *q++;
        *out++ = sum > 255 ? 255 : sum;
    }
}

int main(void) {
    FILL(uint8_t, a, 0, 256);
    FILL(uint8_t, b, 0, 256);
    MEASURE(mix(c, a, b, opaque(N - 3)));
    mix(a, a, b, opaque(1001));
    DIGEST(c), DIGEST(a);
    return report(3 * N, 3 * N);
}
