/*
 * damage FILE [all]: offers the reader every truncation of an artifact, and a change to every byte.
 * With "all", each byte takes each other value.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "policy/artifact.h"
#include "base/host.h"

static bool is_refused(const unsigned char *data, size_t size)
{
	/* A copy of the exact size, so that a sanitizer sees any read past the end. */
	unsigned char *copy = malloc(size ? size : 1);
	if (!copy)
		abort();
	memcpy(copy, data, size);
	struct arena arena = { 0 };
	struct artifact artifact;
	struct failure failure;
	bool read =
		artifact_decode(&arena, "it", (struct bytes){ copy, size }, &artifact, &failure);
	arena_free(&arena);
	free(copy);
	return !read && failure.code == CODE_ARTIFACT_INVALID;
}

static size_t refused_changes(unsigned char *data, size_t size, size_t at, bool all)
{
	unsigned first = all ? 1 : 1 + at % UCHAR_MAX;
	unsigned last = all ? UCHAR_MAX : first;
	size_t refused = 0;
	for (unsigned flip = first; flip <= last; flip++) {
		data[at] ^= flip;
		refused += is_refused(data, size);
		data[at] ^= flip;
	}
	return refused;
}

int main(int argc, char **argv)
{
	struct arena arena = { 0 };
	struct bytes file;
	bool usable = argc > 1 && !host_read_file(&arena, argv[1], ARTIFACT_SIZE_LIMIT, &file) &&
		      !is_refused(file.data, file.size);
	size_t truncations = 0;
	size_t changes = 0;
	for (size_t at = 0; usable && at < file.size; at++) {
		truncations += is_refused(file.data, at);
		changes += refused_changes((unsigned char *)file.data, file.size, at, argc > 2);
	}
	printf("refused %zu truncations and %zu changes\n", truncations, changes);
	arena_free(&arena);
	return !usable;
}
