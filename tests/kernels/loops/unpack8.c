/* Spreads the bits of a monochrome picture over bytes. */
#include "../kernel.h"

enum { N = 60003 };
uint8_t packed[N / 8 + 1], pixels[N];

KERNEL void unpack(uint8_t *out, const uint8_t *in, int count) {
    for (int i = 0; i < count; i++) out[i] = in[i / 8] >> (7 - i % 8) & 1 ? 255 : 0;
}

int main(void) {
    FILL(uint8_t, packed, 0, 256);
    MEASURE(unpack(pixels, packed, opaque(N)));
    DIGEST(pixels);
    return report(sizeof packed + sizeof pixels, 2 * N);
}
