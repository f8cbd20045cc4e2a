#include "policy/citation.h"

#include <string.h>

#include "base/json.h"
#include "policy/spelling.h"

struct citation cite_rule(const struct bound_rule *rule)
{
	if (!rule)
		return (struct citation){ 0 };
	const struct rule *source = rule->source;
	return (struct citation){ rule_kind_name(source->kind), source->text, source->origin };
}

const char *origin_text(struct arena *arena, struct origin origin)
{
	return origin.line ? arena_printf(arena, "%s:%u", origin.source, (unsigned)origin.line)
			   : origin.source;
}

const char *citation_text(struct arena *arena, struct citation citation)
{
	return arena_printf(arena, "%s %s (%s)", citation.key, citation.entry,
			    origin_text(arena, citation.origin));
}

const char *rule_text(struct arena *arena, const struct bound_rule *rule)
{
	return citation_text(arena, cite_rule(rule));
}

void citation_add_members(struct text *out, struct citation citation)
{
	json_string(out, "key", citation.key);
	json_string(out, "entry", citation.entry);
	json_string(out, "origin", origin_text(out->arena, citation.origin));
	if (citation.origin.built_in)
		json_boolean(out, "builtIn", true);
}

void citation_add_json(struct text *out, const char *key, struct citation citation)
{
	if (!citation.key) {
		json_string(out, key, NULL);
		return;
	}
	json_begin_object(out, key);
	citation_add_members(out, citation);
	json_end_object(out);
}

const char *git_setting_entry(struct arena *arena, const char *setting)
{
	size_t length = setting ? strcspn(setting, "\n=") : 0;
	if (!setting || setting[length] == '=' || path_has_stray(setting))
		return NULL;
	char *entry = arena_strdup(arena, setting);
	if (entry[length])
		entry[length] = '=';
	return entry;
}
