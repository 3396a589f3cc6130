/* Each element takes from the one after it, in place. */
#include "../kernel.h"

enum { N = 30000 };
int16_t line[N + 1];

KERNEL void smooth(int16_t *p, int n) {
    int i = 0;
    do p[i] = (p[i] + p[i + 1]) >> 1;
    while (++i < n);
}

int main(void) {
    FILL(int16_t, line, 0, 10000);
    MEASURE(smooth(line, opaque(N)));
    DIGEST(line);
    return report(4 * N, 2 * N);
}
