/*
 * Prints what the front end alone makes of some layers, as JSON:
 *   show-ir TARGET [mode NAME | file PATH | entry KEY VALUE | switch KEY | embedded TEXT]...
 * It fails unless the embedded policy gives back the very same IR.
 * `show-ir keys` lists the keys that the parser knows.
 */
#include <stdio.h>
#include <string.h>

#include "compiler/vocabulary.h"
#include "tests/policy/ir_json.h"

static bool add_layers(struct layers *layers, char **words, struct failure *failure)
{
	for (bool ok = true; ok; words += 2) {
		if (!words[0])
			return true;
		if (strcmp(words[0], "mode") == 0) {
			ok = layers_add_mode(layers, words[1], failure);
		} else if (strcmp(words[0], "file") == 0) {
			ok = layers_add_file(layers, words[1], FORMAT_BY_NAME, failure);
		} else if (strcmp(words[0], "switch") == 0) {
			ok = layers_add_switch(layers, "--flag", words[1], failure);
		} else if (strcmp(words[0], "embedded") == 0) {
			struct artifact artifact = { .policy = words[1] };
			ok = layers_add_artifact(layers, &artifact, failure);
		} else {
			ok = layers_add_entry(layers, "--flag", words[1], words[2], failure);
			words++;
		}
	}
	return false;
}

static int list_keys(void)
{
	for (size_t i = 0; i < KEY_COUNT; i++)
		printf("own %s\n", policy_keys[i].name);
	for (const struct foreign_key *key = foreign_keys; key->name; key++)
		printf("%s %s\n", key->remedy ? "unsupported" : "ignored", key->name);
	return 0;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	if (strcmp(argv[1], "keys") == 0)
		return list_keys();
	struct arena arena = { 0 };
	struct layers *layers = layers_new(&arena);
	struct text out = { .arena = &arena };
	enum target_id target = strcmp(argv[1], "linux") == 0   ? TARGET_LINUX
				: strcmp(argv[1], "macos") == 0 ? TARGET_MACOS
								: TARGET_WINDOWS;
	struct artifact artifact;
	struct failure failure;
	int status = 0;
	if (add_layers(layers, argv + 2, &failure) &&
	    layers_lower(layers, target, &artifact, &failure)) {
		artifact_json(&out, &artifact, layers_warnings(layers));
		status = survives_storage(&arena, &artifact) ? 0 : 3;
	} else {
		failure_format(&out, &failure, false);
		status = 1;
	}
	puts(text_string(&out));
	arena_free(&arena);
	return status;
}
