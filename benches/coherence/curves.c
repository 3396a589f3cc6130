/* A tone curve in three pieces, each of modest cost. With COHERENT, the input is a slow ramp. */
#include "../../tests/kernels/kernel.h"

enum { N = 32768 };
int16_t in[N], out[N];

static inline int16_t times(int16_t a, int16_t b) { return (a * b) >> 12; }

KERNEL void shape(void) {
    for (int i = 0; i < N; i++) {
        int16_t x = in[i], y;
        if (x < 1024) y = times(times(times(x, 900) + 300, x) + 5000, x) + 7;
        else if (x < 3072) y = times(times(times(x, -700) + 2100, x) + 2500, x) + 640;
        else y = times(times(times(x, 150) - 1900, x) + 6100, x) - 310;
        out[i] = y;
    }
}

int main(void) {
    for (int i = 0; i < N; i++) in[i] = COHERENT ? i / 8 : next_random() % 4096;
    MEASURE(shape());
    DIGEST(out);
    return report(4 * N, 0);
}
