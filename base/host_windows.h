/* Conversions between our UTF-8 and the UTF-16 of Windows calls. */
#ifndef LANDSTRIP_HOST_WINDOWS_H
#define LANDSTRIP_HOST_WINDOWS_H

#include <wchar.h>

#include "base/arena.h"

wchar_t *host_widen(struct arena *arena, const char *text);
char *host_narrow(struct arena *arena, const wchar_t *text);

#endif
