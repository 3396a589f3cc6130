#include "check.h"

static const double third = 1.0 / 3;
static double folded = third * 3 + 0x1.8p1;

int main(void) {
    double nan = __builtin_nan(""), infinity = __builtin_inf();
    BOTH(0.5f, +, 0.25f, 0.75f), BOTH(1.0, /, 8, 0.125), BOTH(0.1f, ==, 0.1, 0), BOTH(-0.0, ==, 0.0, 1);
    CAST(int, -2.9, -2), CAST(unsigned, 4e9, 4000000000u), CAST(long long, -1e18, -1000000000000000000);
    CAST(float, 16777217, 16777216), CAST(double, ~0ULL, 0x1p64), CAST(_Bool, 0.1, 1), CAST(short, -3.5f, -3);
    CHECK(folded == 4 && HAS_TYPE(1.0f + 1LL, float) && HAS_TYPE(1.0L * 1.0f, long double));
    CHECK(!(nan < nan) && !(nan >= nan) && nan != nan && !!nan && !HIDE(-0.0));
    CHECK(__builtin_isnan(nan) && !__builtin_isnan(infinity) && __builtin_isinf(-infinity));
    CHECK(__builtin_isnormal(HIDE(1e-30f)) && !__builtin_isnormal(HIDE(1e-40f)) && !__builtin_isfinite(nan));
    CHECK(__builtin_signbit(HIDE(-0.0)) && __builtin_copysignf(HIDE(2.0f), -1) == -2 && __builtin_fabs(HIDE(-3.0)) == 3);
    CHECK(__builtin_isunordered(nan, 1.0) && __builtin_fpclassify(0, 1, 2, 3, 4, HIDE(5e-324)) == 3);
}
