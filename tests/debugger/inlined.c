volatile int seed = 5, sink;
int *volatile nowhere;

static void put(int value) {
    sink = value;
    sink = value + 1;
}

static void twice(int base) {
    put(base);
    put(base * 3);
    sink = base;
}

static int get(int *pointer) {
    return *pointer;
}

int main(void) {
    int first = seed;
    twice(first);
    twice(seed + 1);
    sink = first;
    return get(nowhere) + 1;
}
