/* A copy in the opposite order. */
#include "../kernel.h"

enum { N = 25000 };
int16_t in[N], out[N];

KERNEL void mirror(int n) {
    for (int i = 0; i < n; i++) out[i] = in[n - 1 - i] + 1;
}

int main(void) {
    FILL(int16_t, in, -1000, 2000);
    MEASURE(mirror(opaque(N)));
    DIGEST(out);
    return report(4 * N, N);
}
