/* A key in a masked file of the project. */
#include "broker/proxy/key_sources.h"

#include <ctype.h>
#include <string.h>

#include "base/console.h"
#include "policy/git/settings.h"
#include "policy/indirect.h"
#include "policy/masks.h"
#include "policy/secret.h"

bool path_is_commands(struct arena *arena, const struct policy *policy, const char *path)
{
	const struct place *place = &policy->place;
	struct resolution where = place_follow(arena, place, "/", path);
	return !where.path || path_is_projects(arena, place, where.path) ||
	       crosses_project_link(arena, place, &where) ||
	       policy_decide(policy, OP_ALTER, where.path).allowed;
}

/* People keep an old key in a comment. */
static bool is_in_comment(const char *text, size_t at)
{
	while (at && text[at - 1] != '\n' && text[at - 1] != '#' && text[at - 1] != ';')
		at--;
	return at && text[at - 1] != '\n';
}

void key_from_file(struct arena *arena, const struct policy *policy, struct credential *credential)
{
	const struct credential_rule *rule = &credential->rule;
	const struct place *place = &policy->place;
	struct resolution where = place_follow(arena, place, project_top(arena, place), rule->file);
	struct bytes real;
	if (!where.path || git_read_file(arena, where.path, &real))
		return;
	const char *text = (const char *)real.data;
	const char *masked = (const char *)mask_text(arena, policy->ir, real).data;
	struct secret_spans spans = secrets_of_text(arena, real);
	/* Through a link, a command could have another project's key of that name sent. */
	const char *problem = doubtful_link(arena, place, &where) ? "is reached through a symlink"
			      : mask_at(policy, where.path)       ? NULL
								  : "is not masked";
	for (size_t i = 0; !problem && i < spans.count; i++) {
		size_t start = spans.items[i].start, end = start + spans.items[i].length;
		if (strcmp(spans.items[i].name, rule->variable) != 0 || is_in_comment(text, start))
			continue;
		/* A span lacks the key's label and padding. */
		while (start && (isalnum(real.data[start - 1]) || strchr("_-.", text[start - 1])))
			start--;
		end += strspn(text + end, "=");
		credential->key = arena_strndup(arena, text + start, end - start);
		credential->stand_in = arena_strndup(arena, masked + start, end - start);
	}
	if (!credential->key)
		console_warn(arena_printf(
			arena, "network.credentials takes no %s from %s, which %s", rule->variable,
			rule->file, problem ? problem : "has no secret of that name"));
}
