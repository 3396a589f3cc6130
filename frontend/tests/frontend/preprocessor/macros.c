#define loop loop + other
#define other loop
loop // => loop + loop

#define apply(f, x) f(x)
#define square(x) ((x) * (x))
apply(square, apply(square, 2)) square // => ((((2) * (2))) * (((2) * (2)))) square
;                                      // => ;

#define late(a) a * next
#define next(a) late(a)
late(2)(9) // => 2 * 9 * next

#define text(x) #x
#define expanded_text(x) text(x)
text(  a   +  'b'  ) expanded_text(square( 1 )) text() // => "a + 'b'" "((1) * (1))" ""

#define join(a, b) a##b
#define join3(a, b, c) a##b##c
join(squ, are)(3) join(, x) join(<, <=) join3(1, , 2) join3(, , ) // => ((3) * (3)) x <<= 12

#define log(format, ...) print(format, ##__VA_ARGS__)
#define list(first, ...) {first __VA_OPT__(, __VA_ARGS__)}
#define named(rest...) [rest]
log(a) log(a, b, c) list(1) list(1, (2, 3)) named(x, y) // => print(a) print(a, b, c) {1} {1, (2, 3)} [x, y]

#pragma push_macro("other")
#undef other
other // => #pragma push_macro("other") other
#pragma pop_macro("other")
other // => #pragma pop_macro("other") loop + other
