/* provides: memcmp bcmp strcmp strncmp strcoll strcasecmp strncasecmp */
#include <bits/word.h>
#include <string.h>
#include <strings.h>

int memcmp(const void *left, const void *right, size_t size) {
    const unsigned char *a = left, *b = right, *end = a + size;
    if (!(MISALIGNMENT(a) | MISALIGNMENT(b)))
        for (const unsigned char *stop = a + (size & -4); a != stop && WORD_AT(a) == WORD_AT(b);) a += 4, b += 4;
    for (; a != end; a++, b++)
        if (*a != *b) return *a - *b;
    return 0;
}

int bcmp(const void *left, const void *right, size_t size) { return memcmp(left, right, size); }

int strcmp(const char *left, const char *right) {
    const unsigned char *a = (const void *)left, *b = (const void *)right;
    /* Most strings differ at once. */
    if (*a != *b) return *a - *b;
    if (!MISALIGNMENT((size_t)a | (size_t)b))
        while (WORD_AT(a) == WORD_AT(b) && !has_zero(WORD_AT(a))) a += 4, b += 4;
    for (;; a += 2, b += 2) {
        if (a[0] != b[0] || !a[0]) return a[0] - b[0];
        if (a[1] != b[1] || !a[1]) return a[1] - b[1];
    }
}

int strncmp(const char *left, const char *right, size_t limit) {
    const unsigned char *a = (const void *)left, *b = (const void *)right;
    if (limit >= 4 && !MISALIGNMENT((size_t)a | (size_t)b))
        while (limit >= 4 && WORD_AT(a) == WORD_AT(b) && !has_zero(WORD_AT(a))) a += 4, b += 4, limit -= 4;
    for (; limit; limit--, a++, b++)
        if (*a != *b || !*a) return *a - *b;
    return 0;
}

int strcoll(const char *a, const char *b) { return strcmp(a, b); }

static int folded(unsigned char character) { return character - 'A' + 0u < 26 ? character | 32 : character; }

int strncasecmp(const char *a, const char *b, size_t limit) {
    for (; limit; limit--, a++, b++) {
        int difference = folded(*a) - folded(*b);
        if (difference || !*a) return difference;
    }
    return 0;
}

int strcasecmp(const char *a, const char *b) { return strncasecmp(a, b, -1); }
