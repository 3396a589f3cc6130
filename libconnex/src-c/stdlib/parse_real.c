/* provides: strtod strtof strtold atof */
/* Text to the nearest float or double, exactly, however many digits there are. */
#define WIDTH 64
#include <bits/decimal.h>
#include <bits/digits.h>
#include <bits/real.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

/* Exponents are cut off here, far outside every format. */
enum { FAR = 100000000, FAR_BINARY = 5000 };

/* `digits` * 2^`exponent`, where a set lowest bit can stand for more that follow. */
struct number {
    enum { FINITE, INFINITY, NAN } kind;
    int negative, exponent;
    uint64 digits;
};

/* The digits from `first` up to `end`, skipping a point, as 0.ddd * base^`point`. The first is not 0. */
struct numeral {
    const char *first, *end;
    int point;
};

/* Its end is null if there is no digit at `text`. */
static struct numeral take_numeral(const char *text, int base) {
    struct numeral numeral = {0};
    int in_fraction = 0, has_digits = 0;
    for (; digit_value(*text) < base || (*text == '.' && !in_fraction++); text++) {
        if (*text == '.') continue;
        has_digits = 1;
        if (!numeral.first && *text != '0') numeral.first = text;
        numeral.point += numeral.first ? !in_fraction : -!!in_fraction;
    }
    numeral.end = has_digits ? text : NULL;
    return numeral;
}

static int take_exponent(const char **text, int letter) {
    const char *at = *text + 1;
    if ((**text | 32) != letter) return 0;
    int negative = take_sign(&at), value = 0;
    for (; isdigit(*at); *text = ++at) value = value < FAR ? 10 * value + *at - '0' : value;
    return negative ? -value : value;
}

static void from_hexadecimal(struct number *number, struct numeral numeral, int exponent) {
    number->exponent = exponent + 4 * numeral.point;
    for (const char *at = numeral.first; at != numeral.end; at++) {
        if (*at == '.') continue;
        if (number->digits >> 60) number->digits |= *at != '0';
        else number->digits = number->digits << 4 | digit_value(*at), number->exponent -= 4;
    }
    if (abs(number->exponent) > FAR_BINARY) number->exponent = number->exponent < 0 ? -FAR_BINARY : FAR_BINARY;
}

static void from_decimal(struct number *number, struct numeral numeral, int exponent) {
    int point = numeral.point + exponent;
    if (abs(point) > 330) {
        number->digits = 1, number->exponent = point < 0 ? -FAR_BINARY : FAR_BINARY;
        return;
    }
    struct decimal decimal;
    decimal.first = decimal.end = (9 * POINT - point) / 9, decimal.inexact = 0;
    decimal.limbs[decimal.end++] = 0;
    int place = 8 - (9 * POINT - point) % 9;
    for (const char *at = numeral.first; at != numeral.end; at++) {
        if (*at == '.') continue;
        if (place < 0 && decimal.end < LIMBS) decimal.limbs[decimal.end++] = 0, place = 8;
        if (place < 0) decimal.inexact |= *at != '0';
        else decimal.limbs[decimal.end - 1] += (*at - '0') * __powers_of_ten[place--];
    }
    /* 1701 / 512 is just over log2(10), so this leaves 57 to 63 bits before the point. */
    number->exponent = (point * 1701 >> 9) - 61;
    __scale_decimal(&decimal, -number->exponent);
    for (int i = decimal.first; i < POINT; i++) number->digits = number->digits * BILLION + (i < decimal.end ? decimal.limbs[i] : 0);
    number->digits |= decimal.inexact || decimal.end > POINT;
}

/* Returns the end of "inf", "infinity", "nan" or "nan(...)", or null. */
static const char *take_word(const char *text, struct number *number) {
    if (!strncasecmp(text, "inf", 3)) return number->kind = INFINITY, text + (strncasecmp(text, "infinity", 8) ? 3 : 8);
    if (strncasecmp(text, "nan", 3)) return NULL;
    number->kind = NAN, text += 3;
    if (*text != '(') return text;
    const char *at = text + 1;
    while (isalnum(*at) || *at == '_') at++;
    return *at == ')' ? at + 1 : text;
}

static struct number parse(const char *start, char **end) {
    const char *text = start;
    while (isspace(*text)) text++;
    struct number number = {.negative = take_sign(&text)};
    int is_hexadecimal = *text == '0' && (text[1] | 32) == 'x' && take_numeral(text + 2, 16).end;
    struct numeral numeral = is_hexadecimal ? take_numeral(text + 2, 16) : take_numeral(text, 10);
    if (numeral.end) {
        text = numeral.end;
        int exponent = take_exponent(&text, is_hexadecimal ? 'p' : 'e');
        if (numeral.first) (is_hexadecimal ? from_hexadecimal : from_decimal)(&number, numeral, exponent);
    } else if (!(text = take_word(text, &number))) {
        text = start, number.negative = 0;
    }
    if (end) *end = (char *)text;
    return number;
}

#define CONVERT(type, word, pack)                                                                    \
    struct number number = parse(text, end);                                                         \
    type value = number.kind == NAN ? __builtin_nan("") : __builtin_inf();                           \
    if (number.kind != FINITE) return number.negative ? -value : value;                              \
    value = (union { word bits; type value; }){pack(number.negative, number.exponent, number.digits)}.value; \
    if (number.digits && !__builtin_isnormal(value)) errno = ERANGE;                                 \
    return value

float strtof(const char *text, char **end) { CONVERT(float, unsigned, __packsf); }
double strtod(const char *text, char **end) { CONVERT(double, uint64, __packdf); }
long double strtold(const char *text, char **end) { return strtod(text, end); }
double atof(const char *text) { return strtod(text, NULL); }
