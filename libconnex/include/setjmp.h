#ifndef _SETJMP_H
#define _SETJMP_H

/* Room for what any port saves. */
typedef unsigned jmp_buf[14];

int setjmp(jmp_buf) __attribute__((__returns_twice__));
_Noreturn void longjmp(jmp_buf, int);

#ifndef __STRICT_ANSI__
typedef jmp_buf sigjmp_buf;
#define _setjmp setjmp
#define _longjmp longjmp
#define sigsetjmp(buffer, save_mask) ((void)(save_mask), setjmp(buffer))
#define siglongjmp longjmp
#endif

#endif
