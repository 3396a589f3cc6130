/* provides: scanf fscanf sscanf vscanf vfscanf vsscanf */
#include <bits/digits.h>
#include <bits/format.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A number's text is cut off here. A double written out exactly is shorter. */
enum { LONGEST_NUMBER = 1200 };

/* Reads `stream`, or with none `text`. */
struct scanner {
    FILE *stream;
    const char *text;
    int consumed;
    /* What the current conversion may still take. */
    unsigned width;
    char token[LONGEST_NUMBER + 1];
    int length;
};

struct directive {
    int letter, size, is_wide;
    /* Null if the value is not assigned. */
    void *target;
};

static int peek(struct scanner *in) {
    if (!in->stream) return in->text[in->consumed] ? (unsigned char)in->text[in->consumed] : EOF;
    int byte = __read_byte(in->stream);
    if (byte != EOF) in->stream->returned[in->stream->returned_count++] = byte;
    return byte;
}

/* Passes the byte that was just peeked at. */
static void advance(struct scanner *in) {
    in->consumed++, in->width--;
    if (in->stream) in->stream->returned_count--;
}

static void skip_space(struct scanner *in) {
    while (isspace(peek(in))) advance(in);
}

/* Adds the next byte to the token if it is one of `choices`, or with none a digit in `base`. */
static int accept(struct scanner *in, const char *choices, int base) {
    if (!in->width || in->length == LONGEST_NUMBER) return 0;
    int byte = peek(in);
    if (choices ? byte <= 0 || !strchr(choices, tolower(byte)) : digit_value(byte) >= base) return 0;
    in->token[in->length++] = byte, in->token[in->length] = 0;
    return advance(in), 1;
}

static int accept_digits(struct scanner *in, int base) {
    int count = 0;
    while (accept(in, NULL, base)) count++;
    return count;
}

/* How many of the word's letters are there. */
static int accept_word(struct scanner *in, const char *word) {
    int count = 0;
    while (word[count] && accept(in, (char[]){word[count], 0}, 0)) count++;
    return count;
}

static void store_integer(const struct directive *how, unsigned long long value) {
    if (how->target) memcpy(how->target, &value, how->size);
}

static int scan_integer(struct scanner *in, const struct directive *how, int base) {
    accept(in, "+-", 0);
    int zeros = accept(in, "0", 0);
    if (zeros && (!base || base == 16) && accept(in, "x", 0)) base = 16;
    if (!base) base = zeros ? 8 : 10;
    if (!(zeros + accept_digits(in, base))) return 0;
    int is_signed = how->letter == 'd' || how->letter == 'i';
    store_integer(how, is_signed ? strtoll(in->token, NULL, base) : strtoull(in->token, NULL, base));
    return 1;
}

static int scan_real(struct scanner *in, const struct directive *how) {
    accept(in, "+-", 0);
    int letters = accept_word(in, "infinity");
    if (!letters) letters = accept_word(in, "nan");
    if (letters && letters != 3 && letters != 8) return 0;
    if (!letters) {
        int digits = accept(in, "0", 0), base = digits && accept(in, "x", 0) ? 16 : 10;
        digits += accept_digits(in, base);
        if (accept(in, ".", 0)) digits += accept_digits(in, base);
        if (!digits) return 0;
        if (accept(in, base == 16 ? "p" : "e", 0)) accept(in, "+-", 0), accept_digits(in, 10);
    }
    if (how->target && (how->is_wide || how->size == 8)) *(double *)how->target = strtod(in->token, NULL);
    else if (how->target) *(float *)how->target = strtof(in->token, NULL);
    return 1;
}

/* Whether `byte` is in the set that is written from `first` up to `end`. */
static int is_in_set(const char *first, const char *end, int byte) {
    int inverted = *first == '^';
    for (const unsigned char *at = (const unsigned char *)first + inverted; at < (const unsigned char *)end; at++) {
        int low = *at;
        if (at + 2 < (const unsigned char *)end && at[1] == '-' && at[2] >= low) at += 2;
        if (low <= byte && byte <= *at) return !inverted;
    }
    return inverted;
}

