#include "cells.h"

int main(void) {
    vector v = INDEX - 3;
    uvector u = v;
    CHECK(reduceSum(v) == CELLS * (CELLS - 7) / 2 && reduceSum(u) == reduceSum(v) + 3 * 65536);
    CHECK(reduceMax(v) == CELLS - 4 && reduceMin(v) == -3 && reduceMax(u) == 65535 && reduceMin(u) == 0);
    CHECK(reduceOr(v) == -1 && reduceOr(u) == 65535 && cellAt(v, 1) == -2 && cellAt(u, HIDE(1)) == 65534);
    int seen[6];
    where (INDEX < 2) seen[0] = reduceSum(u), seen[1] = reduceMin(u), seen[2] = cellAt(v, 9);
    where (INDEX < 0) seen[3] = reduceMax(v), seen[4] = reduceMin(v), seen[5] = reduceSum(u);
    CHECK(seen[0] == 131067 && seen[1] == 65533 && seen[2] == 6);
    CHECK(seen[3] == -32768 && seen[4] == 32767 && seen[5] == 0);

    CELLS_ARE(shiftLeft(v, 2, ZERO), i + 2 < CELLS ? i - 1 : 0);
    CELLS_ARE(shiftRight(&v, HIDE(5), REPEAT), i < 5 ? -3 : i - 8);
    where (INDEX & 1) v = shiftLeft(v, 1, ROTATE);
    CELLS_ARE(v, (i + (i & 1)) % CELLS - 3);
}
