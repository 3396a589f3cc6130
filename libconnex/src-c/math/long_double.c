/* provides: truncl ceill floorl roundl rintl nearbyintl lroundl llroundl lrintl llrintl fabsl copysignl
 * modfl fminl fmaxl fdiml sqrtl ldexpl scalbnl scalblnl ilogbl logbl frexpl nexttowardl nextafterl nanl
 * remquol remainderl fmodl fmal */
/* The exact functions for long double, which is double. */
#include <math.h>

typedef long double real;
#define OF_ONE(type, name) type name##l(real x) { return name(x); }
#define OF_TWO(name, second) real name##l(real x, second y) { return name(x, y); }

OF_ONE(real, trunc) OF_ONE(real, ceil) OF_ONE(real, floor) OF_ONE(real, round) OF_ONE(real, rint)
OF_ONE(real, nearbyint) OF_ONE(real, fabs) OF_ONE(real, sqrt) OF_ONE(real, logb) OF_ONE(int, ilogb)
OF_ONE(long, lround) OF_ONE(long, lrint) OF_ONE(long long, llround) OF_ONE(long long, llrint)
OF_TWO(copysign, real) OF_TWO(fmin, real) OF_TWO(fmax, real) OF_TWO(fdim, real) OF_TWO(fmod, real)
OF_TWO(remainder, real) OF_TWO(nextafter, real) OF_TWO(nexttoward, real)
OF_TWO(ldexp, int) OF_TWO(scalbn, int) OF_TWO(scalbln, long) OF_TWO(frexp, int *)

real modfl(real x, real *whole) { return modf(x, (double *)whole); }
real remquol(real x, real y, int *multiple) { return remquo(x, y, multiple); }
real fmal(real x, real y, real z) { return fma(x, y, z); }
real nanl(const char *payload) { return nan(payload); }
