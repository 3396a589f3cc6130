/* A delay line in a ring buffer. */
#include "../kernel.h"

enum { N = 30000, LENGTH = 4410 };
int16_t in[N], out[N], ring[LENGTH];

KERNEL int delay(int place, int length) {
    for (int i = 0; i < N; i++) {
        out[i] = ring[place];
        ring[place] = in[i] + (ring[place] >> 1);
        place = (place + 1) % length;
    }
    return place;
}

int main(void) {
    FILL(int16_t, in, -8000, 16000);
    MEASURE(out[0] = delay(opaque(1234), opaque(LENGTH)));
    DIGEST(out);
    DIGEST(ring);
    return report(sizeof in + sizeof out + 2 * sizeof ring, 2 * N);
}
