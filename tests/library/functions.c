/* For scripts/measure_math.py: applies one function to pairs of doubles read from standard input. */
#define _GNU_SOURCE
#include <connex.h>
#include <math.h>
#include <stdio.h>

int main(void) {
    double pair[2];
    while (fread(pair, sizeof pair, 1, stdin)) {
        volatile REAL x = pair[0], y = pair[1];
        unsigned start = connex_cycles();
        volatile REAL result = CALL;
        unsigned cycles = connex_cycles() - start;
        fwrite((double[]){result, cycles}, sizeof(double), 2, stdout);
    }
    return 0;
}
