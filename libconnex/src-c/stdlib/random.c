/* provides: rand srand random srandom */
/* The additive generator x[n] = x[n - 3] + x[n - 31], seeded so as to give the same sequence as on
 * a GNU system: a program that uses rand then prints what it does there. */
#include <bits/system.h>

enum { LONG_LAG = 31, SHORT_LAG = 3, WARM_UP = 10 * LONG_LAG };

static unsigned history[LONG_LAG];
static int front, rear;
static volatile unsigned lock;

static unsigned next(void) {
    unsigned value = history[front] += history[rear];
    front = front == LONG_LAG - 1 ? 0 : front + 1;
    rear = rear == LONG_LAG - 1 ? 0 : rear + 1;
    return value >> 1;
}

void srand(unsigned seed) {
    unsigned held = __lock(&lock);
    int value = history[0] = seed ? seed : 1;
    for (int i = 1; i < LONG_LAG; i++) {
        /* 16807 * value modulo 2^31 - 1, without overflow. */
        value = 16807 * (value % 127773) - 2836 * (value / 127773);
        history[i] = value += value < 0 ? 0x7fffffff : 0;
    }
    front = SHORT_LAG, rear = 0;
    for (int i = 0; i < WARM_UP; i++) next();
    __unlock(&lock, held);
}

int rand(void) {
    unsigned held = __lock(&lock);
    if (front == rear) srand(1);
    int value = next();
    __unlock(&lock, held);
    return value;
}

void srandom(unsigned seed) { srand(seed); }
long random(void) { return rand(); }
