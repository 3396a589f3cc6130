/* A store that only some iterations make, to bytes that the loop never reads. */
#include "../kernel.h"

enum { N = 40000 };
uint8_t sprite[N], screen[N];

KERNEL void draw(uint8_t *restrict to, const uint8_t *restrict from, int n) {
    for (int i = 0; i < n; i++)
        if (from[i]) to[i] = from[i];
}

int main(void) {
    FILL(uint8_t, screen, 0, 256);
    for (int i = 0; i < N; i++) sprite[i] = i % 4000 < 1500 ? next_random() % 255 + 1 : 0;
    MEASURE(draw(screen, sprite, opaque(N)));
    DIGEST(screen);
    return report(2 * N, 2 * N);
}
