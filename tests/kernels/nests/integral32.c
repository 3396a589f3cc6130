/* A summed-area table, with a running sum along each row. */
#include "../kernel.h"

enum { H = 128, W = 256 };
uint8_t image[H][W];
uint32_t area[H + 1][W];

KERNEL void integrate(void) {
    for (int y = 0; y < H; y++) {
        uint32_t row = 0;
        for (int x = 0; x < W; x++) area[y + 1][x] = area[y][x] + (row += image[y][x]);
    }
}

int main(void) {
    FILL(uint8_t, image, 0, 256);
    MEASURE(integrate());
    DIGEST(area);
    return report(sizeof image + sizeof area, 4 * H * W);
}
