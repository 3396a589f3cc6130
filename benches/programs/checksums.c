/* CRC-32 by table, CRC-16 by bits, Adler-32 and 64-bit FNV. */
#include "bench.h"

static uint32_t table[256];

uint32_t crc32(const unsigned char *data, size_t size) {
    uint32_t crc = ~0u;
    while (size--) crc = table[(crc ^ *data++) & 0xff] ^ crc >> 8;
    return ~crc;
}

uint16_t crc16(const unsigned char *data, int size) {
    uint16_t crc = 0xffff;
    for (int i = 0; i < size; i++) {
        crc ^= data[i] << 8;
        for (int bit = 0; bit < 8; bit++) crc = crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1;
    }
    return crc;
}

uint32_t adler32(const unsigned char *data, size_t size) {
    uint32_t a = 1, b = 0;
    for (size_t i = 0; i < size; i++) {
        a = (a + data[i]) % 65521;
        b = (b + a) % 65521;
    }
    return b << 16 | a;
}

uint64_t fnv64(const char *text) {
    uint64_t hash = 14695981039346656037ull;
    for (; *text; text++) hash = (hash ^ (unsigned char)*text) * 1099511628211ull;
    return hash;
}

uint32_t run(void) {
    static char text[8192];
    const unsigned char *bytes = (const unsigned char *)text;
    uint32_t sum = 0;
    for (uint32_t n = 0; n < 256; n++) {
        uint32_t c = n;
        for (int k = 0; k < 8; k++) c = c & 1 ? 0xedb88320 ^ c >> 1 : c >> 1;
        table[n] = c;
    }
    make_text(text, sizeof text);
    for (int i = 0; i < 4; i++) {
        sum = mix(sum, crc32(bytes + i, sizeof text - i) + crc16(bytes + i, 1000 + i));
        sum = mix(sum, adler32(bytes + i, sizeof text - i) + (uint32_t)(fnv64(text + i) >> 20));
    }
    return sum;
}
