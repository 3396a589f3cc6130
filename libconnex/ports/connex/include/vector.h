/* Vector-C: the array's lines as C values. */
#ifndef _VECTOR_H
#define _VECTOR_H

#include <connex.h>

/* A line of 16-bit cells. */
typedef __vector vector;
typedef unsigned __vector uvector;

#define where __where
#define elsewhere __elsewhere

#define CELLS __CELLS__
#define INDEX __builtin_vector_index()

/* The lines that the program manages itself. They are reserved only if it names them. */
#define LOCAL_LINES __LOCAL_LINES__
extern vector localMemory[];

/* Logical shifts within each cell. */
#define bitLeftShift(v, n) __builtin_vector_bits_left(v, n)
#define bitRightShift(v, n) __builtin_vector_bits_right(v, n)

/* Shifts across cells, of a vector or of a pointer to one, and what comes in at the edge. */
enum { ZERO, REPEAT, ROTATE };
#define shiftLeft(v, n, edge) __builtin_vector_cells_left(v, n, edge)
#define shiftRight(v, n, edge) __builtin_vector_cells_right(v, n, edge)

#define vabs(v) __builtin_vector_absolute(v)
#define vmin(a, b) __builtin_vector_smaller(a, b)
#define vmax(a, b) __builtin_vector_larger(a, b)
#define mulHigh(a, b) __builtin_vector_product_high(a, b)
#define cellAt(v, i) __builtin_vector_cell(v, i)

/* Cell c reads, or writes, its own column of lines[indices[c]]. */
#define gather(lines, indices) __builtin_vector_gather(lines, indices)
#define scatter(lines, indices, values) __builtin_vector_scatter(lines, indices, values)

#define reduceSum(v) __builtin_vector_reduce_sum(v)
#define reduceMax(v) __builtin_vector_reduce_max(v)
#define reduceMin(v) __builtin_vector_reduce_min(v)
#define reduceOr(v) __builtin_vector_reduce_or(v)

void __transfer_in(unsigned __local, int __count, const void *__main, int __cell_stride, int __line_stride);
void __transfer_out(unsigned __local, int __count, void *__main, int __cell_stride, int __line_stride);
void __transfer_wait(void);

/* Transfers that return at once. Cell c of line n is the two bytes at
 * main + n * line_stride + c * cell_stride; a stride of 0 means packed. Neither side may be used
 * until waitTransfers, which waits for all that this thread has started. */
static inline void startRead(vector *__lines, int __count, const void *__main,
                             int __cell_stride, int __line_stride) {
    __transfer_in((unsigned)__lines, __count, __main, __cell_stride, __line_stride);
}

static inline void startWrite(const vector *__lines, int __count, void *__main,
                              int __cell_stride, int __line_stride) {
    __transfer_out((unsigned)__lines, __count, __main, __cell_stride, __line_stride);
}

static inline void waitTransfers(void) { __transfer_wait(); }

/* Transfers that wait. */
static inline void readStrided(vector *__lines, int __count, const void *__main,
                               int __cell_stride, int __line_stride) {
    startRead(__lines, __count, __main, __cell_stride, __line_stride);
    waitTransfers();
}

static inline void writeStrided(const vector *__lines, int __count, void *__main,
                                int __cell_stride, int __line_stride) {
    startWrite(__lines, __count, __main, __cell_stride, __line_stride);
    waitTransfers();
}

static inline void read(vector *__lines, int __count, const void *__main) {
    readStrided(__lines, __count, __main, 0, 0);
}

static inline void write(const vector *__lines, int __count, void *__main) {
    writeStrided(__lines, __count, __main, 0, 0);
}

#endif
