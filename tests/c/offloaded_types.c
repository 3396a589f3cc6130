/* Offloaded loops keep the order of accesses of different types to allocated memory. */
#include <stdlib.h>
#include <string.h>

#include "check.h"

enum { N = 4000 };
volatile int length = N;

__attribute__((noinline)) void overwrite(int *ints, short *shorts, int n) {
    for (int k = 0; k < n; k++) ints[k] = k, shorts[2 * k + 2] = 7;
}

__attribute__((noinline)) void widen(int *ints, const short *shorts, int n) {
    for (int k = n - 1; k > 0; k--) ints[k] = shorts[k];
}

int main(void) {
    void *block = calloc(N + 1, sizeof(int));
    int *ints = block;
    short *shorts = block;
    overwrite(ints, shorts, length);
    for (int k = 0; k < N; k++) CHECK(!memcmp(ints + k, &k, sizeof k));

    for (int k = 0; k < N; k++) shorts[k] = 3 * k;
    widen(ints, shorts, length);
    for (int k = 1; k < N; k++) CHECK(ints[k] == 3 * k);
}
