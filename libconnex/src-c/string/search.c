/* provides: memchr memrchr memmem strchr strrchr strstr strspn strcspn strpbrk strtok strtok_r strsep ffs */
#include <string.h>
#include <strings.h>

void *memchr(const void *data, int byte, size_t size) {
    for (const char *at = data; size; size--, at++)
        if (*at == (char)byte) return (void *)at;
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

char *strchr(const char *text, int character) {
    for (; *text != (char)character; text++)
        if (!*text) return NULL;
    return (char *)text;
}

char *strrchr(const char *text, int character) { return memrchr(text, character, strlen(text) + 1); }

char *strstr(const char *text, const char *wanted) {
    for (;; text++) {
        size_t same = 0;
        while (wanted[same] && text[same] == wanted[same]) same++;
        if (!wanted[same]) return (char *)text;
        if (!text[same]) return NULL;
    }
}

size_t strspn(const char *text, const char *set) {
    const char *at = text;
    while (*at && strchr(set, *at)) at++;
    return at - text;
}

size_t strcspn(const char *text, const char *set) {
    const char *at = text;
    while (!strchr(set, *at)) at++;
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
    *rest = text + strspn(text, separators);
    return **rest ? strsep(rest, separators) : NULL;
}

char *strtok(char *text, const char *separators) {
    static char *rest;
    return strtok_r(text, separators, &rest);
}

int ffs(int value) { return value ? __builtin_ctz(value) + 1 : 0; }
