#include "check.h"

struct Pair {
    short a, b;
};

int main(void) {
    _Atomic signed char tiny[2] = {127, 5};
    _Atomic long long wide = 1LL << 32;
    _Atomic float real = 1.5f;
    _Atomic struct Pair pair = (struct Pair){1, 2};
    int words[4], *_Atomic cursor = words;
    CHECK((tiny[0] += 1) == -128 && tiny[0]-- == -128 && tiny[1] == 5);
    CHECK(wide-- == 1LL << 32 && wide == 0xffffffff && (real *= 2) == 3 && (cursor += 2) == words + 2);
    pair = (struct Pair){3, 4};
    struct Pair seen = pair;
    CHECK(seen.b == 4);

    struct Triple { int a, b, c; } first = {1, 2, 3}, second = {4, 5, 6}, old;
    _Atomic struct Triple large;
    large = first;
    CHECK(!__atomic_compare_exchange(&large, &second, &first, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) && second.c == 3);
    second.c = 9;
    __atomic_exchange(&large, &second, &old, __ATOMIC_SEQ_CST);
    second = large;
    CHECK(old.c == 3 && second.c == 9);

    short plain = -2, expected = 0;
    CHECK(!__atomic_compare_exchange_n(&plain, &expected, 7, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) && expected == -2);
    CHECK(__atomic_compare_exchange_n(&plain, &expected, 7, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) && plain == 7);
    CHECK(__atomic_exchange_n(&plain, 6, __ATOMIC_SEQ_CST) == 7 && __atomic_nand_fetch(&plain, 3, __ATOMIC_SEQ_CST) == ~2);
    CHECK(__sync_bool_compare_and_swap(&plain, ~2, 1) && __sync_fetch_and_or(&plain, 4) == 1 && plain == 5);
}
