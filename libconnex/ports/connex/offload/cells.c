/* provides: __offload_write_cells */
/* Writes some cells of some lines to main memory. The first five parameters are those of a transfer. */
#include "stage.h"

enum { GROUP = 8, PAIRS = GROUP / 2 };

/* Inlined, the loops would all be set up for each line. */
#define APART __attribute__((noinline))

APART static void copy_bytes(char *to, int stride, const char *from, const char *marks, int count) {
    for (const char *end = from + 2 * count; from != end; to += stride, from += 2, marks += 2)
        if (*marks) *to = *from;
}

static inline void copy_pair(char *to, int stride, unsigned value, unsigned mark, int whole) {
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
}

/* Neighbours mostly agree, so it first looks for a group of cells with no marks, or with all. */
__attribute__((always_inline))
static inline void copy_marked(char *to, int stride, const unsigned *from, const unsigned *marks,
                               int groups, int whole) {
    int is_packed = stride == 2 && (unsigned)to % 4 == 0;
    for (; groups--; from += PAIRS, marks += PAIRS, to += GROUP * stride) {
        unsigned any = 0, all = whole ? 0x00010001 : 0x01010101, full = all;
        for (int pair = 0; pair < PAIRS; pair++) any |= marks[pair], all &= marks[pair];
        if (!any) continue;
        if (all == full && is_packed)
            for (int pair = 0; pair < PAIRS; pair++) ((unsigned *)to)[pair] = from[pair];
        else
            for (int pair = 0; pair < PAIRS; pair++)
                copy_pair(to + 2 * pair * stride, stride, from[pair], marks[pair], whole);
    }
}

APART static void copy_marked_cells(char *to, int stride, const void *from, const void *marks, int groups) {
    copy_marked(to, stride, from, marks, groups, 1);
}

APART static void copy_marked_bytes(char *to, int stride, const void *from, const void *marks, int groups) {
    copy_marked(to, stride, from, marks, groups, 0);
}

APART static void copy_cells(char *to, int stride, const char *from, int low, int high) {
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
        int lines = count < BATCH ? count : BATCH, both = (low < high ? low : high) & -GROUP;
        __transfer_out(local, lines, values, 2, 0);
        if (marks) __transfer_out(local + (marks & -4), lines, written, 2, 0);
        __transfer_wait();
        for (int line = 0; line < lines; line++, main += line_stride) {
            if (!marks) {
                copy_cells(main, cell_stride, (char *)values[line], low, high);
                continue;
            }
            (marks & 1 ? copy_marked_cells : copy_marked_bytes)(main, cell_stride, values[line],
                                                                written[line], both / GROUP);
            if (low == both && high == both) continue;
            char *rest = main + both * cell_stride;
            char *from = (char *)&values[line][both], *mark = (char *)&written[line][both];
            copy_bytes(rest, cell_stride, from, mark, low - both);
            copy_bytes(rest + 1, cell_stride, from + 1, mark + 1, high - both);
        }
    }
}
