/* The engine behind the printf family. Floating-point conversions are a parameter, so that a
 * program which prints only integers links none of them. */
#ifndef _BITS_FORMAT_H
#define _BITS_FORMAT_H

#include <bits/stream.h>
#include <stdarg.h>

/* Text collects in a buffer. A full one empties into `stream`, or with none drops the rest. */
struct sink {
    char *buffer;
    size_t capacity, used;
    FILE *stream;
    size_t total;
    int failed;
};

#define FLAG(character) (1u << ((character) - ' '))
struct conversion {
    unsigned flags;
    int width;
    int precision; /* negative when absent */
    int letter;
};

typedef void real_formatter(struct sink *, const struct conversion *, double);
real_formatter __format_real;

void __put_text(struct sink *, const char *text, int length);
void __put_repeated(struct sink *, int character, int count);

/* Writes the padding and the prefix that precede `length` characters of a field, and returns how
 * many spaces must follow them. */
int __open_field(struct sink *, const struct conversion *, const char *prefix, int length);

static inline const char *sign_prefix(int negative, unsigned flags) {
    return negative ? "-" : flags & FLAG('+') ? "+" : flags & FLAG(' ') ? " " : "";
}

/* Passes the length modifiers of a conversion. `*size` is an integer's, in bytes, and `*wide` tells of an `l`. */
static inline const char *parse_size(const char *at, int *size, int *wide) {
    for (*size = 4, *wide = 0;; at++) {
        if (*at == 'h') *size = *size >> 1 | (*size == 1);
        else if (*at == 'l') *size = 4 << *wide, *wide = 1;
        else if (*at == 'j' || *at == 'L' || *at == 'q') *size = 8;
        else if (*at != 'z' && *at != 't') return at;
    }
}

int __format_stream(FILE *, const char *format, va_list, real_formatter *);
int __format_string(char *text, size_t size, const char *format, va_list, real_formatter *);

/* The body of a variadic function that returns `call`, which may name `arguments`. */
#define WITH_ARGUMENTS(last, call) \
    va_list arguments;             \
    va_start(arguments, last);     \
    int result = call;             \
    va_end(arguments);             \
    return result

#endif
