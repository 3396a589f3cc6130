#include <stdio.h>

enum Colour { RED, GREEN, BLUE };
static int idle(void) { return 0; } // warning: unused function 'idle'
[[nodiscard]] int precious(void);
[[deprecated]] void old(void);
int numbers[2] = {1, 2, 3}; // warning: too many initializers
char letter = 300; // warning: changes 300 to 44

int *escape(int list[4]) {
    int local = sizeof list; // warning: the size of a pointer
    return &local; // warning: address of local variable 'local'
}

int sloppy(int n, const char *text, enum Colour colour, unsigned char byte) {
    int spare; // warning: unused variable 'spare'
    int unset, written; // warning: nothing reads variable 'written'
    written = unset; // warning: 'unset' is uninitialized
    char *writable = text; // warning: discards qualifiers
    long *wrong = &n; // warning: incompatible pointer types
    wrong = n; // warning: makes a pointer from an integer
    if (n = 1) old(); // warning: did you mean '=='? // warning: 'old' is deprecated
    if ((n = 2)) precious(); // warning: should not be ignored
    n == 3; // warning: did you mean '='?
    if (n & 1 == 0) n /= 0; // warning: '==' is evaluated before '&' // warning: division by zero
    if (text == "yes") n <<= 32; // warning: use 'strcmp' // warning: shift count 32
    if (byte == EOF) n = numbers[2]; // warning: always gives the same result // warning: index 2
    if (n > 0); // warning: the whole body of the 'if'
    if (n > 1)
        n++;
        n--; // warning: indented as if
    printf("%d %s\n", 1.5, writable); // warning: '%d' expects 'int', but the argument has type 'double'
    printf("%lld %*d\n", 1LL, 2); // warning: '%*d' has no argument
    scanf("%d %*s %9[^]x]", n, writable); // warning: expects 'int *'
    switch (colour) { // warning: does not handle 'BLUE'
    case RED:
    case GREEN: return *wrong + 2000000000 * 2; // warning: overflows 'int'
    }
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-value"
    n + 1;
#pragma GCC diagnostic pop
#pragma omp simd
    n + 2; // warning: is not used // warning: not a loop
} // warning: without returning a value

int fine(int n, enum Colour colour) {
    int previous;
    for (int i = 0; i < n; i++) {
        if (i) n -= previous;
        previous = i;
    }
    switch (colour) {
    case RED: return n;
    case GREEN:
    case BLUE: return 0 ? 1 / 0 : 1;
    }
}

struct __attribute__((packed)) Header { char kind; int length, more[2]; };
void copy(void *, const void *);

int *unaligned(struct Header *header) {
    copy(&header->length, header->more);
    header->more[1] = *(char *)&header->length;
    return &header->more[0]; // warning: points into a packed structure
}
