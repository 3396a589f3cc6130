#include "check.h"

#define OVERFLOWS(op, a, b, type, wrapped, expected) \
    ({ type result; CHECK(__builtin_##op##_overflow(HIDE(a), HIDE(b), &result) == expected && result == (wrapped)); })

int main(void) {
    CHECK(__builtin_clz(HIDE(1)) == 31 && __builtin_ctzll(HIDE(1LL << 40)) == 40 && __builtin_popcountll(HIDE(-1LL)) == 64);
    CHECK(__builtin_ffs(HIDE(0)) == 0 && __builtin_ffs(HIDE(8)) == 4 && __builtin_parity(HIDE(7)) && __builtin_clrsb(HIDE(-1)) == 31);
    CHECK(__builtin_bswap16(HIDE(0x1234)) == 0x3412 && __builtin_bswap64(HIDE(0x0102030405060708)) == 0x0807060504030201);
    CHECK(__builtin_expect(HIDE(5), 0) == 5 && __builtin_strlen("four") == 4 && __builtin_abs(HIDE(-4)) == 4);

    OVERFLOWS(add, 0x7fffffff, 1, int, -0x7fffffff - 1, 1), OVERFLOWS(add, 0x7fffffff, 1, unsigned, 0x80000000, 0);
    OVERFLOWS(sub, 1u, 2u, unsigned, ~0u, 1), OVERFLOWS(sub, 1u, 2u, signed char, -1, 0);
    OVERFLOWS(mul, ~0u, ~0u, unsigned, 1, 1), OVERFLOWS(mul, ~0u, ~0u, long long, -0x1ffffffff, 1);
    OVERFLOWS(add, ~0ULL, 1, unsigned long long, 0, 1), OVERFLOWS(add, ~0ULL, -1, unsigned long long, ~1ULL, 0);
    OVERFLOWS(mul, 1LL << 32, -(1LL << 31), long long, -0x7fffffffffffffff - 1, 0);
    OVERFLOWS(mul, ~0ULL, ~0ULL, long long, 1, 1), OVERFLOWS(sub, 0, 1ULL << 63, long long, -0x7fffffffffffffff - 1, 0);

    int a = 1, b;
    short in_memory = 3;
    __asm__ volatile("" : "+r"(a), [copy] "=r"(b), "+m"(in_memory) : "1"(HIDE(2)), "i"(4) : "memory");
    CHECK(a == 1 && b == 2 && in_memory == 3);
}
