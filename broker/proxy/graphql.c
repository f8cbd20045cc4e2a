/* GraphQL has no escapes in names, so what a document asks for is among its words. */
#include "broker/proxy/graphql.h"

#include <cJSON.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

static const char unclear[] = "its GraphQL is not one plain query in JSON";

/*
 * In a document with a mutation, each name at the first level must be a listed one, in fragments
 * too. What servers might split into other words than we do is refused: comments, escapes, block
 * strings, and a number that runs into a name.
 */
static const char *judge_document(struct arena *arena, const struct credential_rule *rule,
				  const char *at, bool *changes)
{
	const char *unlisted = NULL;
	if (strchr(at, '\\') || strstr(at, "\"\"\""))
		return unclear;
	for (long braces = 0, brackets = 0, length; *at; at += length) {
		bool is_word = strchr(LETTERS "0123456789", *at),
		     is_first = braces == 1 && !brackets;
		length = is_word ? (long)strspn(at, LETTERS "0123456789") : 1;
		if (*at == '"' && at[length += (long)strcspn(at + 1, "\"\r\n")] != '"')
			return unclear;
		length += *at == '"';
		/* The repository is read from the variables, so nothing else may name one. */
		if (*at == '(' && is_first && rule->remotes_host && !unlisted &&
		    !text_starts_with(at, "(input: $input)") &&
		    !text_starts_with(at, "(input:$input)"))
			unlisted = "one with other arguments than (input: $input)";
		braces += (*at == '{') - (*at == '}');
		brackets += (*at == '(') - (*at == ')');
		if (braces < 0 || brackets < 0 ||
		    !(is_word || strchr("\"{}()[]$!:=@.,- \t\r\n", *at)))
			return unclear;
		if (!is_word && *at != '.')
			continue;
		const char *word = arena_strndup(arena, at, (size_t)length);
		if (!strchr(LETTERS, *at) && strpbrk(word, LETTERS))
			return unclear;
		if (strings_have(rule->denied_fields, word))
			return arena_printf(arena, "its deniedFields list %s", word);
		*changes |= !strcmp(word, "mutation");
		if (is_first && !unlisted && !strings_have(rule->mutations, word))
			unlisted = word;
	}
	return *changes && unlisted
		       ? arena_printf(arena, "its mutations do not list %.80s", unlisted)
		       : NULL;
}

/* NULL if the member is repeated, since servers differ on which one counts. */
static const cJSON *member(const cJSON *object, const char *name)
{
	const cJSON *found = cJSON_GetObjectItemCaseSensitive(object, name);
	for (const cJSON *at = found ? found->next : NULL; at; at = at->next)
		if (!strcmp(at->string, name))
			return NULL;
	return found;
}

/* cJSON ends a string at \u0000, and at a \u that lacks its digits. A server reads on. */
static bool hides_its_end(const char *json)
{
	for (; (json = strchr(json, '\\')) && json[1]; json += 2)
		if (json[1] == 'u' && (strspn(json + 2, "0123456789ABCDEFabcdef") < 4 ||
				       text_starts_with(json + 2, "0000")))
			return true;
	return false;
}

/* A server may take the query from the target too, or use a stored one. */
const char *graphql_refusal(struct arena *arena, const struct credential_rule *rule,
			    const char *target, const char *body, const char **question)
{
	cJSON *json = hides_its_end(body) || strchr(target, '?')
			      ? NULL
			      : cJSON_ParseWithOpts(body, NULL, true);
	const char *query = cJSON_GetStringValue(member(json, "query"));
	const char *id = cJSON_GetStringValue(
		member(member(member(json, "variables"), "input"), "repositoryId"));
	bool changes = false;
	const char *refusal = query ? judge_document(arena, rule, query, &changes) : unclear;
	for (const cJSON *at = query && json ? json->child : NULL; at; at = at->next)
		if (!words_match("query variables operationName", at->string, text_equals))
			refusal = unclear;
	*question = NULL;
	if (!refusal && changes && rule->remotes_host &&
	    (!id || id[strspn(id, LETTERS "0123456789+/=-")]))
		refusal = "the mutation names no repositoryId";
	else if (!refusal && changes && rule->remotes_host)
		*question = arena_printf(
			arena,
			"{\"query\":\"{node(id:\\\"%s\\\"){...on Repository{nameWithOwner}}}\"}",
			id);
	cJSON_Delete(json);
	return refusal;
}

bool graphql_names_a_remote(const struct credential_rule *rule, const char *answer)
{
	cJSON *json = cJSON_Parse(answer);
	const char *name =
		cJSON_GetStringValue(member(member(member(json, "data"), "node"), "nameWithOwner"));
	bool found = false;
	for (size_t i = 0; name && i < rule->remotes.count; i++)
		found |= !strcasecmp(name, rule->remotes.items[i]);
	cJSON_Delete(json);
	return found;
}
