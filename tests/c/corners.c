/* Rules of the language that few programs meet. */
#include "check.h"

enum { FIRST, SECOND };
enum Wide { NEGATIVE = -1, LARGE = 0x80000000u };
struct { unsigned small : 3; } bits = {1};
void *(alloca)(size_t);

#if !(1 || (2, 3)) || (1, 0)
#error a comma gives its right operand
#endif

struct Pair { int a, b; };
typedef struct Pair AlignedPair __attribute__((aligned(8)));
__attribute__((noipa)) int on_the_stack(int a, int b, int c, int d, int e, int f, int g, int h, int i, AlignedPair pair) {
    return pair.b;
}

struct __attribute__((packed)) Byte { int value : 8; };
__attribute__((section(".data.bytes"), used)) struct Byte one = {1}, two = {2};

int main(void) {
    CHECK(on_the_stack(0, 0, 0, 0, 0, 0, 0, 0, 0, (struct Pair){1, 2}) == 2);
    CHECK(abs(HIDE((char *)&two) - HIDE((char *)&one)) == 1);

    if (sizeof(enum { SECOND, FIRST })) CHECK(FIRST == 1);
    CHECK(FIRST == 0);
    CHECK(sizeof LARGE == 8 && -LARGE < 0 && sizeof NEGATIVE == 4);
    CHECK((bits.small ?: 0) - 2 < 0);

    const int fixed[2] = {0};
    typeof_unqual(fixed) copy;
    copy[1] = 3;
    char *room = (alloca)(HIDE(8));
    [[maybe_unused]] unused:
    room[7] = copy[1];
    CHECK(HIDE(room)[7] == 3);

    volatile struct Small { char c[3]; } small = {{1, 2, 3}}, other;
    volatile struct Large { int i[40]; } large = {{[39] = 4}};
    struct Small got = other = small;
    struct Large all = HIDE(1) ? large : large;
    CHECK(got.c[2] == 3 && other.c[1] == 2 && all.i[39] == 4);
}
