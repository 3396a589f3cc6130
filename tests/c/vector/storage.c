#include "cells.h"

vector everywhere = 7, listed = {1, -2, 3}, table[4] = {[1] = 10, 20};
static _Thread_local vector own = 3;

struct View {
    vector *first;
    int count;
};

static vector total(struct View view) {
    vector sum = 0;
    for (vector *line = view.first; line != view.first + view.count; line++) sum += *line;
    return sum;
}

int main(void) {
    vector local[2][3] = {{INDEX}, {1, {4, 5}}};
    CELLS_ARE(everywhere + listed + own++, 10 + (i == 0) - 2 * (i == 1) + 3 * (i == 2));
    CELLS_ARE(total((struct View){local[0], 6}), i + 1 + 4 * (i == 0) + 5 * (i == 1));
    CHECK(&table[3] - table == 3 && (int)(table + 1) - (int)table == 4 && sizeof local / sizeof **local == 6);

    CELLS_ARE(gather(table, INDEX & 3), (i & 3) % 3 * 10);
    where (INDEX < 4) scatter(table, INDEX, gather(table, INDEX) + 1);
    CELLS_ARE(table[2], 20 + (i == 2));

    static short pairs[2][CELLS][2];
    localMemory[LOCAL_LINES - 2] = INDEX, localMemory[LOCAL_LINES - 1] = own;
    writeStrided(&localMemory[LOCAL_LINES - 2], 2, &pairs[0][0][1], 4, 0);
    CHECK(pairs[0][9][1] == 9 && pairs[1][9][1] == 4 && pairs[1][9][0] == 0);
    startRead(local[0], 1, &pairs[0][0][1], 4, 0);
    waitTransfers();
    CELLS_ARE(local[0][0], i);

    vector sum;
    __asm__("add %0,%1,%2" : "=v"(sum) : "v"(everywhere), "r"(HIDE(2)));
    CELLS_ARE(sum, 9);
}
