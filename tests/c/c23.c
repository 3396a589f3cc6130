#include "check.h"

enum Small : unsigned char { LAST = 255 };
static_assert(sizeof(enum Small) == 1 && 0b1010'0101 == 165 && 1'000 == 1000);
static thread_local alignas(8) bool ready = true;

constexpr int LENGTH = 3;

#define COUNT(...) (0 __VA_OPT__(+1))

[[nodiscard, gnu::noinline]] static int step([[maybe_unused]] int spare, int, int value) {
    switch (value) {
    case 0: value++; [[fallthrough]];
    case 1: int doubled = 2 * value; return doubled;
    default:
    }
    return -1;
}

int main(void) {
    int *nothing = nullptr, zeros[LENGTH] = {7};
    typeof_unqual(const int) changed = 1;
    changed++;
    CHECK(ready && !false && HAS_TYPE(true, bool) && !nothing && !zeros[2] && !(int){} && alignof(short) == 2);
    CHECK(step(0, 0, 0) == changed && step(0, 0, 5) == -1 && COUNT() == 0 && COUNT(a, b) == 1);
}
