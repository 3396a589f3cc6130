/* Shifts and a 32-bit multiplication, with the counter as data. */
#include "../kernel.h"

enum { N = 12000 };
uint32_t out[N];

KERNEL void scramble(uint32_t key) {
    for (uint32_t i = 0; i < N; i++) {
        uint32_t x = i + key;
        x ^= x << 13;
        x ^= x >> 17;
        out[i] = x * 2654435761u;
    }
}

int main(void) {
    MEASURE(scramble(opaque(12345)));
    DIGEST(out);
    return report(4 * N, 12 * N);
}
