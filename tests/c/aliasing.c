/* The ways in which one object may be reached as another type. */
#include "check.h"
#include <string.h>

#define APART __attribute__((noinline))

typedef short __attribute__((may_alias)) any_short;
union Word {
    int whole;
    short halves[2];
};

APART int through_char(int *word, char *byte) { return *word = 1, *byte = 2, *word; }
APART int through_type(int *word, any_short *half) { return *word = 1, *half = 3, *word; }
APART int through_union(union Word *a, union Word *b, int i) { return a->whole = 1, b->halves[i] = 4, a->whole; }
APART int through_copy(int *word, short *half) { return *word = 1, memcpy(half, &(short){5}, 2), *word; }
APART __attribute__((optimize("-fno-strict-aliasing"))) int anyhow(int *word, short *half) {
    return *word = 1, *half = 6, *word;
}

/* Allocated memory has the type of its last store, so stores of different types keep their order. */
APART void store_half(short *half) { *half = 2; }
APART void store_again(int *word, short *half) { *word = 1, *half = 2, *word = 1; }
APART void store_back(int *word, short *half, int wanted) {
    int old = *word;
    if (wanted)
        store_half(half);
    *word = old;
}
APART void store_in_loop(int *word, short *halves, int n) {
    for (int i = 0; i < n; i++)
        *word = i, halves[i & 1] = 7;
}
APART void store_both_in_loop(int *word, short *half, int n) {
    for (int i = 0; i < n; i++)
        *word = i, *half = 8;
}

static void reused(void) {
    void *memory = HIDE(malloc(sizeof(int)));
    store_again(memory, memory);
    CHECK(*(int *)memory == 1);
    store_back(memory, memory, HIDE(1));
    CHECK(*(int *)memory == 1);
    store_in_loop(memory, memory, HIDE(41));
    CHECK(*(short *)memory == 7);
    store_both_in_loop(memory, memory, HIDE(41));
    CHECK(*(short *)memory == 8);
}

int main(void) {
    reused();
    static union Word word;
    void *same = HIDE(&word);
    CHECK(through_char(same, same) == 2 && through_type(same, same) == 3 && through_union(same, same, HIDE(0)) == 4);
    CHECK(through_copy(same, same) == 5 && anyhow(same, same) == 6);
}
