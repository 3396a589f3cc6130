/* Every thread keeps vectors on a stack of its own, and a jump out of `where` restores the mask. */
#include <setjmp.h>
#include <stdio.h>
#include <threads.h>
#include <vector.h>

enum { THREADS = 6 };

static short data[THREADS][1000];
static jmp_buf resume;

__attribute__((noinline)) static vector descend(vector value, int depth) {
    thrd_yield();
    return depth ? value + descend(value + 1, depth - 1) : value;
}

static int work(void *argument) {
    short *row = argument;
    for (int i = 0; i < 1000; i++) row[i] = row[i] * 3 + 1;
    return cellAt(descend(INDEX + row[0], 4), 2) + row[999];
}

__attribute__((noinline)) static void escape(void) { longjmp(resume, 1); }
__attribute__((noinline)) static int active_cells(void) { return reduceSum(INDEX >= 0); }

int main(void) {
    thrd_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) data[i][0] = i, thrd_create(&threads[i], work, data[i]);
    for (int i = 0, result; i < THREADS; i++) thrd_join(threads[i], &result), printf("%d ", result);
    /* Main has its whole stack again. */
    printf("%d ", cellAt(descend(INDEX, 600), 0));
    if (!setjmp(resume)) where (INDEX < 3) escape();
    printf("%d\n", active_cells() == CELLS);
    return 0;
}
