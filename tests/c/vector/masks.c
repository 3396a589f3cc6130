#include "cells.h"

static vector shared;

__attribute__((noinline)) int mark(vector divisor) {
    shared = 60 / divisor;
    return reduceSum((vector)1);
}

__attribute__((noinline)) vector neighbour(void) {
    vector own = 5;
    own = 7;
    return shiftLeft(own, 1, ROTATE);
}

int main(void) {
    vector v = INDEX & 3, out = -1;
    int scalars = 0, active = 0;
    where (v) {
        v = 0;
        where (INDEX < 8) out = 1;
        elsewhere out = 2, active = mark(INDEX & 3);
    } elsewhere
        out = neighbour();
    CELLS_ARE(out, i & 3 ? i < 8 ? 1 : 2 : 5);
    CELLS_ARE(shared, i & 3 && i >= 8 ? 60 / (i & 3) : 0);
    CHECK(active == (CELLS - 8) / 4 * 3);

    where (v) scalars++;
    elsewhere scalars++;
#pragma connex coherent
    where (v) out = 8, scalars++;
#pragma connex coherent
    where (v) out = 8;
    elsewhere where (__builtin_expect(INDEX == 2, 0)) out = 9;
    CHECK(scalars == 3 && cellAt(out, 2) == 9 && cellAt(out, 1) == 1);

    scalars = 0;
    out = ((vector)0 && ++scalars) + ((vector)2 || ++scalars) + ((vector)1 ? 4 : ++scalars);
    CHECK(scalars == 3 && cellAt(out, 0) == 5);

    vector steps = 0;
    for (vector left = INDEX; reduceOr(left);)
        where (left) left >>= 1, steps++;
    CELLS_ARE(steps, i ? 32 - __builtin_clz(i) : 0);
}
