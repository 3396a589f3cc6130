/* Fixed-point filters and a fast Fourier transform. */
#include "bench.h"

enum { SIZE = 512, TAPS = 31 };

typedef struct { int16_t re, im; } Complex;
typedef struct { int32_t b0, b1, b2, a1, a2, x1, x2, y1, y2; } Biquad;

static int16_t sine[SIZE];

static int16_t saturate(int32_t x) { return x > 32767 ? 32767 : x < -32768 ? -32768 : x; }

void fir(const int16_t *in, int16_t *out, int count, const int16_t *taps, int length) {
    for (int n = length - 1; n < count; n++) {
        int32_t sum = 1 << 14;
        for (int k = 0; k < length; k++) sum += taps[k] * in[n - k];
        out[n] = saturate(sum >> 15);
    }
}

void biquad(Biquad *f, int16_t *samples, int count) {
    for (int i = 0; i < count; i++) {
        int32_t x = samples[i];
        int64_t sum = (int64_t)f->b0 * x + (int64_t)f->b1 * f->x1 + (int64_t)f->b2 * f->x2 - (int64_t)f->a1 * f->y1 - (int64_t)f->a2 * f->y2;
        f->x2 = f->x1, f->x1 = x, f->y2 = f->y1, f->y1 = (int32_t)(sum >> 28);
        samples[i] = saturate(f->y1);
    }
}

void fft(Complex *data, int size) {
    for (int i = 1, j = 0; i < size; i++) {
        int bit = size >> 1;
        for (; j & bit; bit >>= 1) j ^= bit;
        j ^= bit;
        if (i < j) {
            Complex other = data[i];
            data[i] = data[j];
            data[j] = other;
        }
    }
    for (int half = 1; half < size; half *= 2)
        for (int k = 0; k < half; k++) {
            int angle = k * (SIZE / 2 / half), c = sine[angle + SIZE / 4], s = -sine[angle];
            for (int i = k; i < size; i += 2 * half) {
                Complex *a = &data[i], *b = &data[i + half];
                int re = (b->re * c - b->im * s) >> 15, im = (b->re * s + b->im * c) >> 15;
                b->re = (a->re - re) >> 1, b->im = (a->im - im) >> 1;
                a->re = (a->re + re) >> 1, a->im = (a->im + im) >> 1;
            }
        }
}

uint32_t run(void) {
    static int16_t in[SIZE], out[SIZE], taps[TAPS];
    static Complex spectrum[SIZE];
    Biquad low_pass = {18107387, 36214774, 18107387, -306816492, 110810585, 0, 0, 0, 0};
    uint32_t sum = 0;
    for (int i = 0; i < SIZE / 2; i++) sine[i] = i * (SIZE / 2 - i) * 15 / 8, sine[i + SIZE / 2] = -sine[i];
    for (int i = 0; i < TAPS; i++) taps[i] = next_random() % 2000;
    for (int frame = 0; frame < 4; frame++) {
        for (int i = 0; i < SIZE; i++) in[i] = (int16_t)next_random() / 2;
        fir(in, out, SIZE, taps, TAPS - frame);
        biquad(&low_pass, out, SIZE);
        for (int i = 0; i < SIZE; i++) spectrum[i] = (Complex){out[i], 0};
        fft(spectrum, SIZE);
        for (int i = 0; i < SIZE; i++) sum = mix(sum, spectrum[i].re - spectrum[i].im);
    }
    return sum;
}
