/* Halves a byte image in both directions. */
#include "../kernel.h"

enum { H = 200, W = 640 };
uint8_t in[H][W], out[H / 2][W / 2];

KERNEL void shrink(void) {
    for (int y = 0; y < H; y += 2)
        for (int x = 0; x < W; x += 2)
            out[y / 2][x / 2] = (in[y][x] + in[y][x + 1] + in[y + 1][x] + in[y + 1][x + 1] + 2) / 4;
}

int main(void) {
    FILL(uint8_t, in, 0, 256);
    MEASURE(shrink());
    DIGEST(out);
    return report(sizeof in + sizeof out, 5 * sizeof out);
}
