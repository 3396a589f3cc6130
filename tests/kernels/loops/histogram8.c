/* Counts the top six bits of each byte. */
#include "../kernel.h"

enum { N = 120000 };
uint8_t image[N];
uint32_t bins[64];

KERNEL void count(void) {
    for (int i = 0; i < N; i++) bins[image[i] >> 2]++;
}

int main(void) {
    FILL(uint8_t, image, 0, 240);
    MEASURE(count());
    DIGEST(bins);
    return report(N, 4 * N);
}
