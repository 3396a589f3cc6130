/* Two loops over the same range, the second reading what the first wrote. */
#include "../kernel.h"

enum { N = 30000 };
int16_t in[N], scaled[N], out[N];

KERNEL void process(int n) {
    for (int i = 0; i < n; i++) scaled[i] = in[i] * 3;
    for (int i = 0; i < n; i++) out[i] = scaled[i] + (in[i] >> 2);
}

int main(void) {
    FILL(int16_t, in, -5000, 10000);
    MEASURE(process(opaque(N)));
    DIGEST(scaled), DIGEST(out);
    return report(6 * N, 3 * N);
}
