struct Point { int across, down; };
typedef int Count;
Point origin; // error: did you mean 'struct Point'?
Cuont total; // error: did you mean 'Count'?
uint8_t byte; // error: include <stdint.h>
int twice = 1, twice = 2; // error: redefinition of 'twice'
int differs(int);
long differs(int); // error: conflicting types for 'differs'
int open;
static int open; // error: precedes static
struct Tag *one;
union Tag *other; // error: a different kind of type
struct Missing nothing; // error: incomplete type 'struct Missing'
struct Twins { int a; char a; }; // error: duplicate member 'a'

int use(struct Point *point, int length) {
    int length; // error: redefinition of 'length'
    point->acros = lenght; // error: did you mean 'across'? // error: did you mean 'length'?
    point.down = lenght; // error: did you mean '->'?
    puts("hello"); // warning: include <stdio.h>
again:
again: // error: redefinition of label
    goto again;
}
