#include "check.h"

struct Mixed {
    char before;
    int small : 3;
    unsigned wide : 20;
    int : 0;
    _Bool flag : 1;
    long long huge : 40;
    char after;
};

struct __attribute__((packed)) Straddling {
    unsigned lead : 5;
    unsigned long long all : 64;
    int tail : 30;
};

static struct Mixed fixed = {'a', -3, 0xfedcb, 1, -0x123456789, 'z'};

int main(void) {
    struct Mixed local = {'a', HIDE(-3), 0xfedcb, 7, -0x123456789, 'z'};
    for (struct Mixed *p = &fixed; p; p = p == &fixed ? &local : 0) {
        CHECK(p->small == -3 && p->wide == 0xfedcb && p->flag == 1 && p->huge == -0x123456789);
        CHECK((p->small = 4) == -4 && p->small-- == -4 && p->small == 3);
        CHECK((p->wide += 0x2000) == 0xdcb && p->wide - 0x1000 < 0);
        CHECK((p->wide /= -1) == 0x100000 - 0xdcb);
        p->huge = HIDE(0x8000000000);
        CHECK(p->huge < 0 && p->flag && p->before == 'a' && p->after == 'z');
    }
    struct Straddling s = {31, HIDE(0x8123456789abcdef), -5};
    CHECK(sizeof s == 13 && s.lead == 31 && s.all == 0x8123456789abcdef && s.tail == -5);
    s.all = ~s.all;
    CHECK(s.lead == 31 && s.all == 0x7edcba9876543210 && s.tail == -5);
}
