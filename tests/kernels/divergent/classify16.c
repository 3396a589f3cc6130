/* A linear search of a short list for each element, leaving by break. */
#include "../kernel.h"

enum { N = 20000, RANGES = 24 };
struct Range { int16_t low, high; } ranges[RANGES];
int16_t in[N], out[N];

KERNEL void classify(int n, int count) {
    for (int i = 0; i < n; i++) {
        int k;
        for (k = 0; k < count; k++)
            if (in[i] >= ranges[k].low && in[i] < ranges[k].high) break;
        out[i] = k;
    }
}

int main(void) {
    uint32_t rounds = 0;
    for (int k = 0; k < RANGES; k++) ranges[k] = (struct Range){k * 7 % RANGES * 1000, k * 7 % RANGES * 1000 + 900};
    FILL(int16_t, in, 0, 24000);
    MEASURE(classify(opaque(N), opaque(RANGES)));
    for (int i = 0; i < N; i++) rounds += out[i] + (out[i] < RANGES);
    DIGEST(out);
    return report(4 * N, 4 * rounds);
}
