/* Each input serves two outputs. */
#include "../kernel.h"

enum { N = 40000 };
int16_t in[N / 2], out[N];

KERNEL void stretch(int n) {
    for (int i = 0; i < n; i++) out[i] = in[i / 2] + (i & 1);
}

int main(void) {
    FILL(int16_t, in, -1000, 2000);
    MEASURE(stretch(opaque(N - 1)));
    DIGEST(out);
    return report(3 * N, 2 * N);
}
