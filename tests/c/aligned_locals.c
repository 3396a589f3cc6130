/* Locals that are aligned more strictly than the stack. */
#include "check.h"

#define APART __attribute__((noinline)) static

struct Wide { _Alignas(32) int words[3]; };
static int out[300];

APART int is_aligned(const void *address, unsigned alignment) { return HIDE((unsigned)address) % alignment == 0; }
APART struct Wide make(int first) { return (struct Wide){{first, 2, 3}}; }
APART int total(struct Wide wide) { return is_aligned(&wide, 32) * (wide.words[0] + wide.words[2]); }

/* Each level moves the stack by another amount. */
APART int descend(int depth) {
    volatile char before = 1;
    _Alignas(16) char small = 2;
    _Alignas(4096) short large[40000];
    char varying[8 * depth + 1];
    _Alignas(64) int line[16] = {depth};
    CHECK(is_aligned(&small, 16) && is_aligned(large, 4096) && is_aligned(line, 64) && is_aligned(varying, 1));
    for (int i = 0; i < 40000; i++) large[i] = i;
    line[15] = total(make(depth));
    int below = depth ? descend(depth - 1) : 0;
    CHECK(before == 1 && small == 2 && line[0] == depth && large[HIDE(0)] == 0 && large[HIDE(39999)] == (short)39999);
    return below + line[15];
}

APART int sum_ends(const int *words) { return is_aligned(words, 128) * (words[0] + words[31]); }

int main(void) {
    CHECK(descend(HIDE(3)) == 18);
    int count = HIDE(300);
#pragma omp parallel for
    for (int i = 0; i < count; i++) {
        _Alignas(128) int own[32];
        own[0] = i, own[31] = 1;
        out[i] = sum_ends(own);
    }
    for (int i = 0; i < count; i++) CHECK(out[i] == i + 1);
}
