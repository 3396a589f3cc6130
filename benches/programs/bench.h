/* What the scalar programs share. Each prints one checksum; -DROUNDS=N makes it run N times as long. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifndef ROUNDS
#define ROUNDS 1
#endif

static uint32_t random_state = 2463534242u;

static inline uint32_t next_random(void) {
    random_state ^= random_state << 13;
    random_state ^= random_state >> 17;
    random_state ^= random_state << 5;
    return random_state;
}

static inline uint32_t mix(uint32_t sum, uint32_t value) { return sum * 31 + value; }

/* Fills a buffer with words and a final zero. */
static inline void make_text(char *text, int size) {
    static const char *const words[] = {"the", "array", "of", "cells", "shifts", "a", "line", "into",
                                        "local", "memory", "while", "42", "threads", "wait", "for", "it.\n"};
    int length = 0;
    while (length < size - 12) {
        for (const char *word = words[next_random() % 16]; *word; word++) text[length++] = *word;
        text[length++] = ' ';
    }
    while (length < size - 1) text[length++] = ' ';
    text[length] = 0;
}

uint32_t run(void);

int main(void) {
    uint32_t sum = 0;
    for (int round = 0; round < ROUNDS; round++) sum = mix(sum, run());
    printf("%08x\n", (unsigned)sum);
    return 0;
}
