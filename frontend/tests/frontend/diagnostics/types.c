struct Pair { int a; const int b; } pair;
int takes_two(int, char *);
int dynamic = takes_two(1, 0); // error: must be a constant
int negative[-1]; // error: cannot be negative
short double odd; // error: cannot be combined
struct Wide { int bits : 33; }; // error: cannot have width 33
_Static_assert(sizeof(int) == 2, "small"); // error: static assertion failed: small
double _Complex root; // error: complex types are not supported

void misuse(const int fixed, float real, void (*handler)(int), int list[static 2]) {
    int array[2];
    fixed = 1; // error: cannot assign to 'fixed'
    array = list; // error: cannot assign to an object of type 'int[2]'
    fixed + 1 = 2; // error: not assignable
    real %= 2; // error: invalid operands to '%': 'float' and 'int'
    *real = 1; // error: '*' needs a pointer
    list[real] = 0; // error: is not an integer
    takes_two(1); // error: too few arguments
    handler(1, 2); // error: too many arguments
    handler(pair); // error: passing 'struct Pair' to a parameter of type 'int'
    real(); // error: is not a function
    if (pair) real = handler; // error: must be a scalar // error: assigning 'void (*)(int)' to 'float'
}
