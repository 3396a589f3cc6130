#include "cells.h"

_Static_assert(sizeof(vector) == 2 * CELLS && HAS_TYPE((vector)0 + (uvector)0, uvector), "types");
_Static_assert(HAS_TYPE((vector)0 + 1u, vector) && HAS_TYPE((uvector)0 < 1, vector), "scalars and comparisons");

int main(void) {
    vector v = INDEX * 700 - 30000;
    uvector u = v;
#define V ((short)(i * 700 - 30000))
#define U ((unsigned short)V)
    CELLS_ARE(v * v + HIDE(0x12345), V * V + 0x12345);
    CELLS_ARE(v >> 3, V >> 3), CELLS_ARE(u >> 3, U >> 3), CELLS_ARE(bitRightShift(v, 3), U >> 3);
    CELLS_ARE(1 << (INDEX & 15), 1 << (i & 15)), CELLS_ARE(-v ^ ~INDEX, -V ^ ~i);
    CELLS_ARE(v / 7 + v % (INDEX + 1), V / 7 + V % (i + 1));
    CELLS_ARE(u / (INDEX + 3) + u % 10, U / (i + 3) + U % 10);
    CELLS_ARE((v < 5) + 2 * (u >= 5000) + 4 * !(INDEX & 3), (V < 5) + 2 * (U >= 5000) + 4 * !(i & 3));
    CELLS_ARE(vabs(v) + vmin(v, 9) + vmax(u, 9000), abs(V) + (V < 9 ? V : 9) + (U > 9000 ? U : 9000));
    CELLS_ARE(mulHigh(v, 1000), V * 1000 >> 16), CELLS_ARE(mulHigh(u, 50000), U * 50000u >> 16);
    CELLS_ARE(INDEX ? 100 / INDEX : -1, i ? 100 / i : -1);
    CELLS_ARE((INDEX && 9 / INDEX) + (!INDEX || 9 % INDEX), (i && 9 / i) + (!i || 9 % i));
    CELLS_ARE(v++, V), CELLS_ARE(v -= 2, V - 1);
}
