/* Rays step towards a sphere until they hit it, miss it or run out of steps. */
#include "../kernel.h"

#include <stdlib.h>

enum { H = 64, W = 256, MOST = 32 };
uint8_t shade[H][W];

static inline int16_t distance(int16_t x, int16_t y, int16_t z) {
    int16_t a = abs(x), b = abs(y), c = abs(z - 3000);
    return (int16_t)(a + b + c - 1500) >> 1;
}

static inline int march(int16_t dx, int16_t dy) {
    int16_t z = 0;
    for (int n = 0; n < MOST; n++) {
        int16_t d = distance(dx * z >> 8, dy * z >> 8, z);
        if (d < 4) return n;
        z += d;
        if (z > 6000) return n;
    }
    return MOST;
}

KERNEL void render(void) {
    for (int y = 0; y < H; y++)
        for (int x = 0; x < W; x++) shade[y][x] = march(x - W / 2, 2 * (y - H / 2));
}

int main(void) {
    uint32_t rounds = 0;
    MEASURE(render());
    for (int y = 0; y < H; y++)
        for (int x = 0; x < W; x++) rounds += shade[y][x] + 1;
    DIGEST(shade);
    return report(sizeof shade, 21 * rounds);
}
