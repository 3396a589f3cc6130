/* A program here passes by returning 0 from main in silence. */
#include <stdio.h>
#include <stdlib.h>

#define TEXT(line) #line
#define PLACE(line) __FILE__ ":" TEXT(line) ": "
#define CHECK(...) ((__VA_ARGS__) ? (void)0 : (fputs(PLACE(__LINE__) #__VA_ARGS__ "\n", stderr), exit(1)))
#define HAS_TYPE(value, type) _Generic(value, type: 1, default: 0)

/* The same value, which no compiler may fold. */
#define HIDE(value) ({ volatile __typeof__(value) hidden_ = (value); hidden_; })

/* Checks an operation both as the compiler folds it and as the machine runs it. */
#define BOTH(a, op, b, result) (CHECK(((a) op (b)) == (result)), CHECK((HIDE(a) op HIDE(b)) == (result)))
#define CAST(type, a, result) (CHECK((type)(a) == (result)), CHECK((type)HIDE(a) == (result)))
