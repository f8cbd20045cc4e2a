/*
 * printf for integers and strings. The C library's has floating point and wide characters too,
 * which would add 12 KiB to the loader. This one takes d, u, o, x, X, p, c, s and %, with the flags
 * - and 0, a width, a precision on s, and the sizes l, ll and z. It aborts on anything else.
 */
#ifndef LANDSTRIP_BASE_FORMAT_H
#define LANDSTRIP_BASE_FORMAT_H

#include "base/arena.h"

/* As snprintf: what does not fit is cut off, and the result is the length that the whole has. */
size_t format_into(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
size_t vformat_into(char *buffer, size_t size, const char *format, va_list args) PRINTF_LIKE(3, 0);

#endif
