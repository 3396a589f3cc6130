/* provides: isascii isdigit islower isupper isalpha isalnum isxdigit isblank isspace iscntrl isprint
 * isgraph ispunct tolower toupper toascii */
#define __CTYPE_INLINE
#include <ctype.h>
