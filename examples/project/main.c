#include <stdio.h>

#include "energy.h"

static int16_t samples[4096];

int main(void) {
    for (int i = 0; i < 4096; i++) samples[i] = i % 64 - 32;
    printf("energy %ld\n", (long)energy(samples, 4096));
    return 0;
}
