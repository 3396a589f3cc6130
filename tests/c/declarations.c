#include "check.h"

static int started;
__attribute__((constructor(200))) static void second(void) { started = started * 10 + 2; }
__attribute__((constructor(150))) static void first(void) { started = 1; }

int original(void) { return 4; }
int twin(void) __attribute__((alias("original")));
extern int renamed(void) __asm__("original");
extern int absent __attribute__((weak));
__attribute__((weak)) int replaceable(void) { return 5; }
__attribute__((section(".data.special"))) int placed = 6;
inline int external_inline(void) { return 7; }
extern int external_inline(void);
_Thread_local int own = 8;

typedef int Name;
enum Wide { NEGATIVE = -1, BIG = 1LL << 40 };
struct Tag { int outer; };

static int counter(void) {
    static int count;
    return ++count;
}

int main(void) {
    CHECK(started == 12 && twin() + renamed() == 8 && !&absent && replaceable() == 5 && placed == 6);
    CHECK(external_inline() == 7 && ++own == 9 && counter() + counter() == 3 && sizeof(enum Wide) == 8);
    Name Name = sizeof(Name);
    {
        struct Tag;
        struct Tag *inner;
        struct Tag { char inner; } value = {Name};
        inner = &value;
        extern int placed;
        CHECK(inner->inner == 4 && placed == 6);
    }
    const char text[] = "abc";
    __auto_type pointer = text;
    __typeof__(text) other = "xyz";
    CHECK(HAS_TYPE(pointer, const char *) && sizeof other == 4 && __func__[3] == 'n');
    CHECK(HAS_TYPE(1 ? pointer : (void *)other, const void *) && HAS_TYPE(1 ? pointer : NULL, const char *));
    CHECK(__builtin_types_compatible_p(int[], const int[3]) && !__builtin_types_compatible_p(char, signed char));
    CHECK(__builtin_choose_expr(0, (void)0, 3) == 3 && __builtin_constant_p(2 * 3) && !__builtin_constant_p(HIDE(1)));
}
