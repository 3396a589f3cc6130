/* provides: memcpy memmove memset */
/* Block moves, a word at a time wherever the addresses allow it. */
#include <bits/word.h>

/* Copies in ascending order, on which memmove relies. */
static void *copy_upward(void *destination, const void *source, size_t size) {
    char *to = destination, *end = to + size;
    const char *from = source;
    if (size >= 8) {
        while (MISALIGNMENT(to)) *to++ = *from++;
        char *words_end = end - MISALIGNMENT(end);
        int shift = 8 * MISALIGNMENT(from);
        if (shift) {
            const word *next = (const word *)(from - MISALIGNMENT(from));
            from += words_end - to;
            for (word low = *next; to != words_end; to += 4) {
                word high = *++next;
                *(word *)to = low >> shift | high << (32 - shift);
                low = high;
            }
        } else {
            for (char *blocks_end = to + ((words_end - to) & -16); to != blocks_end; to += 16, from += 16) {
                ((word *)to)[0] = ((const word *)from)[0];
                ((word *)to)[1] = ((const word *)from)[1];
                ((word *)to)[2] = ((const word *)from)[2];
                ((word *)to)[3] = ((const word *)from)[3];
            }
            for (; to != words_end; to += 4, from += 4) *(word *)to = *(const word *)from;
        }
    }
    while (to != end) *to++ = *from++;
    return destination;
}

void *memcpy(void *destination, const void *source, size_t size) { return copy_upward(destination, source, size); }

void *memmove(void *destination, const void *source, size_t size) {
    if ((size_t)destination - (size_t)source >= size) return copy_upward(destination, source, size);
    char *first = destination, *to = first + size;
    const char *from = (const char *)source + size;
    if (MISALIGNMENT(to) == MISALIGNMENT(from)) {
        while (to != first && MISALIGNMENT(to)) *--to = *--from;
        for (char *stop = first + ((to - first) & 3); to != stop;) to -= 4, from -= 4, *(word *)to = *(const word *)from;
    }
    while (to != first) *--to = *--from;
    return destination;
}

void *memset(void *destination, int byte, size_t size) {
    char *to = destination, *end = to + size;
    if (size >= 8) {
        word pattern = repeated(byte);
        while (MISALIGNMENT(to)) *to++ = byte;
        for (char *blocks_end = to + ((end - to) & -32); to != blocks_end; to += 32) {
            word *block = (word *)to;
            block[0] = block[1] = block[2] = block[3] = block[4] = block[5] = block[6] = block[7] = pattern;
        }
        for (char *words_end = end - MISALIGNMENT(end); to != words_end; to += 4) *(word *)to = pattern;
    }
    while (to != end) *to++ = byte;
    return destination;
}
