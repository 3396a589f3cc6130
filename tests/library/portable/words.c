/* What works a word at a time, at every alignment and length: strings, sorting and long division. */
#include <stdio.h>
#include <stdlib.h>
#include "random.h"

static uint32_t hash;
static void note(long long value) { hash = mix(hash, &value, sizeof value); }
static int sign(int value) { return (value > 0) - (value < 0); }
static void found(const void *at, const char *base) { note(at ? (const char *)at - base : -1); }

static int skew(void) { return below(2) ? below(4) : 0; }

static void strings(void) {
    static const char letters[] = "aaaab\x01\x80\xff";
    for (int round = 0; round < 3000; round++) {
        _Alignas(4) char first[40], second[40], copy[80] = {0};
        for (int i = 0; i < 40; i++) first[i] = letters[below(8)], second[i] = letters[below(8)];
        char *a = first + skew(), *b = second + skew(), *to = copy + skew();
        memcpy(b, a, below(24));
        size_t length = below(24), limit = below(30);
        a[length] = 0, b[below(2) ? length : below(24)] = 0;
        int wanted = (unsigned char)letters[below(9)];
        wanted -= 256 * below(2);
        note(sign(strcmp(a, b))), note(sign(strncmp(a, b, limit))), note(strlen(a));
        found(strchr(a, wanted), a), found(strrchr(a, wanted), a), found(memchr(a, wanted, limit), a);
        char *tail = b + strlen(b) - (*b ? below(strlen(b) < 4 ? 2 : 4) : 0);
        found(strstr(a, tail), a), note(strspn(a, tail)), note(strcspn(a, tail));
        found(stpcpy(to, a), to), found(strcat(to, b), to);
        hash = mix(hash, copy, sizeof copy);
        found(stpncpy(to, b, limit), to);
        hash = mix(hash, copy, sizeof copy);
    }
}

static int by_first_byte(const void *a, const void *b) { return *(const char *)a - *(const char *)b; }

static void sorting(void) {
    static _Alignas(4) char items[2500];
    for (int round = 0; round < 150; round++) {
        size_t size = round % 3 ? 1 + below(12) : 4, count = below(round % 5 ? 20 : 200);
        char *base = items + (below(4) ? 0 : 1);
        for (size_t i = 0; i < count * size; i++) base[i] = round % 4 ? below(9) : i / 20 + below(2);
        qsort(base, count, size, by_first_byte);
        hash = mix(hash, base, count * size);
    }
}

static void dividing(void) {
    for (int round = 0; round < 4000; round++) {
        uint64_t a = next(), b = below(4) ? next() : -1ull << below(3);
        a >>= below(2) ? below(64) : 0, b >>= below(64);
        if (!b) continue;
        note(a / b), note(a % b);
        long long c = a, d = below(2) ? b : -b;
        note(c / d), note(c % d);
    }
}

int main(void) {
    void (*const parts[])(void) = {strings, sorting, dividing};
    for (int i = 0; i < 3; i++) parts[i](), printf("%08x\n", (unsigned)hash);
    return 0;
}
