/* Ordinary pointers into a packed structure, which programs for tolerant machines make. */
#include "check.h"

struct Inner {
    short low, high;
};

static struct __attribute__((packed)) {
    char kind;
    long long total;
    int words[2];
    struct Inner inner;
} record = {1, 2, {3, 4}, {5, 6}};

static long long *total = &record.total;

__attribute__((noinline)) static void add(int *words, struct Inner *inner) {
    short *high = HIDE(&inner->high);
    *total += words[1]++ + *high;
}

int main(void) {
    add(record.words, &record.inner);
    CHECK(record.total == 12 && record.words[1] == 5);
}
