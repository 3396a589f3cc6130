/* A sharpening filter that repeats the pixels at the image's edges. */
#include "../kernel.h"

enum { H = 120, W = 512 };
uint8_t in[H][W], out[H][W];

static inline int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }
static inline int at(int y, int x) { return in[clamp(y, 0, H - 1)][clamp(x, 0, W - 1)]; }

KERNEL void sharpen(void) {
    for (int y = 0; y < H; y++)
        for (int x = 0; x < W; x++)
            out[y][x] = clamp(5 * at(y, x) - at(y - 1, x) - at(y + 1, x) - at(y, x - 1) - at(y, x + 1), 0, 255);
}

int main(void) {
    FILL(uint8_t, in, 100, 60);
    MEASURE(sharpen());
    DIGEST(out);
    return report(2 * H * W, 17 * H * W);
}
