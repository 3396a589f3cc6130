struct Point { int x, y; } // error: expected ';' after the closing brace
int after_the_record;

int forgetful(int n) {
    int a = 1 // error: expected ';' after the declaration
    a = (n + 2; // error: expected ')' before ';'
    a = n +; // error: expected an expression before ';'
    if n > 0 { a = 2; } // error: expected '(' before 'n'
    for (a = 0; a < ; a++) { n++; } // error: expected an expression
    a = 2;
    else a = 3; // error: this 'else' has no 'if'
    a = 09; // error: invalid digit '9'
    a = n @ 2; // error: stray '@'
    break; // error: not inside a loop or a switch
    case 1: // error: not inside a switch
    goto nowhere; // error: undeclared label 'nowhere'
    return a // error: expected ';' after 'return'
}
} // error: closes nothing

int outer(void) {
    int inner(void) { return 1; } // error: is a '}' missing above?
    return 0;
}

#incldue <stdio.h> // error: did you mean '#include'?
#define PAIR(a, b) a
int pair = PAIR(1); // error: takes 2 argument(s), but is given 1
