/* provides: __offload_copy __offload_fill */
/* memcpy and memset by the transfer engine, through lines that are cut from the caller's vector stack. */
#include <bits/start.h>
#include <bits/system.h>
#include <string.h>

#include "lines.h"

/* The controller is faster below SHORTEST bytes. A longer transfer than BURST lines saves little. */
enum { LINE = 2 * CELLS, BURST = 16, SHORTEST = 2 * LINE + BURST > 512 ? 2 * LINE + BURST : 512 };

static inline int least(int a, int b) { return a < b ? a : b; }

/* Lowers the vector stack from `*top` by up to BURST lines, and returns how many. */
static inline int take_lines(unsigned *top) {
    unsigned self = __thread_index();
    *top = vector_stack();
    int lines = __in_interrupt[self] ? 0 : least((int)(*top - __vector_stack_limit[self]) / 4, BURST);
    if (lines > 0) set_vector_stack(*top - 4 * lines);
    return lines;
}

/* The last line moves back to be whole. Without `from`, every burst sends the lines as they are. */
static inline void send(char *to, const char *from, size_t size, unsigned top, int lines) {
    unsigned local = top - 4 * lines;
    for (size_t done = 0; done < size;) {
        if (size - done < LINE) done = size - LINE;
        int count = least((size - done) / LINE, lines);
        if (from) __transfer_in(local, count, from + done, 2, 0);
        __transfer_out(local, count, to + done, 2, 0);
        done += count * LINE;
    }
    __transfer_wait();
    set_vector_stack(top);
}

__attribute__((noinline)) static void copy(char *to, const char *from, size_t size) {
    unsigned top;
    /* A transfer would read a null pointer without a fault. */
    *to = *(const volatile char *)from;
    int lines = take_lines(&top);
    if (lines > 0) send(to, from, size, top, lines);
    else memcpy(to, from, size);
}

__attribute__((noinline)) static void fill(char *to, int byte, size_t size) {
    unsigned top;
    int lines = take_lines(&top);
    memset(to, byte, lines > 0 ? LINE + BURST : size);
    if (lines <= 0) return;
    __transfer_in(top - 4 * lines, least(size / LINE, lines), to, 2, 1);
    send(to, 0, size, top, lines);
}

void __offload_copy(void *to, const void *from, size_t size) {
    if (size < SHORTEST) memcpy(to, from, size);
    else copy(to, from, size);
}

void __offload_fill(void *to, int byte, size_t size) {
    if (size < 2 * SHORTEST) memset(to, byte, size);
    else fill(to, byte, size);
}
