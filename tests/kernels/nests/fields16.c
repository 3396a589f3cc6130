/* Three fields that update one another in turn, as in the finite-difference time-domain method. */
#include "../kernel.h"

enum { H = 64, W = 128, STEPS = 20 };
int16_t ex[H][W], ey[H][W], hz[H][W], source[STEPS];

KERNEL void advance(void) {
    for (int t = 0; t < STEPS; t++) {
        for (int j = 0; j < W; j++) ey[0][j] = source[t];
        for (int i = 1; i < H; i++)
            for (int j = 0; j < W; j++) ey[i][j] -= (int16_t)(hz[i][j] - hz[i - 1][j]) >> 1;
        for (int i = 0; i < H; i++)
            for (int j = 1; j < W; j++) ex[i][j] -= (int16_t)(hz[i][j] - hz[i][j - 1]) >> 1;
        for (int i = 0; i < H - 1; i++)
            for (int j = 0; j < W - 1; j++) hz[i][j] -= (int16_t)(ex[i][j + 1] - ex[i][j] + ey[i + 1][j] - ey[i][j]) >> 1;
    }
}

int main(void) {
    FILL(int16_t, ex, -1000, 2000);
    FILL(int16_t, ey, -1000, 2000);
    FILL(int16_t, hz, -1000, 2000);
    FILL(int16_t, source, -1000, 2000);
    MEASURE(advance());
    DIGEST(ex);
    DIGEST(ey);
    DIGEST(hz);
    return report(6 * sizeof ex, 11 * STEPS * H * W);
}
