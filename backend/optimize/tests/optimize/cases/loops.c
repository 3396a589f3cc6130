#define APART __attribute__((noinline))
#define ROLLED _Pragma("GCC unroll 1")

int total, items[40];

// early invariant: loop.mul=0 loop.load=1
APART int invariant(int *p, int n, int a, int b) {
    int sum = 0;
    for (int i = 0; i < n; i++) sum ^= p[i] + a * b + total;
    return sum;
}

// wide reduced: loop.mul=0 loop.shl=0 loop.add=1 loop.branch=1
APART void reduced(int *p, int n, int row) {
    ROLLED for (int i = 0; i < n; i++) p[row * n + i] = row;
}

// wide promoted: loop.store=0 loop.load=1
APART void promoted(int n) {
    ROLLED for (int i = 0; i < n; i++) total += items[i];
}

/* Storing after a loop that may not have would race with other threads. */
// wide sometimes: loop.store=1 loop.load=1
APART void sometimes(int n) {
    ROLLED for (int i = 0; i < n; i++)
        if (items[i] > 5) total++;
}

// wide carried: loop.load=1
APART void carried(int *restrict out, const int *in, int n) {
    ROLLED for (int i = 1; i < n; i++) out[i] = in[i - 1] + in[i] * in[i + 1];
}

// wide flattened: branch=0 load=4
APART int flattened(int *p) {
    int sum = 0;
    for (int i = 0; i < 4; i++) sum += p[i] << i;
    return sum;
}

// wide unrolled: loop.load=5 loop.branch=2
APART int unrolled(int *p, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) sum += p[i];
    return sum;
}

// early idle: branch=0
APART int idle(int n) {
    for (int i = 0, sum = 0; i < n; i++) sum += i;
    return n;
}

/* From an even start it never ends, and a device can tell, so its iterations are not counted. */
// wide endless: shr_unsigned=0 loop.store=1
APART void endless(volatile int *port, int *p, unsigned start) {
    for (unsigned i = start; i != 1; i += 2) *port = *p++;
}

// wide machine: switch=0
APART int machine(const char *text) {
    int words = 0;
    for (int state = 0; *text; text++) switch (state) {
        case 0: if (*text == 'a') state = 1; break;
        case 1: state = *text == 'b' ? 2 : 0; break;
        case 2: state = 3; break;
        case 3: state = 4, words += *text; break;
        case 4: state = 0, words++; break;
        }
    return words;
}

int main(void) {
    int out[8];
    for (int i = 0; i < 40; i++) items[i] = i;
    promoted(10);
    sometimes(10);
    carried(out, items, 8);
    if (total != 49 || out[7] != 62 || flattened(items) != 34 || unrolled(items, 11) != 55) return 1;
    reduced(items, 5, 2);
    return invariant(items + 10, 3, 2, 3) != 57 || idle(3) != 3 || machine("xab-0.ab") != 49;
}
