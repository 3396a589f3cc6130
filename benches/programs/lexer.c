/* A tokenizer written as a state machine, and a table-driven UTF-8 checker. */
#include "bench.h"

enum state { START, WORD, NUMBER, FRACTION, STRING, ESCAPE, SLASH, COMMENT, STAR };

static int is_letter(int c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
static int is_digit(int c) { return c >= '0' && c <= '9'; }

void tokenize(const char *text, unsigned counts[]) {
    enum state state = START;
    for (int c; (c = *text) != 0; text++) {
        switch (state) {
        case START:
            if (is_letter(c)) state = WORD;
            else if (is_digit(c)) state = NUMBER;
            else if (c == '"') state = STRING;
            else if (c == '/') state = SLASH;
            else if (c != ' ' && c != '\n') counts[START]++;
            break;
        case WORD:
            if (!is_letter(c) && !is_digit(c)) counts[WORD]++, state = START, text--;
            break;
        case NUMBER:
            if (c == '.') state = FRACTION;
            else if (!is_digit(c)) counts[NUMBER]++, state = START, text--;
            break;
        case FRACTION:
            if (!is_digit(c)) counts[FRACTION]++, state = START, text--;
            break;
        case STRING:
            if (c == '\\') state = ESCAPE;
            else if (c == '"') counts[STRING]++, state = START;
            break;
        case ESCAPE: state = STRING; break;
        case SLASH: state = c == '*' ? COMMENT : START; break;
        case COMMENT:
            if (c == '*') state = STAR;
            break;
        case STAR:
            if (c == '/') counts[COMMENT]++, state = START;
            else if (c != '*') state = COMMENT;
            break;
        }
    }
}

int count_characters(const unsigned char *text, size_t size) {
    static const signed char followers[16] = {0, 0, 0, 0, 0, 0, 0, 0, -1, -1, -1, -1, 1, 1, 2, 3};
    int count = 0, awaited = 0;
    for (size_t i = 0; i < size; i++) {
        int kind = followers[text[i] >> 4];
        if ((awaited > 0) != (kind < 0)) return -1;
        if (awaited) awaited--;
        else awaited = kind, count++;
    }
    return count;
}

uint32_t run(void) {
    static const char *const pieces[] = {"count_1 ", "= ", "3.25", " + 170;\n", "\"caf\303\251 \\\"x\\\"\"", "/* a * note */", "while (", "Limit) "};
    static char text[8000];
    unsigned counts[STAR + 1] = {0};
    size_t size = 0;
    while (size < sizeof text - 20)
        for (const char *piece = pieces[next_random() % 8]; *piece;) text[size++] = *piece++;
    text[size] = 0;
    uint32_t sum = count_characters((unsigned char *)text, size);
    for (int i = 0; i < 5; i++) tokenize(text + i, counts);
    for (int i = 0; i <= STAR; i++) sum = mix(sum, counts[i]);
    return sum;
}
