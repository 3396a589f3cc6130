/* Work across cells beside other work: a reduction stored under a mask, and a shift with time to fill. */
#include <vector.h>
#include "../check.h"

static vector totals;
static volatile int sink;

__attribute__((noinline)) static void store_total(vector a) {
    int total = reduceSum(a);
    where (a < 5) totals = total;
}

__attribute__((noinline)) static vector shift_during_stores(vector a, volatile int *to, int n) {
    vector moved = shiftLeft(a, 12, ZERO);
    *to = n, *to = n, *to = n;
    return moved;
}

int main(void) {
    store_total(INDEX);
    CHECK(cellAt(totals, 1) == CELLS * (CELLS - 1) / 2 && cellAt(totals, 7) == 0);
    CHECK(cellAt(shift_during_stores(INDEX, HIDE(&sink), HIDE(1)), 1) == 13);
}
