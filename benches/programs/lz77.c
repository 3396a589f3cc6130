/* Compression with hash chains, and decompression. */
#include "bench.h"

enum { SIZE = 12000, WINDOW = 4096, BUCKETS = 1024, SHORTEST = 3, LONGEST = 18 };

static short head[BUCKETS], previous[WINDOW];

static unsigned hash(const uint8_t *p) { return (p[0] << 6 ^ p[1] << 3 ^ p[2]) % BUCKETS; }

static void insert(const uint8_t *in, int at) {
    unsigned bucket = hash(in + at);
    previous[at % WINDOW] = head[bucket];
    head[bucket] = (short)at;
}

static int longest_match(const uint8_t *in, int at, int size, int *distance) {
    int best = 0, limit = size - at < LONGEST ? size - at : LONGEST, tries = 16;
    for (int from = head[hash(in + at)]; from >= 0 && at - from < WINDOW && tries--; from = previous[from % WINDOW]) {
        int length = 0;
        while (length < limit && in[from + length] == in[at + length]) length++;
        if (length > best) best = length, *distance = at - from;
    }
    return best;
}

int compress(const uint8_t *in, int size, uint8_t *out) {
    uint8_t *p = out, *flags = NULL;
    for (int i = 0; i < BUCKETS; i++) head[i] = -1;
    for (int at = 0, count = 0; at < size; count++) {
        int distance = 0, length = at + SHORTEST <= size ? longest_match(in, at, size, &distance) : 0;
        if (count % 8 == 0) *(flags = p++) = 0;
        if (length >= SHORTEST) {
            *flags |= 1 << count % 8;
            *p++ = distance >> 4;
            *p++ = (distance & 15) << 4 | (length - SHORTEST);
        } else {
            *p++ = in[at];
            length = 1;
        }
        for (; length > 0; length--, at++)
            if (at + SHORTEST <= size) insert(in, at);
    }
    return p - out;
}

int expand(const uint8_t *in, int size, uint8_t *out) {
    const uint8_t *end = in + size;
    int length = 0;
    for (unsigned flags = 1; in < end; flags >>= 1) {
        if (flags == 1) flags = *in++ | 0x100;
        if (flags & 1) {
            int distance = in[0] << 4 | in[1] >> 4, count = (in[1] & 15) + SHORTEST;
            for (in += 2; count--; length++) out[length] = out[length - distance];
        } else {
            out[length++] = *in++;
        }
    }
    return length;
}

uint32_t run(void) {
    static uint8_t text[SIZE], packed[SIZE * 2], back[SIZE];
    make_text((char *)text, SIZE);
    uint32_t sum = compress(text, SIZE, packed);
    for (int i = 0, size = expand(packed, sum, back); i < size; i++) sum = mix(sum, back[i]);
    return sum;
}
