/* How much two frames differ: the sum of absolute differences that motion estimation is built on. */
#include <stdio.h>
#include <vector.h>

enum { ROWS = 64 };

vector before[ROWS], after[ROWS];

__attribute__((noinline)) static int difference(void) {
    vector sum = 0;
    for (int y = 0; y < ROWS; y++) sum += vabs(before[y] - after[y]);
    return reduceSum(sum);
}

int main(void) {
    for (int y = 0; y < ROWS; y++) before[y] = INDEX * y & 255, after[y] = (INDEX + 1) * y & 255;
    uint64_t start = connex_cycles();
    int total = difference();
    unsigned cycles = connex_cycles() - start;
    printf("difference %d\ncycles %u\n", total, cycles);
    return 0;
}
