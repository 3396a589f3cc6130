/* The lossy half of JPEG on a 128x128 picture: an 8x8 cosine transform, quantization, and the way back.
 *
 *   connex-sim jpeg.bin --load input=picture.png --dump output=decoded.png -- COARSENESS
 *
 * The transform runs down the columns, where every cell of the array has the same work, and a
 * transposition turns the rows into columns. */
#include <connex.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 128, BLOCK = 8, FRACTION = 12 };
typedef int16_t plane[SIZE][SIZE];

uint8_t input[SIZE][SIZE], output[SIZE][SIZE];
static plane samples, scratch, steps;
static int16_t forward[BLOCK][BLOCK], inverse[BLOCK][BLOCK];

static void make_tables(int coarseness) {
    /* Half the cosine of n/16 of a half turn. */
    static const int16_t cosines[] = {2048, 2009, 1892, 1703, 1448, 1138, 784, 400, 0};
    for (int u = 0; u < BLOCK; u++)
        for (int x = 0; x < BLOCK; x++) {
            int angle = abs(16 - (2 * x + 1) * u % 32);
            int16_t value = angle > 8 ? cosines[16 - angle] : -cosines[angle];
            forward[u][x] = inverse[x][u] = u ? value : cosines[4];
        }
    for (int y = 0; y < SIZE; y++)
        for (int x = 0; x < SIZE; x++) steps[y][x] = 1 + coarseness * (1 + y % BLOCK + x % BLOCK);
}

static void transform_columns(int16_t matrix[BLOCK][BLOCK]) {
    for (int top = 0; top < SIZE; top += BLOCK)
        for (int u = 0; u < BLOCK; u++)
            for (int x = 0; x < SIZE; x++) {
                int32_t sum = 1 << (FRACTION - 1);
                for (int y = 0; y < BLOCK; y++) sum += matrix[u][y] * samples[top + y][x];
                scratch[top + u][x] = sum >> FRACTION;
            }
}

static void transform(int16_t matrix[BLOCK][BLOCK]) {
    for (int pass = 0; pass < 2; pass++) {
        transform_columns(matrix);
        for (int y = 0; y < SIZE; y++)
            for (int x = 0; x < SIZE; x++) samples[y][x] = scratch[x][y];
    }
}

/* Rounds each coefficient to a multiple of its step, and counts those that are not then zero. */
static int quantize(void) {
    int kept = 0;
    for (int y = 0; y < SIZE; y++)
        for (int x = 0; x < SIZE; x++) {
            int16_t value = samples[y][x], step = steps[y][x];
            int16_t level = (int16_t)(value + (value < 0 ? -step : step) / 2) / step;
            kept += level != 0;
            samples[y][x] = level * step;
        }
    return kept;
}

int main(int count, char **arguments) {
    make_tables(count > 1 ? abs(atoi(arguments[1])) % 256 : 8);
    uint64_t start = connex_cycles();
    for (int y = 0; y < SIZE; y++)
        for (int x = 0; x < SIZE; x++) samples[y][x] = input[y][x] - 128;
    transform(forward);
    int kept = quantize(), error = 0;
    transform(inverse);
    for (int y = 0; y < SIZE; y++)
        for (int x = 0; x < SIZE; x++) {
            int value = samples[y][x] + 128;
            output[y][x] = value < 0 ? 0 : value > 255 ? 255 : value;
            error += abs(output[y][x] - input[y][x]);
        }
    unsigned cycles = connex_cycles() - start;
    printf("%d of %d coefficients kept, mean error %d, in %u cycles\n", kept, SIZE * SIZE, error / (SIZE * SIZE), cycles);
    return 0;
}
