/* The game of life, a median filter, an 8x8 transform and line drawing. */
#include <stdlib.h>
#include "bench.h"

enum { WIDTH = 48, HEIGHT = 32 };

typedef struct { int width, height; uint8_t *pixels; } Image;
typedef struct { int x, y; } Point;

static uint8_t *at(const Image *image, int x, int y) { return &image->pixels[y * image->width + x]; }

void life(uint8_t next[HEIGHT][WIDTH], uint8_t now[HEIGHT][WIDTH]) {
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            int around = 0;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++)
                    if (dx || dy) around += now[(y + dy + HEIGHT) % HEIGHT][(x + dx + WIDTH) % WIDTH] & 1;
            next[y][x] = around == 3 || (around == 2 && now[y][x] & 1);
        }
}

void median(const Image *to, const Image *from) {
    for (int y = 1; y < from->height - 1; y++)
        for (int x = 1; x < from->width - 1; x++) {
            uint8_t window[9];
            for (int n = 0; n < 9; n++) {
                int value = *at(from, x + n % 3 - 1, y + n / 3 - 1), place = n;
                for (; place > 0 && window[place - 1] > value; place--) window[place] = window[place - 1];
                window[place] = value;
            }
            *at(to, x, y) = window[4];
        }
}

static void butterflies(int *v, int stride) {
    for (int half = 4; half; half /= 2)
        for (int i = 0; i < 8; i++)
            if (!(i & half)) {
                int a = v[i * stride], b = v[(i + half) * stride];
                v[i * stride] = a + b, v[(i + half) * stride] = (a - b) * 181 >> 7;
            }
}

int energy(const Image *image, Point corner) {
    int block[64], total = 0;
    for (int i = 0; i < 64; i++) block[i] = *at(image, corner.x + i % 8, corner.y + i / 8) - 128;
    for (int i = 0; i < 8; i++) butterflies(block + 8 * i, 1);
    for (int i = 0; i < 8; i++) butterflies(block + i, 8);
    for (int i = 0; i < 64; i++) total += abs(block[i]) / (i + 1);
    return total;
}

void draw(const Image *image, Point from, Point to, uint8_t shade) {
    int dx = abs(to.x - from.x), dy = -abs(to.y - from.y), error = dx + dy;
    Point step = {from.x < to.x ? 1 : -1, from.y < to.y ? 1 : -1};
    while (*at(image, from.x, from.y) = shade, from.x != to.x || from.y != to.y) {
        int twice = 2 * error;
        if (twice >= dy) error += dy, from.x += step.x;
        if (twice <= dx) error += dx, from.y += step.y;
    }
}

static Point anywhere(void) {
    uint32_t bits = next_random();
    return (Point){bits % WIDTH, bits / WIDTH % HEIGHT};
}

uint32_t run(void) {
    static uint8_t first[HEIGHT][WIDTH], second[HEIGHT][WIDTH];
    Image a = {WIDTH, HEIGHT, (uint8_t *)first}, b = {WIDTH, HEIGHT, (uint8_t *)second};
    uint32_t sum = 0;
    for (int i = 0; i < 400; i++) {
        Point from = anywhere(), to = anywhere();
        draw(&a, from, to, i * 7);
    }
    median(&b, &a);
    for (int y = 0; y < HEIGHT; y += 8)
        for (int x = 0; x < WIDTH; x += 8) sum = mix(sum, energy(&b, (Point){x, y}));
    life(first, second);
    life(second, first);
    for (int i = 0; i < WIDTH * HEIGHT; i++) sum = mix(sum, b.pixels[i]);
    return sum;
}
