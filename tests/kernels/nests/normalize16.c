/* Two passes over each row: its maximum, then a scaling by it. */
#include "../kernel.h"

enum { H = 120, W = 512 };
int16_t rows[H][W];

KERNEL void normalize(void) {
    for (int y = 0; y < H; y++) {
        int16_t peak = 1;
        for (int x = 0; x < W; x++)
            if (rows[y][x] > peak) peak = rows[y][x];
        int16_t scale = 32000 / peak;
        for (int x = 0; x < W; x++) rows[y][x] *= scale;
    }
}

int main(void) {
    FILL(int16_t, rows, 0, 3000);
    MEASURE(normalize());
    DIGEST(rows);
    return report(2 * sizeof rows, 3 * H * W);
}
