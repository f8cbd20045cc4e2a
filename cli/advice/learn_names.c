#include "cli/advice/learn_names.h"

#include <ctype.h>
#include <string.h>

/* mkstemp fills in 6 characters, Python 8 and mktemp 10. */
enum { SHORTEST_RANDOM = 6, SHORTEST_NUMBER = 3, LONGEST_PREFIX = 3 };

static bool looks_random(const char *word, size_t length, bool fleeting)
{
	size_t digits = 0, inner_capitals = 0, small = 0;
	for (size_t i = 0; i < length; i++) {
		digits += isdigit((unsigned char)word[i]) != 0;
		small += islower((unsigned char)word[i]) != 0;
		inner_capitals += i && isupper((unsigned char)word[i]);
	}
	if (digits == length)
		return length >= SHORTEST_NUMBER || (fleeting && length);
	if (length < SHORTEST_RANDOM)
		return false;
	if (length == strlen("tmp12345678") && !strncmp(word, "tmp", strlen("tmp")))
		return true;
	if (fleeting)
		return digits || inner_capitals || length == 6 || length == 8 || length == 10;
	return digits > 1 || (inner_capitals && (small || digits));
}

/* "sedAb3dEf" and "tmpk2j4h5g6" start with a few fixed letters. */
static size_t fixed_letters(const char *word, size_t length)
{
	size_t letters = strspn(word, "abcdefghijklmnopqrstuvwxyz");
	if (length < SHORTEST_RANDOM || strspn(word, "0123456789abcdef") >= length)
		return 0;
	size_t most = length - SHORTEST_RANDOM < LONGEST_PREFIX ? length - SHORTEST_RANDOM
								: LONGEST_PREFIX;
	return letters >= most ? most : 0;
}

size_t name_stable_length(const char *name, bool fleeting)
{
	const char *first = name + strspn(name, ".");
	for (const char *word = first; *word; word += strspn(word, ".-")) {
		size_t length = strcspn(word, ".-");
		if (looks_random(word, length, fleeting))
			return (size_t)(word - name) +
			       (word == first ? fixed_letters(word, length) : 0);
		word += length;
	}
	return strlen(name);
}
