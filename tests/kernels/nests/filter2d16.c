/* A 5x5 convolution of a flat image whose sizes all arrive at run time. */
#include "../kernel.h"

enum { H = 100, W = 260, K = 5 };
int16_t in[H * W], weights[K * K], out[H * W];

KERNEL void convolve(int16_t *dst, const int16_t *src, const int16_t *w, int height, int width, int size) {
    for (int y = 0; y + size <= height; y++)
        for (int x = 0; x + size <= width; x++) {
            int32_t sum = 0;
            for (int u = 0; u < size; u++)
                for (int v = 0; v < size; v++) sum += w[u * size + v] * src[(y + u) * width + x + v];
            dst[y * width + x] = sum >> 8;
        }
}

int main(void) {
    FILL(int16_t, in, 0, 4096);
    FILL(int16_t, weights, -64, 128);
    MEASURE(convolve(out, in, weights, opaque(H), opaque(W), opaque(K)));
    DIGEST(out);
    return report(4 * H * W, 4 * K * K * (H - K + 1) * (W - K + 1));
}
