/* The nearest of some centres for each point. */
#include "../kernel.h"

enum { N = 4096, CENTRES = 24 };
int16_t x[N], y[N], cx[CENTRES], cy[CENTRES];
uint8_t label[N];

KERNEL void assign(void) {
    for (int i = 0; i < N; i++) {
        int32_t best = INT32_MAX;
        for (int c = 0; c < CENTRES; c++) {
            int16_t dx = x[i] - cx[c], dy = y[i] - cy[c];
            int32_t squared = dx * dx + dy * dy;
            if (squared < best) best = squared, label[i] = c;
        }
    }
}

int main(void) {
    FILL(int16_t, x, 0, 4000);
    FILL(int16_t, y, 0, 4000);
    FILL(int16_t, cx, 0, 4000);
    FILL(int16_t, cy, 0, 4000);
    MEASURE(assign());
    DIGEST(label);
    return report(5 * N, 13 * N * CENTRES);
}
