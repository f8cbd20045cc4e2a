/* GraphQL has no escapes in names, so what a document asks for is among its words. */
#include "broker/proxy/graphql.h"

#include <cJSON.h>
#include <string.h>

#include "base/text.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

static const char unclear[] = "its GraphQL is not one plain query in JSON";

/*
 * In a document with a mutation, each name at the first level must be a listed one, in fragments
 * too. What servers might split into other words than we do is refused: comments, escapes, block
 * strings, and a number that runs into a name.
 */
static const char *judge_document(struct arena *arena, const struct credential_rule *rule,
				  const char *at)
{
	const char *unlisted = NULL;
	bool changes = false;
	if (strchr(at, '\\') || strstr(at, "\"\"\""))
		return unclear;
	for (long braces = 0, brackets = 0, length; *at; at += length) {
		bool is_word = strchr(LETTERS "0123456789", *at),
		     is_first = braces == 1 && !brackets;
		length = is_word ? (long)strspn(at, LETTERS "0123456789") : 1;
		if (*at == '"' && at[length += (long)strcspn(at + 1, "\"\r\n")] != '"')
			return unclear;
		length += *at == '"';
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
		changes |= !strcmp(word, "mutation");
		if (is_first && !unlisted && !strings_have(rule->mutations, word))
			unlisted = word;
	}
	return changes && unlisted
		       ? arena_printf(arena, "its mutations do not list %.80s", unlisted)
		       : NULL;
}

/* A server may take the query from the target too, from a repeated member, or from a stored one. */
const char *graphql_refusal(struct arena *arena, const struct credential_rule *rule,
			    const char *target, struct bytes body)
{
	const char *text =
		body.size ? arena_strndup(arena, (const char *)body.data, body.size) : "";
	cJSON *json = strlen(text) == body.size && !strstr(text, "\\u0000") && !strchr(target, '?')
			      ? cJSON_ParseWithOpts(text, NULL, true)
			      : NULL;
	const char *refusal = cJSON_IsObject(json) ? NULL : unclear;
	for (const cJSON *at = json ? json->child : NULL; at && !refusal; at = at->next)
		if (!strcmp(at->string, "query") && cJSON_IsString(at))
			refusal = judge_document(arena, rule, at->valuestring);
		else if (!words_match("variables operationName", at->string, text_equals))
			refusal = unclear;
	cJSON_Delete(json);
	return refusal;
}
