/* Sizes and pointers that live in a struct, which byte stores might change. */
#include "../kernel.h"

enum { H = 150, W = 400 };
uint8_t pixels[H * W];
struct Image { int width, height; uint8_t *data; } image = {W, H, pixels};

KERNEL void shade(struct Image *im) {
    for (int y = 0; y < im->height; y++)
        for (int x = 0; x < im->width; x++) im->data[y * im->width + x] ^= x + 2 * y;
}

int main(void) {
    FILL(uint8_t, pixels, 0, 256);
    MEASURE(shade(&image));
    DIGEST(pixels);
    return report(2 * H * W, 2 * H * W);
}
