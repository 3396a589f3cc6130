/* Base64, run-length coding, an ADPCM-style quantizer and RC4. */
#include "bench.h"

enum { SIZE = 6000 };

size_t base64(char *out, const uint8_t *in, size_t size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t length = 0;
    for (size_t i = 0; i + 2 < size; i += 3) {
        uint32_t group = in[i] << 16 | in[i + 1] << 8 | in[i + 2];
        for (int shift = 18; shift >= 0; shift -= 6) out[length++] = digits[group >> shift & 63];
    }
    return length;
}

static int digit_value(char c) {
    if (c >= 'A' && c <= 'Z') return c - 'A';
    if (c >= 'a' && c <= 'z') return c - 'a' + 26;
    if (c >= '0' && c <= '9') return c - '0' + 52;
    return c == '+' ? 62 : c == '/' ? 63 : -1;
}

size_t unbase64(uint8_t *out, const char *in, size_t size) {
    size_t length = 0;
    unsigned bits = 0, count = 0;
    for (size_t i = 0; i < size; i++) {
        int value = digit_value(in[i]);
        if (value < 0) break;
        bits = bits << 6 | value;
        if ((count += 6) >= 8) out[length++] = bits >> (count -= 8);
    }
    return length;
}

int run_lengths(uint8_t *out, const uint8_t *in, int size) {
    int length = 0;
    for (int i = 0, count; i < size; i += count) {
        for (count = 1; i + count < size && count < 255 && in[i + count] == in[i];) count++;
        out[length++] = count;
        out[length++] = in[i];
    }
    return length;
}

struct predictor { short value; signed char index; };

void quantize(uint8_t *out, const short *in, int count, struct predictor *state) {
    static const int moves[8] = {-1, -1, -1, -1, 2, 4, 6, 8};
    int value = state->value, index = state->index;
    for (; count > 0; count--) {
        int step = (8 + index % 8) << index / 8, error = *in++ - value, sign = error < 0 ? 8 : 0, code = 0, change = step >> 3;
        if (sign) error = -error;
        if (error >= step) code = 4, error -= step, change += step;
        if (error >= step >> 1) code |= 2, error -= step >> 1, change += step >> 1;
        if (error >= step >> 2) code |= 1, change += step >> 2;
        value += sign ? -change : change;
        if (value > 32767) value = 32767;
        else if (value < -32768) value = -32768;
        index += moves[code];
        if (index < 0) index = 0;
        if (index > 88) index = 88;
        *out++ = code | sign;
    }
    state->value = value, state->index = index;
}

struct rc4 { uint8_t i, j, s[256]; };

void encrypt(struct rc4 *c, uint8_t *data, size_t size) {
    for (size_t n = 0; n < size; n++) {
        uint8_t kept = c->s[++c->i];
        c->j += kept;
        c->s[c->i] = c->s[c->j];
        c->s[c->j] = kept;
        data[n] ^= c->s[(uint8_t)(c->s[c->i] + kept)];
    }
}

uint32_t run(void) {
    static short samples[SIZE];
    static uint8_t codes[SIZE], packed[2 * SIZE];
    static char text[3 * SIZE];
    struct predictor predictor = {0, 0};
    struct rc4 cipher = {0, 0, {0}};
    uint32_t sum = 0;
    for (int i = 0; i < 256; i++) cipher.s[i] = i * 37 + 11;
    for (int i = 0; i < SIZE; i++) samples[i] = i % 200 * 100 + next_random() % 32;
    quantize(codes, samples, SIZE, &predictor);
    size_t size = run_lengths(packed, codes, SIZE);
    encrypt(&cipher, packed, size);
    size = unbase64(packed, text, base64(text, packed, size));
    for (size_t i = 0; i < size; i++) sum = mix(sum, packed[i]);
    return sum;
}
