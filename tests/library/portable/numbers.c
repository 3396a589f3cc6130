/* Numbers to text and back. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include "random.h"

#ifndef ROUNDS
#define ROUNDS 40
#endif

static void integers(void) {
    static const char *const texts[] = {"0", " -42x", "+0x1F", "0x", "0779", "z", "2147483648", "-2147483649",
                                        "4294967296", "-9223372036854775808", "18446744073709551616", "-", ""};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        char *end;
        errno = 0;
        long narrow = strtol(texts[i], &end, 0);
        printf("%ld %d %d", narrow, (int)(end - texts[i]), errno == ERANGE);
        printf(" %lu %lld %" PRIuMAX "\n", strtoul(texts[i], NULL, 36), strtoll(texts[i], NULL, 16), strtoumax(texts[i], NULL, 10));
    }
    printf("[%5d|%-5d|%05d|%+.3d|%#x|%#o|%hhd|%*s|%.2s|%c|%%]\n", 42, 42, -42, 7, 255, 8, 200, -4, "ab", "xyz", 'q');
}

static void reals(void) {
    static const char *const texts[] = {
        "0", "-0.0e9", " 1.5e+3x", ".5", "5.", ".", "1e", "1e-", "0x", "0x1.8p1", "0X.0008P-1000", "inf", "-INFINITY",
        "infin", "1e309", "1e-400", "1e99999999999", "4.9e-324", "2.4703282292062327e-324", "2.4703282292062328e-324",
        "1.7976931348623158e308", "9007199254740993", "9007199254740993.0000000000000000000000001",
        "1.00000005960464477539062500001", "000000.000000000000000000000000000000123456789012345678901234567890"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        char *end;
        errno = 0;
        double value = strtod(texts[i], &end);
        printf("%a %d %d", value, (int)(end - texts[i]), errno == ERANGE);
        printf(" %a\n", strtof(texts[i], NULL));
    }
    uint32_t hash = 0;
    for (int i = 0; i < ROUNDS; i++) {
        static const char *const formats[] = {"%.*e", "%.*g", "%.*f", "%.*a"};
        char text[400];
        double value = any_double();
        if (value != value) continue;
        int precision = below(25), length = snprintf(text, sizeof text, formats[i % 4], precision, value);
        float narrow = strtof(text, NULL);
        value = atof(text);
        hash = mix(mix(mix(hash, text, length), &value, sizeof value), &narrow, sizeof narrow);
    }
    printf("%08" PRIx32 "\n", hash);
}

static void scanning(void) {
    int a = 0, b = 0, used = 0;
    char word[16] = "", set[16] = "", letter = 0;
    short small = 0;
    long long large = 0;
    float single = 0;
    double real = 0;
    int count = sscanf(" 12 -0x1f,hello] w 7%", "%d%i,%4s%[]a-p] %c%*d%%%n", &a, &b, word, set, &letter, &used);
    printf("%d: %d %d %s %s %c %d\n", count, a, b, word, set, letter, used);
    count = sscanf("1234567 ffffffffff 2.5e1-inf", "%3hd%*o%llx%f%lg", &small, &large, &single, &real);
    printf("%d: %d %lld %g %g\n", count, small, large, single, real);
    count = sscanf("a,b c;", "%[^,],%15[^;]", word, set);
    printf("%d: %s|%s\n", count, word, set);
    printf("%d %d %d %d\n", sscanf("  ", "%d", &a), sscanf("x", "%d", &a), sscanf("1 ", "%d%d", &a, &b), sscanf("", "x"));
}

int main(void) {
    integers();
    reals();
    scanning();
    return 0;
}
