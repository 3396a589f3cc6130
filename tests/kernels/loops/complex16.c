/* Q15 products of complex numbers held in an array of structs. */
#include "../kernel.h"

enum { N = 12000 };
typedef struct { int16_t re, im; } Complex;
Complex a[N], b[N], c[N];

static inline Complex times(Complex x, Complex y) {
    return (Complex){(x.re * y.re - x.im * y.im) >> 15, (x.re * y.im + x.im * y.re) >> 15};
}

KERNEL void modulate(Complex *out, const Complex *x, const Complex *y, int n) {
    for (int i = 0; i < n; i++) out[i] = times(x[i], y[i]);
}

int main(void) {
    FILL(int16_t, a, -23000, 46000);
    FILL(int16_t, b, -23000, 46000);
    MEASURE(modulate(c, a, b, opaque(N)));
    DIGEST(c);
    return report(12 * N, 16 * N);
}
