/* Counting down, to make room in an array: the two ranges overlap. */
#include "../kernel.h"

enum { N = 30000, GAP = 3 };
int16_t items[N + GAP + 100];

KERNEL void make_room(int16_t *a, unsigned n, int16_t bias) {
    for (unsigned i = n; i-- > 0;) a[i + GAP] = a[i] + bias;
}

int main(void) {
    FILL(int16_t, items, -10000, 20000);
    MEASURE(make_room(items + 1, opaque(N), opaque(9)));
    DIGEST(items);
    return report(4 * N, N);
}
