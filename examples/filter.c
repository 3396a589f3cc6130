/* The 1-2-1 low-pass filter of the GCC port's paper: down the columns, then along the rows.
 * Each row of the picture is one line of the array, and pixels beyond an edge repeat the edge. */
#include <stdint.h>
#include <stdio.h>
#include <vector.h>

enum { HEIGHT = 128 };

/* connex-sim fills one with --load and saves the other with --dump. */
int16_t input[HEIGHT][CELLS], output[HEIGHT][CELLS];

static vector smooth(vector before, vector middle, vector after) {
    return bitRightShift(before + bitLeftShift(middle, 1) + after, 2);
}

/* `rows` has a spare line at each end. */
static void filter(vector *rows, vector *blurred) {
    rows[-1] = rows[0];
    rows[HEIGHT] = rows[HEIGHT - 1];
    for (int y = 0; y < HEIGHT; y++) {
        vector column = smooth(rows[y - 1], rows[y], rows[y + 1]);
        blurred[y] = smooth(shiftRight(column, 1, REPEAT), column, shiftLeft(column, 1, REPEAT));
    }
}

int main(void) {
    vector *rows = &localMemory[1], *blurred = &localMemory[HEIGHT + 2];
    read(rows, HEIGHT, input);
    uint64_t start = connex_cycles();
    filter(rows, blurred);
    unsigned cycles = connex_cycles() - start;
    write(blurred, HEIGHT, output);
    printf("filtered %d rows in %u cycles\n", HEIGHT, cycles);
    return 0;
}
