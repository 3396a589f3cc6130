/* A transpose: one of the two sides has to be strided. */
#include "../kernel.h"

enum { H = 192, W = 256 };
int16_t in[H][W], out[W][H];

KERNEL void transpose(void) {
    for (int i = 0; i < H; i++)
        for (int j = 0; j < W; j++) out[j][i] = in[i][j];
}

int main(void) {
    FILL(int16_t, in, -32768, 65536);
    MEASURE(transpose());
    DIGEST(out);
    return report(sizeof in + 8 * sizeof out, H * W); /* a strided cell takes a whole bus cycle */
}
