/* provides: strlen strnlen strcpy stpcpy strncpy stpncpy strcat strncat strxfrm strdup strndup
 * mempcpy memccpy bcopy bzero */
#include <bits/word.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

size_t strlen(const char *text) {
    const char *end = text;
    for (; MISALIGNMENT(end); end++)
        if (!*end) return end - text;
    while (!has_zero(WORD_AT(end))) end += 4;
    while (*end) end++;
    return end - text;
}

size_t strnlen(const char *text, size_t limit) {
    size_t length = 0;
    while (length != limit && text[length]) length++;
    return length;
}

static inline char *copy_to_end(char *to, const char *from) {
    if (!MISALIGNMENT((size_t)to | (size_t)from))
        for (; !has_zero(WORD_AT(from)); to += 4, from += 4) WORD_AT(to) = WORD_AT(from);
    for (;; to += 2, from += 2) {
        if (!(to[0] = from[0])) return to;
        if (!(to[1] = from[1])) return to + 1;
    }
}

char *stpcpy(char *to, const char *from) { return copy_to_end(to, from); }
char *strcpy(char *to, const char *from) { return copy_to_end(to, from), to; }
char *strcat(char *to, const char *from) { return copy_to_end(to + strlen(to), from), to; }

char *stpncpy(char *to, const char *from, size_t size) {
    if (!MISALIGNMENT((size_t)to | (size_t)from))
        for (; size >= 4 && !has_zero(WORD_AT(from)); to += 4, from += 4, size -= 4) WORD_AT(to) = WORD_AT(from);
    for (; size && *from; size--) *to++ = *from++;
    return memset(to, 0, size);
}

char *strncpy(char *to, const char *from, size_t size) { return stpncpy(to, from, size), to; }

char *strncat(char *to, const char *from, size_t limit) {
    char *end = to + strlen(to);
    for (; limit && *from; limit--) *end++ = *from++;
    *end = 0;
    return to;
}

size_t strxfrm(char *to, const char *from, size_t size) {
    size_t length = strlen(from);
    if (length < size) copy_to_end(to, from);
    return length;
}

char *strndup(const char *text, size_t limit) {
    size_t length = strnlen(text, limit);
    char *copy = malloc(length + 1);
    if (!copy) return NULL;
    copy[length] = 0;
    return memcpy(copy, text, length);
}

char *strdup(const char *text) { return strndup(text, -1); }

void *mempcpy(void *to, const void *from, size_t size) { return (char *)memcpy(to, from, size) + size; }

void *memccpy(void *destination, const void *source, int last, size_t size) {
    const char *from = source;
    for (char *to = destination; size--;)
        if ((*to++ = *from++) == (char)last) return to;
    return NULL;
}

void bcopy(const void *from, void *to, size_t size) { memmove(to, from, size); }
void bzero(void *to, size_t size) { memset(to, 0, size); }
