/* A search that returns from the middle of its loop. */
#include "../kernel.h"

enum { N = 60000 };
int16_t values[N];

KERNEL int find(const int16_t *p, int n, int16_t wanted) {
    for (int i = 0; i < n; i++)
        if (p[i] == wanted) return i;
    return -1;
}

int main(void) {
    int found[3];
    FILL(int16_t, values, 0, 30000);
    values[N - 1000] = values[N - 900] = -5;
    MEASURE(found[0] = find(values, opaque(N), opaque(-5)));
    found[1] = find(values, opaque(N), opaque(-6));
    found[2] = find(values, opaque(N), values[3]);
    DIGEST(found);
    return report(2 * (N - 1000), 2 * (N - 1000));
}