static int scan_characters(struct scanner *in, const struct directive *how, const char *set, const char *set_end) {
    int count = 0;
    for (int byte; in->width && (byte = peek(in)) != EOF; advance(in), count++) {
        if (how->letter == 's' ? isspace(byte) : how->letter == '[' && !is_in_set(set, set_end, byte)) break;
        if (how->target && how->is_wide) ((wchar_t *)how->target)[count] = byte;
        else if (how->target) ((char *)how->target)[count] = byte;
    }
    int step = how->is_wide ? sizeof(wchar_t) : 1;
    if (count && how->target && how->letter != 'c') memset((char *)how->target + count * step, 0, step);
    return count != 0;
}

/* Reads what follows a `%`, up to its letter. */
static const char *parse_directive(const char *at, struct directive *how, unsigned *width, va_list *arguments) {
    int is_assigned = *at != '*';
    for (at += !is_assigned, *width = 0; isdigit(*at); at++) *width = 10 * *width + *at - '0';
    at = parse_size(at, &how->size, &how->is_wide);
    how->letter = *at;
    how->target = is_assigned && *at ? va_arg(*arguments, void *) : NULL;
    if (!*width) *width = how->letter == 'c' ? 1 : -1;
    return at + (*at != 0);
}

/* Returns whether the input matched, and moves `*at` past a set. */
static int convert(struct scanner *in, const struct directive *how, const char **at) {
    const char *set = *at;
    in->length = 0;
    switch (how->letter) {
    case 'd': case 'u': return scan_integer(in, how, 10);
    case 'i': return scan_integer(in, how, 0);
    case 'o': return scan_integer(in, how, 8);
    case 'x': case 'X': case 'p': return scan_integer(in, how, 16);
    case 'a': case 'e': case 'f': case 'g': case 'A': case 'E': case 'F': case 'G': return scan_real(in, how);
    case 'c': case 's': return scan_characters(in, how, NULL, NULL);
    case '[':
        *at += **at == '^';
        if (!**at || !(*at = strchr(*at + 1, ']'))) return 0;
        return scan_characters(in, how, set, (*at)++);
    default: return 0;
    }
}

static int scan(FILE *stream, const char *text, const char *at, va_list *arguments) {
    struct scanner in;
    in.stream = stream, in.text = text, in.consumed = 0;
    int assigned = 0;
    while (*at) {
        if (isspace(*at)) {
            skip_space(&in), at++;
        } else if (*at != '%' || at[1] == '%') {
            if (*at == '%') skip_space(&in), at++;
            if (peek(&in) != (unsigned char)*at++) return !assigned && peek(&in) == EOF ? EOF : assigned;
            advance(&in);
        } else {
            struct directive how;
            unsigned width;
            at = parse_directive(at + 1, &how, &width, arguments);
            if (how.letter == 'n') {
                store_integer(&how, in.consumed);
                continue;
            }
            if (how.letter != 'c' && how.letter != '[') skip_space(&in);
            if (peek(&in) == EOF) return assigned ? assigned : EOF;
            in.width = width;
            if (!convert(&in, &how, &at)) break;
            assigned += how.target != NULL;
        }
    }
    return assigned;
}

int vfscanf(FILE *stream, const char *format, va_list arguments) {
    unsigned held = __lock(&stream->lock);
    int result = scan(stream, NULL, format, &arguments);
    __unlock(&stream->lock, held);
    return result;
}

int vsscanf(const char *text, const char *format, va_list arguments) { return scan(NULL, text, format, &arguments); }
int vscanf(const char *format, va_list arguments) { return vfscanf(stdin, format, arguments); }

int scanf(const char *format, ...) { WITH_ARGUMENTS(format, vscanf(format, arguments)); }
int fscanf(FILE *stream, const char *format, ...) { WITH_ARGUMENTS(format, vfscanf(stream, format, arguments)); }
int sscanf(const char *text, const char *format, ...) { WITH_ARGUMENTS(format, vsscanf(text, format, arguments)); }
