#ifndef _SYS_TYPES_H
#define _SYS_TYPES_H

#include <bits/size.h>

typedef int ssize_t, pid_t;
typedef long long off_t, time_t;
typedef long clock_t, suseconds_t;
typedef unsigned mode_t;

#endif
