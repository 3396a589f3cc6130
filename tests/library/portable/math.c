/* The inexact functions of <math.h>, at special and ordinary points, with what they put in errno. */
#include <errno.h>
#include <stdio.h>
#include <tgmath.h>

static const volatile double points[] = {0, -0.0, 1, -1, 0.3, -0.8, 2, -3, 7.5, -20.25, 1e-20, 1e22, -1e300, INFINITY, -INFINITY, NAN};
enum { POINTS = sizeof points / sizeof *points };

static void show(double value) {
    if (isnan(value)) printf(" nan");
    else printf(" %.12g", value);
    printf("%s", errno == EDOM ? "D" : errno == ERANGE && isinf(value) ? "R" : "");
    errno = 0;
}

#define OF_ONE(name)                                                  \
    printf(#name);                                                    \
    for (int i = 0; i < POINTS; i++) errno = 0, show(name(points[i])); \
    printf(" %.5g\n", fmax(name((float)points[4]), -9))
#define OF_TWO(name)                                                              \
    for (int i = 0; i < POINTS; i++, puts("")) {                                  \
        printf(#name);                                                            \
        for (int j = 0; j < POINTS; j++) errno = 0, show(name(points[i], points[j])); \
    }

int main(void) {
    OF_ONE(sin); OF_ONE(cos); OF_ONE(tan); OF_ONE(asin); OF_ONE(acos); OF_ONE(atan);
    OF_ONE(sinh); OF_ONE(cosh); OF_ONE(tanh); OF_ONE(asinh); OF_ONE(acosh); OF_ONE(atanh);
    OF_ONE(exp); OF_ONE(exp2); OF_ONE(expm1); OF_ONE(log); OF_ONE(log2); OF_ONE(log10); OF_ONE(log1p);
    OF_ONE(sqrt); OF_ONE(cbrt); OF_ONE(erf); OF_ONE(erfc); OF_ONE(tgamma); OF_ONE(lgamma);
    OF_TWO(pow) OF_TWO(atan2) OF_TWO(hypot)
    double ten = points[2] * 10;
    printf("%a %a %a %a\n", pow(ten, 22), log10(ten * 100), log2(ten - 2), hypot(ten - 7, ten - 6));
    printf("%zu %zu\n", sizeof sqrt(1.0f), sizeof pow(1.0f, 2));
    return 0;
}
