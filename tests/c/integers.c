#include "check.h"

_Static_assert(HAS_TYPE(2147483647, int) && HAS_TYPE(2147483648, long long), "decimal");
_Static_assert(HAS_TYPE(0x80000000, unsigned) && HAS_TYPE(0x80000000L, unsigned long), "hexadecimal");
_Static_assert(HAS_TYPE(1u + 1L, unsigned long) && HAS_TYPE(1u + 1LL, long long), "usual conversions");
_Static_assert(HAS_TYPE((char)1 << 1LL, int) && HAS_TYPE(+(unsigned short)1, int), "promotions");
_Static_assert('\377' == (char)255 && '\x41' == 65 && L'é' == 0xe9 && u'\u20ac' == 0x20ac, "characters");

int main(void) {
    BOTH(-7, /, 2, -3), BOTH(-7, %, 2, -1), BOTH(-7, /, 2u, 0x7ffffffcu);
    BOTH(-8, >>, 1, -4), BOTH(0x80000000, >>, 31, 1), BOTH(1LL, <<, 40, 0x10000000000);
    BOTH(-1, <, 1u, 0), BOTH(-1LL, <, 1u, 1), BOTH(-1LL, <, 1ULL, 0);
    BOTH(0x123456789LL, *, -0x10001LL, -0x1234567890000LL - 0x123456789LL);
    BOTH(-9000000000LL, /, 7, -1285714285), BOTH(~0ULL, %, 1000, 615);
    CAST(signed char, 200, -56), CAST(unsigned char, -1, 255), CAST(short, 0x18000, -32768);
    CAST(unsigned short, (signed char)-1, 65535), CAST(_Bool, 256, 1), CAST(_Bool, 1LL << 32, 1);
    CAST(unsigned long long, -1, ~0ULL), CAST(long long, -1u, 0xffffffff), CAST(int, 0x1ffffffffLL, -1);

    unsigned char byte = 250;
    CHECK((byte += 10) == 4 && byte-- == 4 && byte == 3);
    short half = -32768;
    CHECK((half /= -1) == -32768 && (half >>= 15) == -1);
    _Bool flag = 0;
    CHECK(--flag == 1 && --flag == 0 && (flag += 2) == 1);
    int whole = 7;
    CHECK((whole *= 1.5) == 10);
}
