/* Scale, clamp and round floats to bytes, with the library's functions. */
#include "../kernel.h"

#include <math.h>

enum { N = 8192 };
float in[N];
uint8_t out[N];

KERNEL void quantize(float scale) {
    for (int i = 0; i < N; i++) out[i] = lrintf(fminf(fmaxf(floorf(in[i]) * scale, 0), 255));
}

int main(void) {
    FILL(float, in, -500, 4000);
    for (int i = 0; i < N; i++) in[i] /= 7;
    MEASURE(quantize(opaque(5) / 8.0f));
    DIGEST(out);
    return report(5 * N, 3 * FLOAT_OP * N);
}
