#include "check.h"
#include <stddef.h>
#include <stdint.h>

struct __attribute__((packed)) Packet {
    char kind;
    int length;
    short words[3];
    double weight;
    struct Inner {
        int a, b;
    } inner;
};

#pragma pack(push, 2)
struct Even {
    char c;
    int i;
};
#pragma pack(pop)

struct Spaced {
    char c;
    _Alignas(16) char aligned;
    union {
        int whole;
        struct {
            short low, high;
        };
    };
    char flexible[];
};

typedef int loose __attribute__((aligned(1)));
enum __attribute__((packed)) Tiny { ONE = 1, MOST = 255 };

_Static_assert(sizeof(struct Packet) == 27 && sizeof(struct Even) == 6 && sizeof(enum Tiny) == 1, "sizes");
_Static_assert(offsetof(struct Spaced, high) == 22 && offsetof(struct Spaced, flexible[2]) == 26, "offsets");

static int total(struct Inner inner) { return inner.a + inner.b; }

int main(void) {
    struct Packet packets[2] = {[1] = {1, 0x01020304, {5, 6, 7}, 2.5, {8, 9}}}, *p = HIDE(&packets[1]);
    p->words[HIDE(1)] += p->length;
    CHECK(p->words[1] == 0x030a && p->weight * 2 == 5 && total(p->inner) == 17);
    packets[0].inner = p->inner;
    CHECK(packets[0].inner.b == 9 && *(loose *)((char *)p + 1) == 0x01020304);

    _Alignas(64) char line[3];
    struct Spaced spaced = {.whole = 0x00020001};
    CHECK(HIDE((uintptr_t)line) % 64 == 0 && HIDE((uintptr_t)&spaced) % 16 == 0 && spaced.high == 2);
}
