/* An echo that feeds back, so each sample needs the result of a much earlier one. */
#include "../kernel.h"

enum { N = 48000 };
int16_t sound[N];

KERNEL void echo(int16_t *samples, int count, int delay) {
    for (int i = delay; i < count; i++) samples[i] += samples[i - delay] >> 1;
}

int main(void) {
    FILL(int16_t, sound, -8000, 16000);
    MEASURE(echo(sound, opaque(N), opaque(4800)));
    DIGEST(sound);
    return report(4 * N, 2 * N);
}
