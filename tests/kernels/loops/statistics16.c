/* Several totals at once: a 64-bit energy, a count and a parity. */
#include "../kernel.h"

enum { N = 48000 };
int16_t samples[N];
struct { int64_t energy; int loud, parity; } totals;

KERNEL void gather(const int16_t *s, int n) {
    int64_t energy = 0;
    int loud = 0, parity = 0;
    for (int i = 0; i < n; i++) {
        energy += s[i] * s[i];
        if (s[i] > 20000 || s[i] < -20000) loud++;
        parity ^= s[i];
    }
    totals.energy = energy, totals.loud = loud, totals.parity = parity;
}

int main(void) {
    FILL(int16_t, samples, -32768, 65536);
    MEASURE(gather(samples, opaque(N)));
    DIGEST(totals);
    return report(2 * N, 12 * N);
}
