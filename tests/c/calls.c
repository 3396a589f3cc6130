#include "check.h"
#include <stdarg.h>

#define APART __attribute__((noinline))

typedef struct { char bytes[3]; } Three;
typedef struct { short a; float b; } Pair;
typedef struct { double only; } Wide;
typedef struct { int words[5]; } Large;

APART Three rotate(Three t) { return (Three){{t.bytes[1], t.bytes[2], t.bytes[0]}}; }
APART Pair scale(int by, Pair p) { return (Pair){p.a * by, p.b * by}; }
APART Large reverse(Large in) {
    Large out;
    for (int i = 0; i < 5; i++) out.words[i] = in.words[4 - i], in.words[4 - i] = 0;
    return out;
}

APART long long crowded(char a, long long b, short c, int d, int e, long long f, Pair g, Wide h, unsigned char i) {
    return a + b + c + d + e + f + g.a + (int)h.only + i;
}

static double add_up(const char *kinds, va_list list) {
    double sum = 0;
    for (; *kinds; kinds++) {
        if (*kinds == 'i') sum += va_arg(list, int);
        if (*kinds == 'l') sum += va_arg(list, long long);
        if (*kinds == 'd') sum += va_arg(list, double);
        if (*kinds == 'p') sum += va_arg(list, Pair).b;
        if (*kinds == 'w') sum += va_arg(list, Wide).only;
        if (*kinds == 'L') sum += va_arg(list, Large).words[4];
    }
    return sum;
}

APART double twice(const char *kinds, ...) {
    va_list list, again;
    va_start(list, kinds);
    va_copy(again, list);
    double sum = add_up(kinds, list) + add_up(kinds, again);
    va_end(list), va_end(again);
    return sum;
}

int old_style();
int old_style(small, real, plain) char small; float real; { return small + real + plain; }

static int (*choose(int which))() { return which ? old_style : 0; }

int main(void) {
    Large large = {{1, 2, 3, 4, 5}};
    CHECK(rotate(rotate((Three){{1, 2, 3}})).bytes[0] == 3 && scale(2, (Pair){-3, 1.5}).b == 3);
    CHECK(reverse(large).words[0] == 5 && large.words[4] == 5);
    large = reverse(large);
    CHECK(large.words[0] == 5 && large.words[4] == 1);
    CHECK(crowded(1, 1LL << 32, -3, 4, 5, 1LL << 33, (Pair){7}, (Wide){8}, 265 - HIDE(0)) == (3LL << 32) + 31);
    CHECK(twice("idilpiwLd", 1, 2.0f, (char)3, 4LL, (Pair){0, 5}, 6, (Wide){7}, large, 9.0) == 76);
    CHECK((**choose(1))(257, 2.0, 3) == 6);
}
