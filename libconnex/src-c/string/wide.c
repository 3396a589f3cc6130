/* provides: wcslen wcscpy wcsncpy wcscat wcscmp wcsncmp wcschr wmemchr wmemcmp wmemcpy wmemmove
 * wmemset btowc wctob mblen mbtowc wctomb mbstowcs wcstombs */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

wchar_t *wmemcpy(wchar_t *to, const wchar_t *from, size_t count) { return memcpy(to, from, count * sizeof *to); }
wchar_t *wmemmove(wchar_t *to, const wchar_t *from, size_t count) { return memmove(to, from, count * sizeof *to); }

wchar_t *wmemset(wchar_t *to, wchar_t value, size_t count) {
    while (count) to[--count] = value;
    return to;
}

wchar_t *wmemchr(const wchar_t *text, wchar_t wanted, size_t count) {
    for (; count; count--, text++)
        if (*text == wanted) return (wchar_t *)text;
    return NULL;
}

int wmemcmp(const wchar_t *a, const wchar_t *b, size_t count) {
    while (count && *a == *b) count--, a++, b++;
    return count ? (*a > *b) - (*a < *b) : 0;
}

/* With the terminator, but no more than `limit`. */
static size_t extent(const wchar_t *text, size_t limit) {
    const wchar_t *end = wmemchr(text, 0, limit);
    return end ? (size_t)(end + 1 - text) : limit;
}

size_t wcslen(const wchar_t *text) { return extent(text, -1) - 1; }
wchar_t *wcscpy(wchar_t *to, const wchar_t *from) { return wmemcpy(to, from, extent(from, -1)); }
wchar_t *wcsncpy(wchar_t *to, const wchar_t *from, size_t count) { return wmemcpy(wmemset(to, 0, count), from, extent(from, count)); }
wchar_t *wcscat(wchar_t *to, const wchar_t *from) { return wcscpy(to + wcslen(to), from), to; }
int wcsncmp(const wchar_t *a, const wchar_t *b, size_t limit) { return wmemcmp(a, b, extent(a, limit)); }
int wcscmp(const wchar_t *a, const wchar_t *b) { return wcsncmp(a, b, -1); }
wchar_t *wcschr(const wchar_t *text, wchar_t wanted) { return wmemchr(text, wanted, extent(text, -1)); }

wint_t btowc(int byte) { return byte == -1 ? WEOF : (unsigned char)byte; }
int wctob(wint_t character) { return character < 256 ? (int)character : -1; }

int mbtowc(wchar_t *character, const char *text, size_t size) {
    if (!text) return 0;
    if (!size) return -1;
    if (character) *character = (unsigned char)*text;
    return *text != 0;
}

int mblen(const char *text, size_t size) { return mbtowc(NULL, text, size); }

int wctomb(char *text, wchar_t character) {
    if (!text) return 0;
    if (wctob(character) < 0) return errno = EILSEQ, -1;
    return *text = character, 1;
}

size_t mbstowcs(wchar_t *to, const char *from, size_t limit) {
    if (!to) return strlen(from);
    size_t count = 0;
    while (count < limit && (to[count] = (unsigned char)from[count])) count++;
    return count;
}

size_t wcstombs(char *to, const wchar_t *from, size_t limit) {
    size_t count = 0;
    for (char unused; !to || count < limit; count++) {
        if (wctomb(to ? to + count : &unused, from[count]) < 0) return -1;
        if (!from[count]) break;
    }
    return count;
}
