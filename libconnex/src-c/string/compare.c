/* provides: memcmp bcmp strcmp strncmp strcoll strcasecmp strncasecmp */
#include <string.h>
#include <strings.h>

typedef unsigned __attribute__((may_alias)) word;

int memcmp(const void *left, const void *right, size_t size) {
    const unsigned char *a = left, *b = right, *end = a + size;
    if (!(((size_t)a | (size_t)b) & 3))
        for (const unsigned char *stop = a + (size & -4); a != stop && *(const word *)a == *(const word *)b;)
            a += 4, b += 4;
    for (; a != end; a++, b++)
        if (*a != *b) return *a - *b;
    return 0;
}

int bcmp(const void *left, const void *right, size_t size) { return memcmp(left, right, size); }

int strcmp(const char *a, const char *b) {
    while (*a && *a == *b) a++, b++;
    return (unsigned char)*a - (unsigned char)*b;
}

int strncmp(const char *a, const char *b, size_t limit) {
    for (; limit; limit--, a++, b++)
        if (*a != *b || !*a) return (unsigned char)*a - (unsigned char)*b;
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
