/* Each iteration uses the element that the one before read. */
#include "../kernel.h"

enum { N = 36000 };
int16_t in[N], out[N];

KERNEL void encode(int16_t *restrict to, const int16_t *restrict from, int n) {
    int16_t previous = 0;
    for (int i = 0; i < n; i++) {
        to[i] = from[i] - previous;
        previous = from[i];
    }
}

int main(void) {
    FILL(int16_t, in, -32768, 65536);
    MEASURE(encode(out, in, opaque(N)));
    DIGEST(out);
    return report(4 * N, N);
}
