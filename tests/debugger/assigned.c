volatile int seed = 5, sink;

__attribute__((noinline)) void put(int value) { sink = value; }

__attribute__((noinline)) int keep(int given) {
    int tripled = given, chosen = given;
    put(tripled + chosen);
    tripled *= 3;
    if (sink) chosen = 7;
    put(tripled + chosen);
    return given;
}

int main(void) { return keep(seed); }
