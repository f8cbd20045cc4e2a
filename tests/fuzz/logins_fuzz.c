/* What decides where a key goes: registries' settings, git's remotes, paths and GraphQL. */
/* fuzz-objects: broker/proxy/registries.o broker/proxy/graphql.o broker/proxy/request.o */
/* fuzz-objects: broker/proxy/fields.o broker/proxy/body.o */
#include <string.h>

#include "base/json.h"
#include "broker/proxy/graphql.h"
#include "broker/proxy/key_sources.h"
#include "policy/git/remotes.h"
#include "policy/spelling.h"
#include "tests/fuzz/fuzz.h"

/* Whatever the settings say, a login travels over TLS and cannot upload. */
static void check_registries(struct arena *arena, const char *text)
{
	char *envp[] = { (char[]){ "A=token" }, NULL };
	struct vault found = registries_read(arena, (struct strings){ &text, 1 }, envp);
	for (const struct credential *at = found.items; at && at < found.items + found.count;
	     at++) {
		const char *path = arena_printf(arena, "%s/name", at->rule.base);
		REQUIRE(at->rule.secure && (at->key ? at->scheme : at->stand_in));
		REQUIRE(credential_refusal(arena, &at->rule, "PUT", path));
		REQUIRE(credential_refusal(arena, &at->rule, "POST", path));
	}
}

static void check_requests(struct arena *arena, const char *text)
{
	static const char *remotes[] = { "me/app" };
	struct credential_rule rule;
	struct text body = { .arena = arena };
	REQUIRE(!credential_parse(arena,
				  "variable=K\nupstream=https://a.test\npaths=/${remote}/*/c?\n"
				  "remotes=a.test\nmutations=create\ndeniedFields=gists\n",
				  &rule));
	rule.remotes = STRINGS_OF(remotes);
	REQUIRE(credential_refusal(arena, &rule, "GET", text) ||
		words_match("/me/app/ /me/app.git/", fold_name(arena, text, true),
			    text_starts_with));
	const char *question;
	bool passed = !graphql_refusal(arena, &rule, "/graphql", text, &question);
	REQUIRE(!question ||
		(passed && !graphql_refusal(arena, &rule, "/graphql", question, &question)));
	graphql_names_a_remote(&rule, text);
	/* No text before a second operation hides that one. */
	json_begin_object(&body, NULL);
	json_string(&body, "query", arena_printf(arena, "%s\nquery { gists }", text));
	json_end_object(&body);
	REQUIRE(graphql_refusal(arena, &rule, "/graphql", text_string(&body), &question));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	char *text = arena_alloc(&arena, size + 1, 1);
	if (size)
		memcpy(text, data, size);
	check_registries(&arena, text);
	check_requests(&arena, text);
	REQUIRE(strlen(credential_stand_in(&arena, "K", text, NULL)) == strlen(text));
	const char *path = git_remote_path(&arena, text, "a.test");
	REQUIRE(!path || (strstr(text, path) && strcasestr(text, "a.test")));
	arena_free(&arena);
	return 0;
}
