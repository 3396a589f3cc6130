/* A Q15 gain with clipping, counting down. */
#include "../kernel.h"

enum { N = 40000 };
int16_t samples[N];

static inline int16_t clip(int32_t x) { return x > 32767 ? 32767 : x < -32768 ? -32768 : x; }

KERNEL void amplify(int16_t *s, int n, int16_t gain) {
    for (int i = n - 1; i >= 0; i--) s[i] = clip(s[i] * gain >> 12);
}

int main(void) {
    FILL(int16_t, samples, -32768, 65536);
    MEASURE(amplify(samples, opaque(N - 7), opaque(6000)));
    DIGEST(samples);
    return report(4 * N, 12 * N);
}
