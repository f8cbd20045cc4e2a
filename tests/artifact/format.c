/* Compares format_into, number_at and inet_spell with the C library, and prints what differs. */
#include <arpa/inet.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/format.h"
#include "policy/network.h"

#ifdef __GLIBC__
#define IS_GLIBC true
#else
#define IS_GLIBC false
#endif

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

static void compare_numbers(void)
{
	static const char *const texts[] = { "",
					     " ",
					     "x",
					     "0",
					     " -1 5",
					     "-",
					     " \t017 8",
					     "\n19af-",
					     "18446744073709551615",
					     "18446744073709551616",
					     "99999999999999999999999" };
	static const unsigned bases[] = { 8, 10, 16 };
	for (size_t i = 0; i < COUNT_OF(texts) * COUNT_OF(bases); i++) {
		const char *text = texts[i / COUNT_OF(bases)], *ours;
		unsigned base = bases[i % COUNT_OF(bases)];
		char *theirs;
		if (number_at(text, base, &ours) != strtoull(text, &theirs, (int)base) ||
		    ours != theirs)
			printf("'%s' in base %u\n", text, base);
	}
}

/* Each of the eight groups takes each of three values. Only glibc's spelling is ours throughout. */
static void compare_addresses(void)
{
	static const uint16_t groups[] = { 0, 0x0a01, 0xffff };
	for (unsigned choice = 0; choice < 2 * 6561; choice++) {
		struct inet_address address = { .v6 = choice % 2 }, back = { 0 };
		for (size_t i = 0, rest = choice / 2; i < 8; i++, rest /= 3)
			memcpy(address.bytes + 2 * i, &groups[rest % 3], 2);
		int family = address.v6 ? AF_INET6 : AF_INET;
		char ours[INET_TEXT_SIZE], theirs[INET_TEXT_SIZE];
		inet_spell(&address, ours);
		inet_ntop(family, address.bytes, theirs, sizeof(theirs));
		if ((IS_GLIBC && strcmp(ours, theirs) != 0) ||
		    inet_pton(family, ours, back.bytes) != 1 ||
		    memcmp(back.bytes, address.bytes, address.v6 ? 16 : 4) != 0)
			printf("%s for %s\n", ours, theirs);
	}
}

int main(void)
{
	compare_numbers();
	compare_addresses();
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
