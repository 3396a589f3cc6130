/* provides: __offload_write_dense __offload_write_cells */
/* Writes part of each of some lines to main memory. A transfer writes every cell, so the lines go
 * to the stack first and the controller copies what is due. The first five parameters are those
 * of a transfer. */
#include <string.h>

enum { CELLS = __MACHINE_CELLS__, BATCH = 8 };

void __transfer_out(unsigned local, int count, void *main, int cell_stride, int line_stride);
void __transfer_wait(void);

/* The first `bytes` of each line's records, whose halfwords are in columns `column_size` apart. */
void __offload_write_dense(unsigned local, int count, char *main, int cell_stride, int line_stride,
                           int column_size, int bytes) {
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

static inline void copy_bytes(char *to, int stride, const char *from, const char *marks, int count) {
    for (const char *end = from + 2 * count; from != end; to += stride, from += 2, marks += 2)
        if (*marks) *to = *from;
}

/* Two cells at a time. */
static inline void copy_marked(char *to, int stride, const unsigned *from, const unsigned *marks, int pairs, int whole) {
    for (const unsigned *end = from + pairs; from != end; from++, marks++) {
        unsigned mark = *marks, value = *from;
        char *next = to + stride;
        if (whole) {
            if (mark & 1) *(short *)to = value;
            if (mark >> 16) *(short *)next = value >> 16;
        } else {
            if (mark & 1) to[0] = value;
            if (mark & 0x100) to[1] = value >> 8;
            if (mark << 15 >> 31) next[0] = value >> 16;
            if (mark >> 24) next[1] = value >> 24;
        }
        to = next + stride;
    }
}

static inline void copy_cells(char *to, int stride, const char *from, int low, int high) {
    int both = (unsigned)to & 1 ? 0 : low < high ? low : high;
    for (int cell = 0; cell < both; cell++) *(short *)(to + cell * stride) = ((const short *)from)[cell];
    for (int cell = both; cell < low; cell++) to[cell * stride] = from[2 * cell];
    for (int cell = both; cell < high; cell++) to[cell * stride + 1] = from[2 * cell + 1];
}

/* The low bytes of each line's first `low` cells, and the high bytes of its first `high`. Unless
 * `marks` is 0, the lines that far on say of each byte whether it was written; `marks` is odd if
 * a cell's two bytes always agree. */
void __offload_write_cells(unsigned local, int count, char *main, int cell_stride, int line_stride,
                           int marks, int low, int high) {
    _Alignas(4) short values[BATCH][CELLS], written[BATCH][CELLS];
    for (; count > 0; count -= BATCH, local += 4 * BATCH) {
        int lines = count < BATCH ? count : BATCH, both = (low < high ? low : high) & -2;
        __transfer_out(local, lines, values, 2, 0);
        if (marks) __transfer_out(local + (marks & -4), lines, written, 2, 0);
        __transfer_wait();
        for (int line = 0; line < lines; line++, main += line_stride) {
            if (!marks) {
                copy_cells(main, cell_stride, (char *)values[line], low, high);
                continue;
            }
            char *rest = main + both * cell_stride, *from = (char *)&values[line][both], *mark = (char *)&written[line][both];
            if (marks & 1) copy_marked(main, cell_stride, (unsigned *)values[line], (unsigned *)written[line], both / 2, 1);
            else copy_marked(main, cell_stride, (unsigned *)values[line], (unsigned *)written[line], both / 2, 0);
            copy_bytes(rest, cell_stride, from, mark, low - both);
            copy_bytes(rest + 1, cell_stride, from + 1, mark + 1, high - both);
        }
    }
}
