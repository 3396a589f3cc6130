/* The greatest and least of some floats. */
#include "../kernel.h"

enum { N = 20000 };
float samples[N], range[2];

KERNEL void find_range(void) {
    float low = samples[0], high = samples[0];
    for (int i = 1; i < N; i++) {
        if (samples[i] < low) low = samples[i];
        if (samples[i] > high) high = samples[i];
    }
    range[0] = low, range[1] = high;
}

int main(void) {
    FILL(float, samples, -30000, 60000);
    MEASURE(find_range());
    DIGEST(range);
    return report(sizeof samples, 8 * N);
}
