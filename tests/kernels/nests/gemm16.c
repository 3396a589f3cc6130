/* Flat matrices of run-time size, in the cache-friendly loop order. */
#include "../kernel.h"

enum { N = 160 };
int16_t a[N * N], b[N * N], c[N * N];

KERNEL void multiply(int16_t *out, const int16_t *p, const int16_t *q, int n) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) out[i * n + j] = 0;
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++) out[i * n + j] += p[i * n + k] * q[k * n + j];
    }
}

int main(void) {
    FILL(int16_t, a, -100, 200);
    FILL(int16_t, b, -100, 200);
    MEASURE(multiply(c, a, b, opaque(N)));
    DIGEST(c);
    return report(6 * N * N, 2 * N * N * N);
}
