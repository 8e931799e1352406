// GCC prefetches only in a long loop, and will not unroll a short one inside it that has a call.
// To GCC a copy of 12 bytes, which is a K-quant's scales, is a call; one of 8 and one of 4 are not.
#include <string.h>

// A fortified C library defines memcpy in this way itself.
#if !_FORTIFY_SOURCE
extern "C" inline __attribute__((always_inline, gnu_inline))
void *memcpy(void *__restrict to, const void *__restrict from, size_t size)
#ifdef __GLIBC__
    __THROW
#endif
{
    if (!__builtin_constant_p(size) || size != 12) return __builtin_memcpy(to, from, size);
    __builtin_memcpy(static_cast<char *>(to) + 8, static_cast<const char *>(from) + 8, 4);
    return __builtin_memcpy(to, from, 8);
}
#endif
