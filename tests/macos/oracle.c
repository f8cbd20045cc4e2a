/*
 * For each line {"policy","cwd","home","temp","paths"}, prints a line with the sandbox-exec
 * arguments, the gaps, and for each path a word of what the decision function says.
 */
#include <cJSON.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "compiler/compiler.h"
#include "targets/macos/seatbelt.h"
#include "policy/matcher.h"
#include "targets/target.h"

static const char *string_of(const cJSON *sample, const char *key)
{
	return cJSON_GetStringValue(cJSON_GetObjectItem(sample, key));
}

static bool compile(struct arena *arena, const char *policy, struct artifact *artifact,
		    struct failure *failure)
{
	struct layers *layers = layers_new(arena);
	struct bytes text = { (const unsigned char *)policy, strlen(policy) };
	return layers_add_text(layers, "policy.json", text, FORMAT_JSON, failure) &&
	       layers_lower(layers, TARGET_MACOS, artifact, failure) &&
	       target_compile(arena, artifact, failure);
}

/* The operations allowed; "D" if a concrete denial lies beneath, "d" if any denial may. */
static const char *verdicts(struct arena *arena, const struct policy *policy, const char *path)
{
	static const char letters[] = { [OP_READ] = 'r',
					[OP_WRITE] = 'w',
					[OP_ALTER] = 'a',
					[OP_CONNECT] = 'c',
					[OP_BIND] = 'b' };
	struct text word = { .arena = arena };
	for (size_t operation = 0; operation < sizeof(letters); operation++)
		if (policy_decide(policy, (enum operation)operation, path).allowed)
			text_add_bytes(&word, &letters[operation], 1);
	struct cursor cursor = cursor_at(arena, policy->matcher, path);
	if (cursor_denial_below(policy->matcher, &cursor))
		text_add(&word, "D");
	if (cursor_kinds_below(policy->matcher, &cursor) & (READ_DENIALS | WRITE_DENIALS))
		text_add(&word, "d");
	return text_string(&word);
}

static bool judge(struct text *out, const cJSON *sample, struct failure *failure)
{
	struct arena *arena = out->arena;
	struct place place = { .cwd = string_of(sample, "cwd"),
			       .home = string_of(sample, "home"),
			       .private_temp = string_of(sample, "temp"),
			       .fold_case = true };
	struct artifact artifact;
	struct policy policy;
	struct emission emission = { .emitter = &seatbelt_emitter };
	struct strings gaps = { 0 }, words = { 0 };
	if (!compile(arena, string_of(sample, "policy"), &artifact, failure) ||
	    !policy_bind(arena, &artifact.ir, &place, &policy, failure) ||
	    !emission_plan(arena, &emission, (struct binding){ &artifact, &policy, NULL }, failure))
		return false;
	for (size_t i = 0; i < emission.gaps.count; i++)
		strings_add(arena, &gaps, emission.gaps.items[i].text);
	for (const cJSON *path = cJSON_GetObjectItem(sample, "paths")->child; path;
	     path = path->next)
		strings_add(arena, &words, verdicts(arena, &policy, path->valuestring));

	json_begin_object(out, NULL);
	json_strings(out, "arguments", seatbelt_arguments(arena, emission.plan));
	json_strings(out, "gaps", gaps);
	json_strings(out, "verdicts", words);
	json_end_object(out);
	text_add(out, "\n");
	return true;
}

int main(void)
{
	char *line = NULL;
	for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
		struct arena arena = { 0 };
		struct text out = { .arena = &arena };
		struct failure failure;
		cJSON *sample = cJSON_Parse(line);
		if (!judge(&out, sample, &failure))
			failure_format(&out, &failure, false);
		fputs(text_string(&out), stdout);
		cJSON_Delete(sample);
		arena_free(&arena);
	}
	free(line);
	return 0;
}
