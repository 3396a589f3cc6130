#define APART __attribute__((noinline))

struct buffer { int length; char bytes[8]; };
static int hidden;
int visible;

// early types: load=0
APART int types(int *a, short *b) { *a = 1; *b = 2; return *a; }

// early characters: load=1
APART int characters(int *a, char *b) { *a = 1; *b = 2; return *a; }

// early restricted: load=0
APART int restricted(int *restrict a, int *b) { *a = 1; *b = 2; return *a; }

// early members: load=0
APART int members(struct buffer *b, int i) { b->length = 1; b->bytes[i] = 2; return b->length; }

// early unexposed: load=1
APART int unexposed(int *p) { hidden = visible = 1; *p = 2; return hidden + visible; }

APART void set_hidden(void) { hidden = 5; }

// early across_call: load=1
APART int across_call(void) { hidden = visible = 1; set_hidden(); return hidden + visible; }

// early joined: load=0
APART int joined(int *p, int c) { if (c) *p = c; else *p = 7; return *p; }

// early overwritten: store=1
APART void overwritten(int *p, int c) { if (c) *p = 1; *p = 2; }

/* A store may change the type of allocated memory. */
APART float retyped(void *p, void *q) { *(int *)p = 1; *(float *)q = 2; return *(float *)p; }

/* The difference of two addresses is a number, whatever they point into. */
APART int difference(char *out, char *(*find)(char *)) {
    char text[4] = "abc";
    out[2] = 1;
    out[text + 3 - find(text)] = 2;
    return out[2];
}

static char *second(char *text) { return text + 1; }

int main(void) {
    int word;
    short half;
    char bytes[4];
    struct buffer buffer;
    union { int i; float f; } either = {0};
    overwritten(&word, 1);
    if (word != 2 || types(&word, &half) != 1 || characters(&word, (char *)&word) != 2) return 1;
    if (restricted(&word, &visible) != 1 || members(&buffer, 3) != 1 || unexposed(&visible) != 3) return 2;
    float changed = retyped(&either, &either);
    if (*(unsigned char *)&changed != 0) return 3;
    return across_call() != 6 || joined(&word, 0) != 7 || difference(bytes, second) != 2;
}
