/* The lengths of vectors, with a count in memory of those that are too long. */
#include <math.h>

#include "../kernel.h"

enum { N = 4096 };
float x[N], y[N], length[N];
int too_long;

KERNEL void measure(int *count) {
    for (int i = 0; i < N; i++) {
        float own = sqrtf(x[i] * x[i] + y[i] * y[i]);
        if (own > 100) ++*count;
        length[i] = own;
    }
}

int main(void) {
    FILL(float, x, -100, 200);
    FILL(float, y, -100, 200);
    MEASURE(measure(&too_long + opaque(0)));
    DIGEST(length);
    DIGEST(too_long);
    return report(3 * sizeof x, 5 * FLOAT_OP * N);
}
