/* A second induction: a gain that rises sample by sample, and a store under a condition. */
#include "../kernel.h"

enum { N = 32000 };
int16_t voice[N], track[N];

KERNEL void fade_in(int16_t *out, const int16_t *in, int n, int step) {
    int gain = 0;
    for (int i = 0; i < n; i++, gain += step)
        if (in[i] != 0) out[i] = in[i] * (gain >> 8) >> 15;
}

int main(void) {
    FILL(int16_t, voice, -2000, 4000);
    FILL(int16_t, track, -2000, 4000);
    MEASURE(fade_in(track, voice, opaque(N), opaque(250)));
    DIGEST(track);
    return report(4 * N, 9 * N);
}
