/* A recursive filter down each column, written column by column. */
#include "../kernel.h"

enum { H = 180, W = 320 };
int16_t image[H][W];

KERNEL void soften(void) {
    for (int x = 0; x < W; x++)
        for (int y = 1; y < H; y++) image[y][x] = (int16_t)(image[y][x] + 3 * image[y - 1][x]) >> 2;
}

int main(void) {
    FILL(int16_t, image, 0, 8000);
    MEASURE(soften());
    DIGEST(image);
    return report(2 * sizeof image, 3 * H * W);
}
