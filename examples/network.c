/* A small quantized network that reads noisy digits: 8-bit weights and activations, 32-bit sums.
 *
 * The hidden layer's weights are random. The output layer's are the mean activations of each digit,
 * so one pass over a batch trains it. The batch is the last index of every array, which gives
 * each cell of the array a picture of its own. */
#include <connex.h>
#include <stdint.h>
#include <stdio.h>

enum { PIXELS = 15, HIDDEN = 64, DIGITS = 10, BATCH = 640 };

/* Five rows of three pixels. */
static const uint16_t font[DIGITS] = {075557, 026227, 071747, 071717, 055711, 074717, 074757, 071111, 075757, 075717};

static int8_t first[HIDDEN][PIXELS], second[DIGITS][HIDDEN];
static int32_t bias[DIGITS];
static int8_t pictures[PIXELS][BATCH], hidden[HIDDEN][BATCH];
static int32_t scores[DIGITS][BATCH];
static uint8_t answers[BATCH];

static int noise(int amplitude) {
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return (int)(state >> 16) % (2 * amplitude + 1) - amplitude;
}

/* Picture n shows the digit n % DIGITS. */
static void draw_batch(void) {
    for (int pixel = 0; pixel < PIXELS; pixel++)
        for (int n = 0; n < BATCH; n++) pictures[pixel][n] = (font[n % DIGITS] >> pixel & 1 ? 40 : -40) + noise(45);
}

static void hidden_layer(void) {
    for (int unit = 0; unit < HIDDEN; unit++)
        for (int n = 0; n < BATCH; n++) {
            int32_t sum = 0;
            for (int pixel = 0; pixel < PIXELS; pixel++) sum += first[unit][pixel] * pictures[pixel][n];
            sum >>= 7;
            hidden[unit][n] = sum < 0 ? 0 : sum > 127 ? 127 : sum;
        }
}

static void output_layer(void) {
    for (int digit = 0; digit < DIGITS; digit++)
        for (int n = 0; n < BATCH; n++) {
            int32_t sum = bias[digit];
            for (int unit = 0; unit < HIDDEN; unit++) sum += second[digit][unit] * hidden[unit][n];
            scores[digit][n] = sum;
        }
    for (int n = 0; n < BATCH; n++) {
        int32_t highest = scores[0][n];
        int best = 0;
        for (int digit = 1; digit < DIGITS; digit++)
            if (scores[digit][n] > highest) highest = scores[digit][n], best = digit;
        answers[n] = best;
    }
}

/* With this bias, the highest score belongs to the nearest mean. */
static void train(void) {
    for (int unit = 0; unit < HIDDEN; unit++)
        for (int pixel = 0; pixel < PIXELS; pixel++) first[unit][pixel] = noise(64);
    draw_batch();
    hidden_layer();
    for (int digit = 0; digit < DIGITS; digit++)
        for (int unit = 0; unit < HIDDEN; unit++) {
            int sum = 0;
            for (int n = digit; n < BATCH; n += DIGITS) sum += hidden[unit][n];
            int mean = second[digit][unit] = sum / (BATCH / DIGITS);
            bias[digit] -= mean * mean / 2;
        }
}

int main(void) {
    train();
    draw_batch();
    uint64_t start = connex_cycles();
    hidden_layer();
    output_layer();
    unsigned cycles = connex_cycles() - start, right = 0;
    for (int n = 0; n < BATCH; n++) right += answers[n] == n % DIGITS;
    printf("%u of %d new pictures read correctly, in %u cycles\n", right, BATCH, cycles);
    return 0;
}
