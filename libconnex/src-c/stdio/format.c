/* provides: __format_stream __format_string __put_text __put_repeated __open_field */
/* Parses printf formats and converts everything but floating point. Nearly every program reaches
 * this file and pays to compile it, so it is written to be small. */
#include <bits/format.h>

#define SHARED __attribute__((noinline))

SHARED static void drain(struct sink *sink) {
    if (!sink->stream) return;
    sink->failed |= sink->stream->write(sink->stream, sink->buffer, sink->used) != sink->used;
    sink->used = 0;
}

/* Appends `count` characters that lie `step` bytes apart. */
SHARED static void put(struct sink *sink, const char *text, int count, int step) {
    for (; count > 0; count--, text += step) {
        if (sink->used == sink->capacity) drain(sink);
        if (sink->used < sink->capacity) sink->buffer[sink->used++] = *text;
        sink->total++;
    }
}

void __put_text(struct sink *sink, const char *text, int length) { put(sink, text, length, 1); }

void __put_repeated(struct sink *sink, int character, int count) {
    char text = character;
    put(sink, &text, count, 0);
}

SHARED int __open_field(struct sink *sink, const struct conversion *how, const char *prefix, int length) {
    int prefix_length = 0;
    while (prefix[prefix_length]) prefix_length++;
    int padding = how->width - length - prefix_length;
    unsigned style = how->flags & (FLAG('-') | FLAG('0'));
    if (!style) put(sink, " ", padding, 0);
    put(sink, prefix, prefix_length, 1);
    if (style == FLAG('0')) put(sink, "0", padding, 0);
    return style & FLAG('-') ? padding : 0;
}

/* Writes the digits of `high`:`low` backwards from `end`, none for zero. It uses only signed 32-bit
 * division, so a large number is divided in pieces of 20, 22 and 22 bits. */
static char *spell(char *end, unsigned high, unsigned low, int base, int lower_case) {
    while (high | low) {
        int rest = 0, piece = low, upper = 0;
        if (high | low >> 31) {
            int top = high >> 12, middle = (top % base) << 22 | (high & 0xfff) << 10 | low >> 22;
            rest = middle % base;
            upper = middle / base;
            high = (unsigned)(top / base) << 12 | upper >> 10;
            piece = rest << 22 | (low & 0x3fffff);
        }
        int quotient = piece / base, digit = piece - quotient * base;
        low = (unsigned)upper << 22 | quotient;
        *--end = "0123456789ABCDEF"[digit] | lower_case;
    }
    return end;
}

/* `size` is the argument's in bytes. Returns the spaces that must follow. */
static int put_integer(struct sink *sink, struct conversion *how, va_list *arguments, int size) {
    int letter = how->letter, is_signed = letter == 'd' || letter == 'i';
    unsigned long long value;
    if (size == 8) {
        value = va_arg(*arguments, unsigned long long);
    } else {
        int spare = 32 - 8 * size;
        unsigned word = va_arg(*arguments, unsigned) << spare;
        value = is_signed ? (long long)((int)word >> spare) : word >> spare;
    }

    const char *prefix = "";
    int base = 10, alternate = how->flags & FLAG('#');
    if (is_signed) {
        prefix = sign_prefix((long long)value < 0, how->flags);
        if ((long long)value < 0) value = -value;
    } else if (letter == 'o') {
        base = 8;
    } else if (letter != 'u') {
        base = letter == 'b' ? 2 : 16;
        if (letter == 'p' || (alternate && value)) prefix = letter == 'X' ? "0X" : base == 2 ? "0b" : "0x";
    }

    char digits[64], *end = digits + sizeof digits;
    char *first = spell(end, value >> 32, value, base, letter & 32);
    int length = end - first, zeros = !length;
    if (how->precision >= 0) {
        how->flags &= ~FLAG('0');
        zeros = how->precision > length ? how->precision - length : 0;
    }
    if (base == 8 && alternate && !zeros) zeros = 1;
    int padding = __open_field(sink, how, prefix, zeros + length);
    put(sink, "0", zeros, 0);
    put(sink, first, length, 1);
    return padding;
}

