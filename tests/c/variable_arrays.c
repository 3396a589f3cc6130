#include "check.h"

static int trace(int n, int matrix[n][n]) {
    int sum = 0;
    for (int (*row)[n] = matrix; row < matrix + n; row++) sum += (*row)[row - matrix];
    return sum;
}

int main(void) {
    int n = HIDE(3), matrix[n][n];
    typedef char Row[n++];
    for (int i = 0; i < 9; i++) matrix[i / 3][i % 3] = i;
    CHECK(trace(3, matrix) == 12 && sizeof matrix == 36 && sizeof(Row) == 3 && n == 4);
    CHECK(sizeof(short[n++][2]) == 16 && n == 5 && sizeof *(char (*)[n]) matrix == 5);

    /* Leaving a scope in any way gives its space back. */
    char *first = 0;
    for (int round = 0; round < 4; round++) {
    again:;
        char buffer[n * 100];
        CHECK(!first || first == HIDE(&buffer[0]));
        first = buffer;
        if (round == 1) continue;
        if (round == 2 && ++round) goto again;
    }
    char *a = __builtin_alloca(n), *b = __builtin_alloca(n);
    *a = 1, *b = 2;
    CHECK(*HIDE(a) == 1);

    /* Lengths are computed wherever a type needs them, and nowhere else. */
    n = 3;
    struct Rows { int (*rows)[n]; };
    struct Rows view = {matrix};
    CHECK(view.rows[2][1] == 7 && (int (*)[n]){matrix}[1][1] == 4);
    enum { ALIGN = _Alignof(int[n++]), SIZE = sizeof(__typeof__(&matrix)) };
    int same = __builtin_types_compatible_p(__typeof__(matrix[n++]), int *), after = n;
    CHECK(ALIGN == 4 && SIZE == 4 && !same && after == 3);
}
