/* Compares base/format.h with the C library, in buffers of every size. Prints what differs. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/format.h"

enum { LARGEST = 128 };

static PRINTF_LIKE(1, 2) void compare(const char *format, ...)
{
	for (size_t size = 0; size < LARGEST; size++) {
		char ours[LARGEST], theirs[LARGEST];
		memset(ours, '#', LARGEST);
		memset(theirs, '#', LARGEST);
		va_list args, again;
		va_start(args, format);
		va_copy(again, args);
		bool same = vformat_into(ours, size, format, args) ==
			    (size_t)vsnprintf(theirs, size, format, again);
		va_end(again);
		va_end(args);
		if (!same || memcmp(ours, theirs, LARGEST) != 0)
			printf("%s in %zu bytes: %.*s\n", format, size, LARGEST, ours);
	}
}

int main(void)
{
	const char unended[] = { 'a', 'b', 'c' };
	compare("plain, 100%% and %c%c%c", 'a', '\0', 0xe9);
	compare("%d %d %d %u %u", 0, INT_MIN, INT_MAX, 0U, UINT_MAX);
	compare("%ld %lu %lld %llu", LONG_MIN, ULONG_MAX, LLONG_MIN, ULLONG_MAX);
	compare("%zu %04zu %" PRIu64 " %" PRIx64, SIZE_MAX, (size_t)7, UINT64_MAX, UINT64_MAX);
	compare("%x %02X %08x %013llx %o %03o", 0xabcU, 0xaU, UINT_MAX, 0x1fULL, 0755U, 1U);
	compare("%5d|%-5d|%05d|%05d|%1d", -12, -12, -12, 12, 345);
	compare("%s|%2s|%-8s|%.2s|%.200s|%5.1s|%2c", "", "long", "ab", "abc", "abc", "abc", 'x');
	compare("%*s|%*s|%-*s|%-*s|", 3, "a", -3, "a", 3, "a", -3, "a");
	compare("%.*s|%.*s|%.*s", 3, unended, 0, "abc", -1, "abc");
	return 0;
}
