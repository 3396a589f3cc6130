/* Writes a random JSON document and parses it by recursive descent. */
#include "bench.h"

typedef struct {
    const char *at;
    uint32_t sum;
    int depth, deepest;
} Parser;

static char document[40000], *out;

static void emit(const char *text) {
    while (*text) *out++ = *text++;
}

static void emit_number(unsigned number) {
    if (number >= 10) emit_number(number / 10);
    *out++ = '0' + number % 10;
}

static void generate(int depth) {
    unsigned kind = depth > 4 ? 4 + depth % 2 : next_random() % (depth ? 6 : 4);
    switch (kind) {
    case 0: emit(next_random() & 1 ? "true" : "null"); return;
    case 1: emit("\"a string with \\\"quotes\\\"\\n\""); return;
    case 2: emit("-"); /* fall through */
    case 3: emit_number(next_random() % 100000); return;
    }
    emit(kind == 4 ? "[" : "{\n  ");
    for (int count = 3 + next_random() % 3; count--;) {
        if (kind == 5) emit("\"name\": ");
        generate(depth - 1);
        if (count) emit(", ");
    }
    emit(kind == 4 ? "]" : "}");
}

static void skip_space(Parser *p) {
    while (*p->at == ' ' || *p->at == '\n' || *p->at == '\t' || *p->at == '\r') p->at++;
}

static int accept(Parser *p, char c) {
    skip_space(p);
    if (*p->at != c) return 0;
    p->at++;
    return 1;
}

static int parse_string(Parser *p) {
    if (!accept(p, '"')) return -1;
    for (char c; (c = *p->at++) != '"'; p->sum = mix(p->sum, c)) {
        if (c == 0) return -1;
        if (c != '\\') continue;
        switch (c = *p->at++) {
        case 'n': c = '\n'; break;
        case 't': c = '\t'; break;
        case 'r': c = '\r'; break;
        }
    }
    return 0;
}

static int parse_value(Parser *p);

static int parse_members(Parser *p, char close) {
    if (++p->depth > p->deepest) p->deepest = p->depth;
    do {
        if (close == '}' && (parse_string(p) < 0 || !accept(p, ':'))) return -1;
        if (parse_value(p) < 0) return -1;
    } while (accept(p, ','));
    p->depth--;
    return accept(p, close) ? 0 : -1;
}

static int parse_value(Parser *p) {
    if (accept(p, '[')) return parse_members(p, ']');
    if (accept(p, '{')) return parse_members(p, '}');
    if (*p->at == '"') return parse_string(p);
    if (*p->at >= 'a' && *p->at <= 'z') {
        while (*p->at >= 'a' && *p->at <= 'z') p->sum += *p->at++;
        return 0;
    }
    int negative = accept(p, '-'), value = 0;
    if (*p->at < '0' || *p->at > '9') return -1;
    while (*p->at >= '0' && *p->at <= '9') value = value * 10 + (*p->at++ - '0');
    p->sum = mix(p->sum, negative ? -value : value);
    return 0;
}

uint32_t run(void) {
    uint32_t sum = 0;
    for (int i = 0; i < 12; i++) {
        out = document;
        generate(6);
        *out = 0;
        Parser parser = {document, 0, 0, 0};
        int status = parse_value(&parser);
        sum = mix(sum, parser.sum + parser.deepest + status);
    }
    return sum;
}
