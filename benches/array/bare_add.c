/* The yardstick: one add of 128 cells on host SIMD, called through a function pointer.
 * Prints its nanoseconds. */
#include <stdint.h>
#include <stdio.h>
#include <time.h>

typedef uint16_t Line __attribute__((vector_size(256), aligned(64)));
static Line lines[16];

static void add(Line *d, const Line *a, const Line *b) {
    typedef uint16_t Lanes __attribute__((vector_size(__BIGGEST_ALIGNMENT__)));
#pragma GCC unroll 16
    for (unsigned i = 0; i < sizeof(Line) / sizeof(Lanes); i++)
        ((Lanes *)d)[i] = ((const Lanes *)a)[i] + ((const Lanes *)b)[i];
}

int main(void) {
    enum { CALLS = 100000000 };
    void (*volatile operation)(Line *, const Line *, const Line *) = add;
    clock_t start = clock();
    for (unsigned i = 0; i < CALLS; i++) operation(&lines[i % 16], &lines[(i + 5) % 16], &lines[(i + 9) % 16]);
    printf("%f\n", 1e9 * (clock() - start) / CLOCKS_PER_SEC / CALLS);
    return 0;
}
