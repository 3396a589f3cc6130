/* A stencil in three dimensions, copying back after each step. */
#include "../kernel.h"

enum { N = 16, W = 128, STEPS = 10 };
int16_t u[N][N][W], v[N][N][W];

KERNEL void diffuse(void) {
    for (int t = 0; t < STEPS; t++) {
        for (int z = 1; z < N - 1; z++)
            for (int y = 1; y < N - 1; y++)
                for (int x = 1; x < W - 1; x++) {
                    int16_t around = u[z - 1][y][x] + u[z + 1][y][x] + u[z][y - 1][x] + u[z][y + 1][x] + u[z][y][x - 1] + u[z][y][x + 1];
                    v[z][y][x] = (int16_t)(around + 2 * u[z][y][x]) >> 3;
                }
        for (int z = 1; z < N - 1; z++)
            for (int y = 1; y < N - 1; y++)
                for (int x = 1; x < W - 1; x++) u[z][y][x] = v[z][y][x];
    }
}

int main(void) {
    FILL(int16_t, u, -1000, 2000);
    MEASURE(diffuse());
    DIGEST(u);
    DIGEST(v);
    return report(3 * sizeof u, 8 * STEPS * (N - 2) * (N - 2) * (W - 2));
}
