/* A three-band audio equalizer: one FIR filter whose taps are designed at run time from the gains.
 *
 *   connex-sim equalizer.bin --load input=in.wav --dump output:8000hz=out.wav -- BASS MIDDLE TREBLE
 *
 * The gains are in decibels, up to 6. With no input it filters three tones, and measures each. */
#include <connex.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef SAMPLES
#define SAMPLES 8000
#endif
enum { RATE = 8000, TAPS = 31, FRACTION = 13, BANDS = 3 };

static const float edges[BANDS + 1] = {0, 600, 2000, RATE / 2};
static const int tones[BANDS] = {100, 1300, 3200};

int16_t input[SAMPLES], output[SAMPLES];
static int16_t taps[TAPS];

/* The ideal low-pass filter's response, `time` samples from its middle. */
static float low_pass(float cutoff, int time) {
    return time ? sinf(2 * (float)M_PI * cutoff * time / RATE) / ((float)M_PI * time) : 2 * cutoff / RATE;
}

static void design(const float gains[BANDS]) {
    for (int k = 0; k < TAPS; k++) {
        int time = k - TAPS / 2;
        float tap = 0, window = 0.54f + 0.46f * cosf(2 * (float)M_PI * time / TAPS);
        for (int band = 0; band < BANDS; band++)
            tap += gains[band] * (low_pass(edges[band + 1], time) - low_pass(edges[band], time));
        taps[k] = lrintf(tap * window * (1 << FRACTION));
    }
}

static void filter(void) {
    for (int i = 0; i <= SAMPLES - TAPS; i++) {
        int32_t sum = 0;
        for (int k = 0; k < TAPS; k++) sum += taps[k] * input[i + k];
        sum >>= FRACTION;
        output[i + TAPS / 2] = sum > INT16_MAX ? INT16_MAX : sum < INT16_MIN ? INT16_MIN : sum;
    }
}

/* Each tone takes a third of the input, and repeats after RATE / 100 samples. */
static void make_tones(void) {
    enum { PERIOD = RATE / 100, LENGTH = SAMPLES / BANDS };
    for (int band = 0; band < BANDS; band++) {
        int16_t *part = &input[band * LENGTH];
        for (int i = 0; i < PERIOD; i++) part[i] = 8000 * sinf(2 * (float)M_PI * tones[band] * i / RATE);
        for (int i = PERIOD; i < LENGTH; i++) part[i] = part[i - PERIOD];
    }
}

static int peak(const int16_t *samples, int count) {
    int highest = 0;
    for (int i = 0; i < count; i++)
        if (samples[i] > highest) highest = samples[i];
    return highest;
}

int main(int count, char **arguments) {
    float gains[BANDS];
    for (int band = 0; band < BANDS; band++)
        gains[band] = powf(10, fminf(band + 1 < count ? atoi(arguments[band + 1]) : 0, 6) / 20);
    design(gains);
    int silent = peak(input, SAMPLES) == 0;
    if (silent) make_tones();

    uint64_t start = connex_cycles();
    filter();
    printf("%d samples in %u cycles\n", SAMPLES, (unsigned)(connex_cycles() - start));

    for (int band = 0; silent && band < BANDS; band++) {
        int first = band * (SAMPLES / BANDS) + TAPS, length = SAMPLES / BANDS - 2 * TAPS;
        float ratio = (float)peak(&output[first], length) / peak(&input[first], length);
        printf("%4d Hz %+3ld dB\n", tones[band], lrintf(20 * log10f(ratio)));
    }
    return 0;
}
