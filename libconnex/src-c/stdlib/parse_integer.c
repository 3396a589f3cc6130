/* provides: strtol strtoul strtoll strtoull strtoimax strtoumax atoi atol atoll */
#include <bits/digits.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

typedef unsigned long long uint64;

/* `most` is the largest value of the type. */
static uint64 parse(const char *text, char **end, int base, uint64 most, int is_signed) {
    if (end) *end = (char *)text;
    if (base < 0 || base == 1 || base > 36) return errno = EINVAL, 0;
    while (isspace(*text)) text++;
    int negative = take_sign(&text), overflows = 0;
    if ((!base || base == 16) && *text == '0' && (text[1] | 32) == 'x' && isxdigit(text[2])) text += 2, base = 16;
    if (!base) base = *text == '0' ? 8 : 10;

    unsigned high = 0, low = 0;
    for (int digit; (digit = digit_value(*text)) < base;) {
        uint64 lower = (uint64)low * (unsigned)base + (unsigned)digit, upper = (uint64)high * (unsigned)base + (lower >> 32);
        low = lower, high = upper, overflows |= upper >> 32;
        text++;
        if (end) *end = (char *)text;
    }
    uint64 value = (uint64)high << 32 | low, limit = most + (is_signed && negative);
    if (overflows || value > limit) return errno = ERANGE, limit;
    return negative ? -value : value;
}

long strtol(const char *text, char **end, int base) { return parse(text, end, base, LONG_MAX, 1); }
unsigned long strtoul(const char *text, char **end, int base) { return parse(text, end, base, ULONG_MAX, 0); }
long long strtoll(const char *text, char **end, int base) { return parse(text, end, base, LLONG_MAX, 1); }
uint64 strtoull(const char *text, char **end, int base) { return parse(text, end, base, ULLONG_MAX, 0); }
intmax_t strtoimax(const char *text, char **end, int base) { return strtoll(text, end, base); }
uintmax_t strtoumax(const char *text, char **end, int base) { return strtoull(text, end, base); }

int atoi(const char *text) { return strtol(text, NULL, 10); }
long atol(const char *text) { return strtol(text, NULL, 10); }
long long atoll(const char *text) { return strtoll(text, NULL, 10); }
