/* The position of the least 32-bit element, kept as an index only. */
#include "../kernel.h"

enum { N = 30000 };
int32_t values[N];

KERNEL int smallest(const int32_t *v, int n) {
    int best = 0;
    for (int i = 1; i < n; i++)
        if (v[i] < v[best]) best = i;
    return best;
}

int main(void) {
    int best;
    FILL(int32_t, values, -8000000, 16000000);
    MEASURE(best = smallest(values, opaque(N)));
    DIGEST(best);
    return report(4 * N, 6 * N);
}
