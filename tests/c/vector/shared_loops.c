/* A function that is called in a `where` has its mask, even from a loop that threads could share. */
#include "cells.h"

enum { COUNT = 600 };
int counts[COUNT];

__attribute__((noinline, const)) int active_plus(int more) { return reduceSum((vector)1) + more; }

__attribute__((noinline)) void count_all(int n) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) counts[i] = active_plus(i);
}

int main(void) {
    where (INDEX < 9) count_all(HIDE(+COUNT));
    for (int i = 0; i < COUNT; i++) CHECK(counts[i] == 9 + i);
    count_all(HIDE(+COUNT));
    for (int i = 0; i < COUNT; i++) CHECK(counts[i] == CELLS + i);
}
