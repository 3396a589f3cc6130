/* provides: memchr memrchr memmem strchr strrchr strstr strspn strcspn strpbrk strtok strtok_r strsep ffs */
#include <bits/word.h>
#include <string.h>
#include <strings.h>

void *memchr(const void *data, int byte, size_t size) {
    const unsigned char *at = data, wanted = byte;
    for (; size && MISALIGNMENT(at); size--, at++)
        if (*at == wanted) return (void *)at;
    for (; size >= 4 && !has_zero(WORD_AT(at) ^ repeated(wanted)); size -= 4) at += 4;
    for (; size; size--, at++)
        if (*at == wanted) return (void *)at;
    return NULL;
}

void *memrchr(const void *data, int byte, size_t size) {
    for (const char *at = (const char *)data + size; at != data;)
        if (*--at == (char)byte) return (void *)at;
    return NULL;
}

void *memmem(const void *data, size_t size, const void *wanted, size_t length) {
    if (!length) return (void *)data;
    for (const char *at = data; size >= length; size--, at++)
        if (*at == *(const char *)wanted && !memcmp(at, wanted, length)) return (void *)at;
    return NULL;
}

/* For a short string. */
static inline char *find(const char *text, char wanted) {
    for (; *text != wanted; text++)
        if (!*text) return NULL;
    return (char *)text;
}

char *strchr(const char *text, int character) {
    char wanted = character;
    /* Words pay only past the first few bytes. */
    for (const char *stop = text + 12 - MISALIGNMENT(text); text != stop; text++) {
        if (*text == wanted) return (char *)text;
        if (!*text) return NULL;
    }
    while (!has_zero(WORD_AT(text)) && !has_zero(WORD_AT(text) ^ repeated(wanted))) text += 4;
    return find(text, wanted);
}

char *strrchr(const char *text, int character) {
    if (!(char)character) return strchr(text, 0);
    char *last = NULL;
    while ((text = strchr(text, character))) last = (char *)text++;
    return last;
}

char *strstr(const char *text, const char *wanted) {
    if (!*wanted) return (char *)text;
    for (; (text = find(text, *wanted)); text++) {
        size_t same = 1;
        while (wanted[same] && text[same] == wanted[same]) same++;
        if (!wanted[same]) return (char *)text;
        if (!text[same]) break;
    }
    return NULL;
}

inline size_t strspn(const char *text, const char *set) {
    const char *at = text;
    while (*at && find(set, *at)) at++;
    return at - text;
}

inline size_t strcspn(const char *text, const char *set) {
    const char *at = text;
    for (; *at; at++)
        for (const char *member = set; *member; member++)
            if (*member == *at) return at - text;
    return at - text;
}

char *strpbrk(const char *text, const char *set) {
    text += strcspn(text, set);
    return *text ? (char *)text : NULL;
}

char *strsep(char **rest, const char *separators) {
    char *token = *rest;
    if (token && (*rest = strpbrk(token, separators))) *(*rest)++ = 0;
    return token;
}

char *strtok_r(char *text, const char *separators, char **rest) {
    if (!text && !(text = *rest)) return NULL;
    text += strspn(text, separators);
    char *end = text + strcspn(text, separators);
    *rest = *end ? (*end = 0, end + 1) : end;
    return end != text ? text : NULL;
}

char *strtok(char *text, const char *separators) {
    static char *rest;
    return strtok_r(text, separators, &rest);
}

int ffs(int value) { return value ? __builtin_ctz(value) + 1 : 0; }
