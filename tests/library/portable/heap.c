/* Blocks keep their contents through random allocation, and freed space is used again. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include "random.h"

enum { BLOCKS = 48 };

int main(void) {
    static unsigned char *blocks[BLOCKS];
    static size_t sizes[BLOCKS];
    for (int round = 0; round < 1500; round++) {
        int i = below(BLOCKS), choice = below(4);
        size_t size = 1 + below(below(8) ? 60 : 700), kept = choice || sizes[i] < size ? sizes[i] : size, alignment = 8;
        if (!choice) blocks[i] = realloc(blocks[i], size);
        for (size_t k = 0; k < kept; k++) assert(blocks[i][k] == i);
        if (choice) free(blocks[i]);
        if (choice == 1) blocks[i] = malloc(size);
        if (choice == 2) blocks[i] = calloc(size, 1), assert(!blocks[i][0] && !blocks[i][size - 1]);
        if (choice == 3) alignment <<= below(6), blocks[i] = aligned_alloc(alignment, size);
        assert((uintptr_t)blocks[i] % alignment == 0);
        memset(blocks[i], i, sizes[i] = size);
    }
    /* Together these are far more than any machine's memory. */
    for (size_t size = 50 << 20; size < 150 << 20; size += 1 << 20) {
        void *volatile block = malloc(size);
        assert(block);
        free(block);
    }
    /* Each fits only with the space of the one before. */
    char *volatile block = malloc(250 << 20);
    assert(block);
    free(block);
    assert(block = malloc(350 << 20));
    block[0] = block[(350 << 20) - 1] = 7;
    for (size_t size = 351 << 20; size < 420 << 20; size += size / 5000) assert(block = realloc(block, size));
    assert(block[0] == 7 && block[(350 << 20) - 1] == 7);
    volatile size_t huge = -16;
    printf("%d %d\n", !malloc(huge), !calloc(huge, 16));
    return 0;
}
