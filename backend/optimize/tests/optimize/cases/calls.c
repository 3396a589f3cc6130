#define APART __attribute__((noinline))

APART int square(int x) { return x * x; }

// early shared: call=1
APART int shared(int x) { square(x + 1); return square(x) + square(x); }

// early factorial: call=0 loop.mul=1
APART int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

// late forwards: call.tail=1
APART int forwards(int x) { return square(x + 1); }

APART int reads(int *p) { return *p; }

// late keeps_frame: call=1 call.tail=0
APART int keeps_frame(int x) { return reads(&x); }

// early scaled: mul=0 shl=1
APART static int scaled(int x, int factor) { return x * factor; }

APART void never_ends(void) { for (;;) {} }

// early hangs: call=1
void hangs(void) { never_ends(); }

int main(void) {
    volatile int three = 3;
    if (shared(three) != 18 || factorial(three + 2) != 120 || forwards(three) != 16) return 1;
    return keeps_frame(three) != 3 || scaled(three, 8) + scaled(1, 8) != 32;
}
