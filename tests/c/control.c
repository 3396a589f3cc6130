#include "check.h"

static int classify(long long value) {
    switch (value) {
    default: return 0;
    case -5 ... -1: return 1;
    case 100 ... 1000000: return 2;
    case 1LL << 40: value = 10; /* and on */
    case 7:
    case 8: return value;
    }
}

static void duff(char *to, const char *from, int count) {
    int rounds = (count + 2) / 3;
    switch (count % 3) {
        do {
        case 0: *to++ = *from++;
        case 2: *to++ = *from++;
        case 1: *to++ = *from++;
        } while (--rounds);
    }
}

static int interpret(const char *code) {
    static const void *const steps[] = {&&stop, &&add, &&twice};
    int value = 0;
    goto *steps[*code++ - '0'];
add:
    value++;
    goto *steps[*code++ - '0'];
twice:
    value *= 2;
    goto *steps[*code++ - '0'];
stop:
    return value;
}

static int order;
static void note(int *digit) { order = order * 10 + *digit; }

static int cleans_up(void) {
    __attribute__((cleanup(note))) int outer = 1;
    for (;;) {
        __attribute__((cleanup(note))) int inner = 2;
        break;
    }
    __attribute__((cleanup(note))) int last = 3;
    return order;
}

#define FIRST_ODD(list) ({ __label__ found; int *p = list; for (;; p++) if (*p & 1) goto found; found: *p; })

int main(void) {
    CHECK(classify(HIDE(-3)) == 1 && classify(HIDE(5000)) == 2 && classify(HIDE(1LL << 40)) == 10);
    CHECK(classify(HIDE(8)) == 8 && classify(HIDE(1000001)) == 0 && classify(HIDE(7 + (1LL << 32))) == 0);
    char copy[6] = {0};
    duff(copy, "hello", HIDE(4));
    CHECK(copy[3] == 'l' && !copy[4] && interpret(HIDE(&*"112120")) == 10);
    CHECK(cleans_up() == 2 && order == 231);
    int list[] = {2, 4, 5}, steps = 0;
    CHECK(FIRST_ODD(list) + FIRST_ODD(list + 1) == 10 && (steps++ ?: 9) == 9 && (steps++ ?: 9) == 1);
    CHECK((steps-- || steps--) && !(!steps && steps++) && steps == 1);
}
