/* Results always round to nearest, and no exception is recorded. */
#ifndef _FENV_H
#define _FENV_H

typedef unsigned fenv_t, fexcept_t;

#define FE_TONEAREST 0
#define FE_ALL_EXCEPT 0
#define FE_DFL_ENV ((const fenv_t *)-1)

static __inline__ int fegetround(void) { return FE_TONEAREST; }
static __inline__ int fesetround(int __mode) { return __mode != FE_TONEAREST; }
static __inline__ int feclearexcept(int __which) { return __which != 0; }
static __inline__ int feraiseexcept(int __which) { return __which != 0; }
static __inline__ int fetestexcept(int __which) { return __which & FE_ALL_EXCEPT; }
static __inline__ int fegetexceptflag(fexcept_t *__flags, int __which) { return *__flags = 0, __which != 0; }
static __inline__ int fesetexceptflag(const fexcept_t *__flags, int __which) { return (*__flags | __which) != 0; }
static __inline__ int fegetenv(fenv_t *__state) { return *__state = 0; }
static __inline__ int feholdexcept(fenv_t *__state) { return fegetenv(__state); }
static __inline__ int fesetenv(const fenv_t *__state) { return __state != FE_DFL_ENV && *__state; }
static __inline__ int feupdateenv(const fenv_t *__state) { return fesetenv(__state); }

#endif
