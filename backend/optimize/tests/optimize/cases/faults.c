/* Nothing here faults as written, and no pass may make it. */
#define APART __attribute__((noinline))

int flags[4], table[256];
char sum, next;

/* The inner loop may leave the nest before the load and the division are ever reached. */
APART int leaves_early(int *absent, int divisor, int last) {
    for (int total = 0, i = 0;; i++) {
        for (;; i++) {
            if (flags[i]) break;
            if (i == last) return total;
        }
        total += *absent + 100 / divisor;
    }
}

/* No bit of what is loaded shows, but its index needs its mask as long as the load is there. */
APART void idle_load(unsigned x) {
    unsigned index = x & 255;
    sum = (table[index] << 8) + x;
    next = index + 1;
}

APART void idle_division(unsigned x) {
    unsigned divisor = x | 256;
    sum = (1000 / divisor << 8) + x;
    next = divisor + 1;
}

int main(void) {
    idle_load(0x10000001);
    idle_division(0);
    return leaves_early(0, 0, 3) + sum + next - 1;
}
