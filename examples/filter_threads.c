/* The filter of filter.c on four threads, each with a quarter of the picture. One thread fills at
 * most half of the issue slots, and leaves the array idle while it waits for a transfer. */
#include <stdint.h>
#include <stdio.h>
#include <threads.h>
#include <vector.h>

enum { HEIGHT = 128, BANDS = 4, ROWS = HEIGHT / BANDS };

int16_t input[HEIGHT][CELLS], output[HEIGHT][CELLS];

static vector smooth(vector before, vector middle, vector after) {
    return bitRightShift(before + bitLeftShift(middle, 1) + after, 2);
}

static int filter_band(void *argument) {
    int band = (intptr_t)argument, first = band * ROWS, end = first + ROWS;
    /* The band's rows, between the ones above and below it. Each result replaces the row above. */
    vector *rows = &localMemory[band * (ROWS + 2)];
    startRead(rows, 1, input[first ? first - 1 : 0], 0, 0);
    startRead(rows + 1, ROWS, input[first], 0, 0);
    read(rows + 1 + ROWS, 1, input[end < HEIGHT ? end : end - 1]);
    for (int y = 0; y < ROWS; y++) {
        vector column = smooth(rows[y], rows[y + 1], rows[y + 2]);
        rows[y] = smooth(shiftRight(column, 1, REPEAT), column, shiftLeft(column, 1, REPEAT));
    }
    write(rows, ROWS, output[first]);
    return 0;
}

int main(void) {
    thrd_t helpers[BANDS];
    uint64_t start = connex_cycles();
    for (intptr_t band = 1; band < BANDS; band++)
        if (thrd_create(&helpers[band], filter_band, (void *)band) != thrd_success) return 1;
    filter_band(0);
    for (int band = 1; band < BANDS; band++) thrd_join(helpers[band], NULL);
    printf("moved and filtered %d rows in %u cycles\n", HEIGHT, (unsigned)(connex_cycles() - start));
    return 0;
}
