/* A relaxation in place: each point sees the new values above it and to its left. */
#include "../kernel.h"

enum { H = 200, W = 300 };
int16_t grid[H][W];

KERNEL void relax(void) {
    for (int i = 1; i < H - 1; i++)
        for (int j = 1; j < W - 1; j++)
            grid[i][j] = (int16_t)(grid[i - 1][j] + grid[i][j - 1] + grid[i][j + 1] + grid[i + 1][j]) >> 2;
}

int main(void) {
    FILL(int16_t, grid, 0, 8000);
    MEASURE(relax());
    DIGEST(grid);
    return report(2 * sizeof grid, 4 * H * W);
}
