/* Without <string.h>, its names are free for a program's own use. Copying and clearing still work. */
#include "check.h"

static int memcpy = 3;

static __attribute__((noinline)) void *memset(void *to, int byte, unsigned size) {
    for (volatile char *at = to; size--; at++) *at = byte;
    return to;
}

struct Block { int words[100]; } first, second;

__attribute__((noinline)) void copy(struct Block *to, const struct Block *from) { *to = *from; }

int main(void) {
    memset(&first, 7, 8);
    first.words[99] = memcpy++;
    copy(&second, &first);
    CHECK(second.words[1] == 0x07070707 && second.words[99] == 3);

    struct Block cleared = {0};
    copy(&second, HIDE(&cleared));
    CHECK(second.words[1] == 0 && memcpy == 4);
}
