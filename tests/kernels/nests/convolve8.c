/* A 5x5 convolution with weights from memory. */
#include "../kernel.h"

enum { H = 68, W = 260, K = 5 };
uint8_t in[H][W], out[H - K + 1][W - K + 1];
int8_t weights[K][K];

KERNEL void convolve(void) {
    for (int y = 0; y <= H - K; y++)
        for (int x = 0; x <= W - K; x++) {
            int16_t sum = 0;
            for (int v = 0; v < K; v++)
                for (int u = 0; u < K; u++) sum += weights[v][u] * in[y + v][x + u];
            out[y][x] = sum < 0 ? 0 : sum >> 7;
        }
}

int main(void) {
    FILL(uint8_t, in, 0, 256);
    FILL(int8_t, weights, -3, 10);
    MEASURE(convolve());
    DIGEST(out);
    return report(sizeof in + sizeof out, (2 * K * K + 3) * sizeof out);
}