/* %c and %s. In the one locale there is, a wide character is its low byte. */
static int put_characters(struct sink *sink, struct conversion *how, va_list *arguments, int step) {
    int character, length = 1;
    const char *text = (const char *)&character;
    if (how->letter == 'c') {
        character = va_arg(*arguments, int);
    } else {
        text = va_arg(*arguments, const char *);
        if (!text) text = "(null)", step = 1;
        for (length = 0; length != how->precision && text[length * step];) length++;
    }
    how->flags &= ~FLAG('0');
    int padding = __open_field(sink, how, "", length);
    put(sink, text, length, step);
    return padding;
}

/* A width or a precision: digits, or `*` for the next argument. */
SHARED static const char *parse_amount(const char *at, va_list *arguments, int *amount) {
    int value = 0;
    if (*at == '*') at++, value = va_arg(*arguments, int);
    while ((unsigned)(*at - '0') < 10) value = value * 10u + (*at++ - '0');
    *amount = value;
    return at;
}

/* Performs the conversion that follows a `%`, and returns the rest of the format. */
static const char *convert(struct sink *sink, const char *at, va_list *arguments, real_formatter *real) {
    const unsigned flags = FLAG(' ') | FLAG('#') | FLAG('\'') | FLAG('+') | FLAG('-') | FLAG('0');
    struct conversion how = {.precision = -1};
    for (; (unsigned)(*at - ' ') < 32 && flags & FLAG(*at); at++) how.flags |= FLAG(*at);
    at = parse_amount(at, arguments, &how.width);
    if (how.width < 0) how.width = -how.width, how.flags |= FLAG('-');
    if (*at == '.') at = parse_amount(at + 1, arguments, &how.precision);

    int size, wide;
    at = parse_size(at, &size, &wide);
    int letter = how.letter = *at;

#define LETTER(character) (1u << ((character) & 31))
    /* A bit for the letter, in either case. */
    unsigned kind = letter & 64 ? LETTER(letter) : 0;
    int padding = 0;
    if (kind & (LETTER('d') | LETTER('i') | LETTER('u') | LETTER('x') | LETTER('o') | LETTER('b') | LETTER('p'))) {
        padding = put_integer(sink, &how, arguments, size);
    } else if (kind & (LETTER('c') | LETTER('s'))) {
        padding = put_characters(sink, &how, arguments, wide ? sizeof(__WCHAR_TYPE__) : 1);
    } else if (real && kind & (LETTER('a') | LETTER('e') | LETTER('f') | LETTER('g'))) {
        real(sink, &how, va_arg(*arguments, double));
    } else if (letter == 'n') {
        char *count = va_arg(*arguments, char *);
        for (unsigned total = sink->total; size--; total >>= 8) *count++ = total;
    } else {
        put(sink, at, letter != 0, 1);
    }
    put(sink, " ", padding, 0);
    return at + (letter != 0);
}

SHARED static int format(struct sink *sink, const char *at, va_list given, real_formatter *real) {
    va_list arguments;
    va_copy(arguments, given);
    while (*at) {
        const char *literal = at;
        while (*at && *at != '%') at++;
        put(sink, literal, at - literal, 1);
        if (*at) at = convert(sink, at + 1, &arguments, real);
    }
    va_end(arguments);
    drain(sink);
    return sink->failed || (int)sink->total < 0 ? -1 : (int)sink->total;
}

int __format_stream(FILE *stream, const char *text, va_list arguments, real_formatter *real) {
    char buffer[256];
    struct sink sink = {buffer, sizeof buffer, 0, stream, 0, 0};
    unsigned held = __lock(&stream->lock);
    int result = format(&sink, text, arguments, real);
    __unlock(&stream->lock, held);
    return result;
}

int __format_string(char *buffer, size_t size, const char *text, va_list arguments, real_formatter *real) {
    struct sink sink = {buffer, size - (size != 0), 0, NULL, 0, 0};
    int result = format(&sink, text, arguments, real);
    if (size) buffer[sink.used] = 0;
    return result;
}
