/* The greatest magnitude of some floats, with the library's functions. */
#include "../kernel.h"

#include <math.h>

enum { N = 20000 };
float samples[N], loudest[1];

KERNEL void find_loudest(void) {
    float most = 0;
    for (int i = 0; i < N; i++) most = fmaxf(most, fabsf(samples[i]));
    loudest[0] = most;
}

int main(void) {
    FILL(float, samples, -30000, 60000);
    MEASURE(find_loudest());
    DIGEST(loudest);
    return report(sizeof samples, 5 * N);
}
