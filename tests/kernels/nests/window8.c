/* A 3x3 median that sorts its window in a local array. */
#include "../kernel.h"

enum { WIDTH = 258, HEIGHT = 120 };
uint8_t in[HEIGHT][WIDTH], out[HEIGHT][WIDTH];

KERNEL void median(void) {
    for (int y = 1; y < HEIGHT - 1; y++)
        for (int x = 1; x < WIDTH - 1; x++) {
            uint8_t window[9];
            int count = 0;
            for (int j = -1; j <= 1; j++)
                for (int i = -1; i <= 1; i++) window[count++] = in[y + j][x + i];
            for (int low = 0; low < 5; low++)
                for (int other = low + 1; other < 9; other++)
                    if (window[other] < window[low]) {
                        uint8_t kept = window[low];
                        window[low] = window[other];
                        window[other] = kept;
                    }
            out[y][x] = window[4];
        }
}

int main(void) {
    FILL(uint8_t, in, 0, 256);
    MEASURE(median());
    DIGEST(out);
    return report(sizeof in + sizeof out, 2 * 30 * (WIDTH - 2) * (HEIGHT - 2));
}
