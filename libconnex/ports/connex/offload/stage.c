/* provides: __offload_write_dense */
/* Writes the start of each of some lines to main memory. The first five parameters are those of a transfer. */
#include <string.h>

#include "stage.h"

/* The first `bytes` of each line's records, whose halfwords are in columns `column_size` apart. */
void __offload_write_dense(unsigned local, int count, char *main, int cell_stride, int line_stride,
                           int column_size, int bytes) {
    /* Where rows lie end to end, what a whole line writes past its own row is overwritten by the rows
     * after it. Only the last few have too little behind them. */
    if (bytes == line_stride && bytes > 0 && bytes % cell_stride == 0) {
        int direct = count - (CELLS * cell_stride - 1) / bytes;
        if (direct > 0) {
            for (int within = 0, column = local; within < cell_stride; within += 2, column += column_size)
                __transfer_out(column, direct, main + within, cell_stride, line_stride);
            local += 4 * direct, main += direct * line_stride, count -= direct;
        }
    }
    /* Each staged line is aligned as its destination is, so that whole words can be copied. */
    int pitch = CELLS * cell_stride + (line_stride & 3);
    unsigned space[(count < BATCH ? count : BATCH) * (pitch / 4 + 1) + 1];
    for (; count > 0; count -= BATCH, local += 4 * BATCH) {
        int lines = count < BATCH ? count : BATCH;
        char *staged = (char *)space + ((unsigned)main & 3);
        for (int within = 0, column = local; within < cell_stride; within += 2, column += column_size)
            __transfer_out(column, lines, staged + within, cell_stride, pitch);
        __transfer_wait();
        for (; lines--; main += line_stride, staged += pitch) memcpy(main, staged, bytes);
    }
}
