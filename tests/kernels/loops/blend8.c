/* Alpha blending of RGBA pixels, in place, with a short inner loop over the channels. */
#include "../kernel.h"

enum { N = 24000 };
struct Pixel { uint8_t channel[3], alpha; } over[N], under[N];

KERNEL void blend(int n) {
    for (int i = 0; i < n; i++) {
        unsigned alpha = over[i].alpha;
        for (int c = 0; c < 3; c++)
            under[i].channel[c] = (over[i].channel[c] * alpha + under[i].channel[c] * (255 - alpha)) >> 8;
        under[i].alpha = 255;
    }
}

int main(void) {
    FILL(uint8_t, over, 0, 256);
    FILL(uint8_t, under, 0, 256);
    MEASURE(blend(opaque(N)));
    DIGEST(under);
    return report(12 * N, 13 * N);
}
