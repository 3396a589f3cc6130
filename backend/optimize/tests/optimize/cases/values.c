struct pair { int first; short second, third; };
static const int squares[] = {0, 1, 4, 9};

static struct pair swapped(struct pair p) { return (struct pair){p.second, p.first, p.third}; }

// early aggregate: load=0 store=0 copy=0 call=0
int aggregate(int x) { struct pair p = {x, 2, 3}, q = swapped(p); return q.first + q.second + q.third; }

// early numbered: mul=1
int numbered(int a, int b, int c) { int x = a * b; return c ? x + b * a : x; }

// early conditional: branch=0 load=0
int conditional(void) { int i = 1; if (i > 0) i += 2; else i = 0; return squares[i]; }

// early optimistic: mul=0 store=0
int optimistic(int *p, int n) {
    int scale = 1;
    for (int i = 0; i < n; i++) {
        if (scale != 1) scale *= n;
        p[i] *= scale;
    }
    return scale;
}

// early bounded: branch=1 div=0 rem=0
int bounded(int n) {
    int sum = 0;
    for (int i = 0; i < n; i++)
        if (i >= 0 && i != n) sum += i / 4 + i % 8;
    return sum;
}

// early undemanded: extend=0 and=0
void undemanded(char *p, short a, int b) { *p = (short)(b + 1) + (b & 0xfff) + a; }

static int is_small(int x) { if (x < 10) return 1; if (x == 50) return 1; return 0; }

// early threaded: branch=2
int threaded(int x, int *p) { if (is_small(x)) *p = 1; return x; }

// late divided: div=0 rem=0 call=0
// wide divided: div=1 rem=1
unsigned divided(int a, unsigned b) { return a / 7 + b % 10; }

// late tabulated: switch=0 branch=1 load=1
int tabulated(int x) {
    switch (x) {
    case 1: return 31;
    case 2: return 28;
    case 3: return 31;
    case 4: return 30;
    case 6: return 29;
    default: return 0;
    }
}

// late between: branch=1
int between(int c, int *p) { if (c >= '0' && c <= '9') *p = c; return c; }

// early unaligned: load=4 store=0 or=3 and=0
unsigned unaligned(const char *p) { unsigned word; __builtin_memcpy(&word, p, 4); return word; }

// early scattered: load=0 store=4 or=0
void scattered(char *p, unsigned word) { __builtin_memcpy(p, &word, 4); }

int main(void) {
    char bytes[5];
    char byte;
    int word = 0;
    volatile int two = 2;
    undemanded(&byte, two, two);
    if (aggregate(two) != 7 || numbered(two, 3, two) != 12 || conditional() != 9 || bounded(3 * two) != 17) return 1;
    if (byte != 7 || threaded(25 * two, &word) != 50 || word != 1 || between('7' + two, &word) != word) return 2;
    scattered(bytes + 1, 0x80c1e2f1u + two);
    if (bytes[4] != -128 || unaligned(bytes + 1) != 0x80c1e2f3u) return 3;
    return divided(-10 * two, -two) != 2 || tabulated(two) != 28 || tabulated(two + 3) != 0;
}
