/* The functions of <math.h> whose results are exact, as a hash over random operands. */
#include <math.h>
#include <stdio.h>
#include "random.h"

#define HASH(real, expression)                                                \
    do {                                                                      \
        uint32_t hash = 0;                                                    \
        for (int i = 0; i < ROUNDS; i++) {                                    \
            volatile real x = any_double(), y = any_double(), z = any_double(); \
            if (x != x) x = NAN;                                              \
            if (y != y) y = NAN;                                              \
            if (i % 3 == 0) z = -x * y;                                       \
            int n = (int)below(300) - 150;                                    \
            real part = 0, result = expression;                               \
            if (result != result) result = NAN, n = part = 0;                 \
            hash = mix(mix(mix(hash, &result, sizeof result), &n, sizeof n), &part, sizeof part); \
        }                                                                     \
        printf("%s %08x\n", #expression, (unsigned)hash);                     \
    } while (0)

#ifndef ROUNDS
#define ROUNDS 40
#endif

#define ALL(real, f)                                                                              \
    HASH(real, floor##f(x)); HASH(real, ceil##f(x)); HASH(real, trunc##f(x));                     \
    HASH(real, round##f(x)); HASH(real, rint##f(x)); HASH(real, sqrt##f(x));                      \
    HASH(real, fmod##f(x, y)); HASH(real, remainder##f(x, y)); HASH(real, fma##f(x, y, z));       \
    HASH(real, ldexp##f(x, n)); HASH(real, frexp##f(x, &n)); HASH(real, modf##f(x, &part));       \
    HASH(real, logb##f(x)); HASH(real, nextafter##f(x, y)); HASH(real, fdim##f(x, y));            \
    HASH(real, fmin##f(x, y) + 0); HASH(real, fmax##f(x, y) + 0); HASH(real, copysign##f(x, y))

int main(void) {
    ALL(double, );
    ALL(float, f);
    int multiple;
    volatile double x = -29;
    double rest = remquo(x, 4, &multiple);
    printf("%g %d %ld %lld %d\n", rest, multiple % 8, lround(x / 2), llrint(x / 2), ilogb(x));
    return 0;
}
