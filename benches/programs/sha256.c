/* SHA-256's compression function, with made-up round constants. */
#include "bench.h"

typedef struct {
    uint32_t state[8];
    uint64_t bits;
    uint8_t block[64];
    unsigned used;
} Hash;

static uint32_t constants[64];

#define ROTATE(x, n) ((x) >> (n) | (x) << (32 - (n)))

static void compress(Hash *hash) {
    uint32_t w[64];
    for (int i = 0; i < 16; i++) {
        const uint8_t *p = hash->block + 4 * i;
        w[i] = (uint32_t)p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3];
    }
    for (int i = 16; i < 64; i++) {
        uint32_t s0 = ROTATE(w[i - 15], 7) ^ ROTATE(w[i - 15], 18) ^ w[i - 15] >> 3;
        uint32_t s1 = ROTATE(w[i - 2], 17) ^ ROTATE(w[i - 2], 19) ^ w[i - 2] >> 10;
        w[i] = w[i - 16] + s0 + w[i - 7] + s1;
    }
    uint32_t *s = hash->state, a = s[0], b = s[1], c = s[2], d = s[3], e = s[4], f = s[5], g = s[6], h = s[7];
    for (int i = 0; i < 64; i++) {
        uint32_t t1 = h + (ROTATE(e, 6) ^ ROTATE(e, 11) ^ ROTATE(e, 25)) + ((e & f) ^ (~e & g)) + constants[i] + w[i];
        uint32_t t2 = (ROTATE(a, 2) ^ ROTATE(a, 13) ^ ROTATE(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + t1, d = c, c = b, b = a, a = t1 + t2;
    }
    s[0] += a, s[1] += b, s[2] += c, s[3] += d, s[4] += e, s[5] += f, s[6] += g, s[7] += h;
}

void update(Hash *hash, const uint8_t *data, size_t size) {
    for (size_t i = 0; i < size; i++) {
        hash->block[hash->used++] = data[i];
        if (hash->used == 64) {
            compress(hash);
            hash->bits += 512;
            hash->used = 0;
        }
    }
}

uint32_t run(void) {
    static char text[2048];
    Hash hash = {{1, 2, 3, 4, 5, 6, 7, 8}, 0, {0}, 0};
    for (int i = 0; i < 64; i++) constants[i] = next_random();
    make_text(text, sizeof text);
    for (int i = 0; i < 10; i++) update(&hash, (const uint8_t *)text + i, sizeof text - i);
    return hash.state[0] ^ hash.state[7] ^ (uint32_t)hash.bits;
}
