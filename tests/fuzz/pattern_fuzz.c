/* "PATTERN/NAME": one name against one pattern, with the C library's fnmatch as the oracle. */
#include <fnmatch.h>
#include <string.h>

#include "base/arena.h"
#include "policy/pattern.h"
#include "tests/fuzz/fuzz.h"

static bool is_ascii(const char *text)
{
	for (; *text; text++)
		if (*text & 0x80)
			return false;
	return true;
}

/* Leaves out what POSIX has and we lack, and what it leaves open. */
static bool means_the_same_to_libc(const char *pattern)
{
	static const char *const foreign[] = { "[^", "[:", "[.", "[=" };
	for (size_t i = 0; i < COUNT_OF(foreign); i++)
		if (strstr(pattern, foreign[i]))
			return false;
	for (const char *end = pattern + strlen(pattern); pattern < end;)
		if (pattern_next(&pattern, end).character == '[')
			return false;
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *slash = size ? memchr(data, '/', size) : NULL;
	if (!slash)
		return 0;
	/* Each in an allocation of its own size, so that ASan sees a read past either. */
	char *pattern = strndup((const char *)data, (size_t)(slash - data));
	char *name = strndup((const char *)slash + 1, size - (size_t)(slash - data) - 1);
	REQUIRE(pattern && name);

	bool matches = pattern_matches_name(pattern, name, strlen(name), false);
	bool folded = pattern_matches_name(pattern, name, strlen(name), true);
	REQUIRE(folded || !matches || strstr(pattern, "[!"));
	if (is_ascii(pattern) && is_ascii(name) && means_the_same_to_libc(pattern))
		REQUIRE(matches == (fnmatch(pattern, name, FNM_NOESCAPE) == 0));
	free(pattern);
	free(name);
	return 0;
}
