/* A one-dimensional stencil over time, copying back after each step. */
#include "../kernel.h"

enum { N = 4000, STEPS = 50 };
int16_t rod[N], next[N];

KERNEL void diffuse(int steps) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < N - 1; i++) next[i] = (int16_t)(rod[i - 1] + 2 * rod[i] + rod[i + 1]) >> 2;
        for (int i = 1; i < N - 1; i++) rod[i] = next[i];
    }
}

int main(void) {
    FILL(int16_t, rod, 0, 8000);
    MEASURE(diffuse(opaque(STEPS)));
    DIGEST(rod), DIGEST(next);
    return report(3 * sizeof rod, 4 * STEPS * N);
}
