/* Results always round to nearest, and no exception is recorded. */
#ifndef _FENV_H
#define _FENV_H

typedef unsigned fenv_t, fexcept_t;

#define FE_TONEAREST 0
#define FE_ALL_EXCEPT 0
#define FE_DFL_ENV ((const fenv_t *)-1)

static __inline__ int fegetround(void) { return FE_TONEAREST; }
static __inline__ int fesetround(int mode) { return mode != FE_TONEAREST; }
static __inline__ int feclearexcept(int which) { return which != 0; }
static __inline__ int feraiseexcept(int which) { return which != 0; }
static __inline__ int fetestexcept(int which) { return which & FE_ALL_EXCEPT; }
static __inline__ int fegetexceptflag(fexcept_t *flags, int which) { return *flags = 0, which != 0; }
static __inline__ int fesetexceptflag(const fexcept_t *flags, int which) { return (*flags | which) != 0; }
static __inline__ int fegetenv(fenv_t *state) { return *state = 0; }
static __inline__ int feholdexcept(fenv_t *state) { return fegetenv(state); }
static __inline__ int fesetenv(const fenv_t *state) { return state != FE_DFL_ENV && *state; }
static __inline__ int feupdateenv(const fenv_t *state) { return fesetenv(state); }

#endif
