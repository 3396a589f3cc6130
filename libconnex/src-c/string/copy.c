/* provides: strlen strnlen strcpy stpcpy strncpy stpncpy strcat strncat strxfrm strdup strndup
 * mempcpy memccpy bcopy bzero */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

size_t strlen(const char *text) {
    typedef unsigned __attribute__((may_alias)) word;
    const char *end = text;
    for (; (size_t)end & 3; end++)
        if (!*end) return end - text;
    /* Subtracting 1 from each byte sets a clear top bit only if some byte is zero. */
    while (!((*(const word *)end - 0x01010101) & ~*(const word *)end & 0x80808080)) end += 4;
    while (*end) end++;
    return end - text;
}

size_t strnlen(const char *text, size_t limit) {
    size_t length = 0;
    while (length != limit && text[length]) length++;
    return length;
}

static char *copy_to_end(char *to, const char *from) {
    while ((*to = *from)) to++, from++;
    return to;
}

char *stpcpy(char *to, const char *from) { return copy_to_end(to, from); }
char *strcpy(char *to, const char *from) { return copy_to_end(to, from), to; }
char *strcat(char *to, const char *from) { return copy_to_end(to + strlen(to), from), to; }

char *stpncpy(char *to, const char *from, size_t size) {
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
