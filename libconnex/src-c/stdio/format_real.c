/* provides: __format_real */
/* printf's %a, %e, %f and %g. Every digit is exact and ties round to even, by integer arithmetic. */
#include <bits/decimal.h>
#include <bits/format.h>

/* The value is 0.ddd... * 10^point, and digits past `count` are zero. */
struct digits {
    char *text;
    int count, point;
};

enum { MOST_DIGITS = 800 };

/* The digits of `significand` * 2^`exponent`, in `text`. */
static struct digits expand(char *text, unsigned long long significand, int exponent) {
    struct decimal number;
    number.first = POINT - 1, number.end = POINT, number.inexact = 0;
    number.limbs[POINT - 1] = significand >> 29;
    __scale_decimal(&number, 29);
    /* Scaling dropped the units limb if it was zero, but left it in place. */
    number.end = POINT;
    if (number.first > POINT - 2) number.limbs[POINT - 2] = 0;
    number.first = POINT - 2;
    number.limbs[POINT - 1] += significand & 0x1fffffff;
    if (number.limbs[POINT - 1] >= BILLION) number.limbs[POINT - 1] -= BILLION, number.limbs[POINT - 2]++;
    __scale_decimal(&number, exponent);

    struct digits digits = {text, 9 * (number.end - number.first), 9 * (POINT - number.first)};
    for (int i = number.first; i < number.end; i++, text += 9)
        for (unsigned limb = number.limbs[i], place = 9; place--; limb /= 10) text[place] = '0' + limb % 10;
    while (digits.count && *digits.text == '0') digits.text++, digits.count--, digits.point--;
    while (digits.count && digits.text[digits.count - 1] == '0') digits.count--;
    if (!digits.count) digits.point = 1;
    return digits;
}

/* Rounds to `keep` digits, leaving no zero at the end. */
static void round_digits(struct digits *digits, int keep) {
    if (keep >= digits->count) return;
    char *text = digits->text;
    int up = keep >= 0 && text[keep] >= '5' &&
             (text[keep] > '5' || keep + 1 < digits->count || (keep && text[keep - 1] & 1));
    if (keep < 0) keep = 0;
    while (keep && text[keep - 1] == (up ? '9' : '0')) keep--;
    if (up && !keep) text[keep++] = '0', digits->point++;
    if (up) text[keep - 1]++;
    digits->count = keep;
}

/* Writes `length` digits starting at position `from`, with zeros outside the stored ones. */
static void put_digits(struct sink *sink, const struct digits *digits, int from, int length) {
    int zeros = from >= 0 ? 0 : -from < length ? -from : length;
    __put_repeated(sink, '0', zeros);
    from += zeros, length -= zeros;
    int stored = digits->count - from < length ? digits->count - from : length;
    if (stored > 0) __put_text(sink, digits->text + from, stored), length -= stored;
    __put_repeated(sink, '0', length);
}

/* Writes the whole field. A `marker` of 0 means no exponent. */
static void put_number(struct sink *sink, const struct conversion *how, const char *prefix,
                       const struct digits *digits, int precision, int marker, int exponent) {
    char suffix[8], *end = suffix + sizeof suffix, *first = end;
    if (marker) {
        int least = (marker | 32) == 'e' ? 2 : 1;
        for (unsigned rest = exponent < 0 ? -exponent : exponent; rest || end - first < least; rest /= 10)
            *--first = '0' + rest % 10;
        *--first = exponent < 0 ? '-' : '+';
        *--first = marker;
    }
    int point = marker ? 1 : digits->point, whole = point > 0 ? point : 1;
    int dot = precision || how->flags & FLAG('#');
    int padding = __open_field(sink, how, prefix, whole + dot + precision + (end - first));
    put_digits(sink, digits, point - whole, whole);
    __put_text(sink, ".", dot);
    put_digits(sink, digits, point, precision);
    __put_text(sink, first, end - first);
    __put_repeated(sink, ' ', padding);
}

static void put_hexadecimal(struct sink *sink, const struct conversion *how, const char *sign,
                            unsigned long long significand, int exponent) {
    int lower_case = how->letter & 32, precision = how->precision;
    if (precision >= 0 && precision < 13) {
        unsigned long long unit = 1ull << (52 - 4 * precision);
        significand = (significand + unit / 2 - !(significand & unit)) & -unit;
    }
    char text[14], prefix[4] = {*sign, '0', 'X' | lower_case, 0};
    struct digits digits = {text, 1, 1};
    for (int i = 0; i < 14; i++, significand <<= 4) {
        text[i] = "0123456789ABCDEF"[significand >> 52 & 15] | lower_case;
        if (text[i] != '0') digits.count = i + 1;
    }
    if (precision < 0) precision = digits.count - 1;
    put_number(sink, how, prefix + !*sign, &digits, precision, 'P' | lower_case, exponent);
}

static void put_decimal(struct sink *sink, const struct conversion *how, const char *sign,
                        unsigned long long significand, int exponent) {
    char text[MOST_DIGITS];
    struct digits digits = expand(text, significand, exponent);
    int style = how->letter | 32, precision = how->precision < 0 ? 6 : how->precision;
    if (style == 'g') {
        if (!precision) precision = 1;
        round_digits(&digits, precision);
        style = digits.point < -3 || digits.point > precision ? 'e' : 'f';
        if (!(how->flags & FLAG('#'))) precision = digits.count;
        precision -= style == 'e' ? 1 : digits.point;
        if (precision < 0) precision = 0;
    } else if (precision < 2 * MOST_DIGITS) {
        round_digits(&digits, precision + (style == 'e' ? 1 : digits.point));
    }
    put_number(sink, how, sign, &digits, precision, style == 'e' ? 'E' | (how->letter & 32) : 0, digits.point - 1);
}

void __format_real(struct sink *sink, const struct conversion *how, double value) {
    unsigned long long bits = (union { double real; unsigned long long bits; }){value}.bits;
    unsigned long long significand = bits & ((1ull << 52) - 1);
    int exponent = bits >> 52 & 0x7ff;
    const char *sign = sign_prefix(bits >> 63, how->flags);
    if (exponent == 0x7ff) {
        struct conversion spaced = {how->flags & ~FLAG('0'), how->width, 0, 0};
        int padding = __open_field(sink, &spaced, sign, 3);
        __put_text(sink, &"INFinfNANnan"[(significand ? 6 : 0) + (how->letter & 32 ? 3 : 0)], 3);
        __put_repeated(sink, ' ', padding);
        return;
    }
    if (exponent) significand |= 1ull << 52;
    exponent = exponent ? exponent - 1023 : significand ? -1022 : 0;
    if ((how->letter | 32) == 'a') put_hexadecimal(sink, how, sign, significand, exponent);
    else put_decimal(sink, how, sign, significand, exponent - 52);
}
