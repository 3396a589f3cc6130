/* A running sum. */
#include "../kernel.h"

enum { N = 30000 };
int16_t steps[N], position[N];

KERNEL void integrate(int n) {
    int16_t sum = 5;
    for (int i = 0; i < n; i++) position[i] = sum += steps[i];
}

int main(void) {
    FILL(int16_t, steps, -100, 201);
    MEASURE(integrate(opaque(N)));
    DIGEST(position);
    return report(4 * N, 14 * N);
}
