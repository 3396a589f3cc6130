/* Operands of `asm` in every kind of register, with values live around the statement. */
#include <vector.h>
#include "../check.h"

static volatile int one = 1;

static void tied(void) {
    int a = one + 4, b = a, c = a;
    __asm__("inc %0,%0\n\tdec %1,%1" : "+r"(b), "+r"(c));
    CHECK(a == 5 && b == 6 && c == 4);
}

static void early(void) {
    int a = one + 1, b = one + 9, sum;
    __asm__("vload %0,100\n\tadd %0,%0,%1\n\tadd %0,%0,%2" : "=&r"(sum) : "r"(a), "r"(b));
    CHECK(sum == 112);
}

__attribute__((noinline)) static int early_and_tied(int a) {
    int sum = a;
    __asm__("inc %0,%0\n\tadd %0,%0,%1" : "+&r"(sum) : "r"(a));
    return sum;
}

static void fixed(void) {
    int kept = one + 2;
    register int first __asm__("R1") = one + 6, second __asm__("R0") = kept, result __asm__("R6");
    __asm__("sub R6,R1,R0" : "=r"(result) : "r"(first), "r"(second));
    CHECK(result == 4 && kept == 3);
}

__attribute__((noinline)) static int clobbering(int a, int b, int c, int d, int e, int f) {
    int sum;
    __asm__("vload R0,0\n\tvload R1,0\n\tvload R7,0\n\tvload R12,0\n\tvload R15,0\n\tadd %0,%1,%2"
            : "=r"(sum)
            : "r"(a), "r"(b)
            : "R0", "R1", "R7", "R12", "R15");
    return sum + a + b + c + d + e + f;
}

__attribute__((noinline)) static int tied_among_clobbers(int a) {
    int b = a;
    __asm__("vload R4,0\n\tvload R5,0\n\tvload R12,0\n\tinc %0,%0" : "+r"(b) : : "R4", "R5", "R12");
    return 100 * a + b;
}

__attribute__((noinline)) static int tied_beside_fixed(int a) {
    int b = a;
    register int c __asm__("R12");
    __asm__("vload %1,7\n\tinc %0,%0" : "+r"(b), "=r"(c));
    return 100 * a + 10 * b + c;
}

static inline int bump_unless_zero(int a) {
    __asm__("jz %0,skip%=\n\tinc %0,%0\nskip%=:" : "+r"(a));
    return a;
}

__attribute__((noinline)) static int reads_the_stack_pointer(void) {
    volatile int local = 5;
    register unsigned pointer __asm__("R14");
    unsigned copy;
    __asm__("move %0,%1" : "=r"(copy) : "r"(pointer));
    return copy == pointer && (unsigned)&local - pointer < 64 ? local : 0;
}

#ifdef __OPTIMIZE__
static inline int add_constant(int a, int constant) {
    __asm__("iadd %0,%0,%1" : "+r"(a) : "i"(constant));
    return a;
}
#else
#define add_constant(a, constant) ((a) + (constant))
#endif

static void vectors(void) {
    vector a = INDEX, b = a, c;
    __asm__("iadd %0,%0,%2\n\tadd %1,%0,%3" : "+v"(b), "=&v"(c) : "i"(7), "r"(one) : "R16", "R31");
    CHECK(reduceSum(b - a) == 7 * CELLS && reduceSum(c - a) == 8 * CELLS);
}

int main(void) {
    int a = one * 3, b = one * 5, c = one * 7, d = one * 11;
    tied();
    early();
    CHECK(early_and_tied(one + 2) == 7);
    fixed();
    CHECK(clobbering(one, 2, 3, 4, 5, 6) == 24);
    CHECK(tied_among_clobbers(one + 2) == 304 && tied_beside_fixed(one + 2) == 347);
    CHECK(bump_unless_zero(one) + bump_unless_zero(one - 1) == 2);
    CHECK(reads_the_stack_pointer() == 5);
    CHECK(add_constant(one, 2) + add_constant(one, 3) == 7);
    vectors();
    CHECK(a + b + c + d == 26);
}
