CFLAGS = -O2 -Wall -MMD -MP

main: main.o libenergy.a

libenergy.a: energy.o
	$(AR) rcs $@ $^

-include *.d
