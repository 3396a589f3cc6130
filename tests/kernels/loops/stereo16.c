/* Splits an array of structs into mid and side channels. */
#include "../kernel.h"

enum { N = 20000 };
struct Frame { int16_t left, right; } frames[N];
int16_t mid[N], side[N];

KERNEL void split(void) {
    for (unsigned short i = 0; i < N; i++) {
        struct Frame frame = frames[i];
        mid[i] = (frame.left + frame.right) >> 1;
        side[i] = frame.left - frame.right;
    }
}

int main(void) {
    FILL(int16_t, frames, -32768, 65536);
    MEASURE(split());
    DIGEST(mid), DIGEST(side);
    return report(8 * N, 5 * N);
}
