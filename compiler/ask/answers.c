#include "compiler/ask/answers.h"

#include <string.h>

#include "base/path.h"
#include "policy/citation.h"
#include "policy/ignored.h"
#include "policy/private_home.h"

enum { LONGEST_SETTING = 240 };

bool answers_start(struct answers *answers, const struct compilation *given, struct place place,
		   struct failure *failure)
{
	if (!compilation_bind(given, place, given->artifact.target, &answers->policy, failure))
		return false;
	answers->given = given;
	answers->widened = *given;
	answers->widened.emit = NULL;
	answers->widened_policy = answers->policy;
	answers->allowed.arena = answers->rejected.arena = given->arena;
	return true;
}

static bool is_from_proxy(const struct query *query)
{
	return query->mechanism && !strcmp(query->mechanism, "proxy");
}

static bool names_path(const struct query *query)
{
	return *query->subject == '/' && !is_from_proxy(query) && !query->git_key;
}

/* As in struct rule. */
static const char *git_setting_of(struct arena *arena, const struct query *query)
{
	return query->git_value ? arena_printf(arena, "%s\n%s", query->git_key, query->git_value)
				: query->git_key;
}

/* A web site sends its visitors from one of these ports to the other, and is asked about once. */
static const char *site_of(struct arena *arena, const struct query *query)
{
	const char *port = strrchr(query->subject, ':');
	return is_from_proxy(query) && port && words_match(":80 :443", port, text_equals)
		       ? arena_strndup(arena, query->subject, (size_t)(port - query->subject))
		       : NULL;
}

static const char *request_name(struct arena *arena, const struct query *query)
{
	if (site_of(arena, query))
		return site_of(arena, query);
	if (query->git_key)
		return arena_printf(arena, "set %zu %s %s", strlen(query->subject), query->subject,
				    git_setting_of(arena, query));
	return arena_printf(arena, "%s %s", query->operation, query->subject);
}

/* The policy itself judges, so a granted folder never lifts the rule for a secret inside it. */
static bool is_granted(struct arena *arena, const struct answers *answers,
		       const struct query *query)
{
	enum operation operation = query_operation(query);
	struct verdict given =
		policy_decide_here(arena, &answers->policy, operation, query->subject);
	return !given.allowed && !query_is_for_more(query, &given) &&
	       policy_decide_here(arena, &answers->widened_policy, operation, query->subject)
		       .allowed;
}

/* Any tool may try its own dotfile, so a list of them would never be whole. */
static bool is_looked_for(struct arena *arena, const struct policy *policy, const char *path)
{
	return policy->place.look(arena, path).type == ENTRY_MISSING ||
	       (rule_hides_real_home(policy_decide(policy, OP_READ, path).rule) &&
		text_starts_with(path, path_join(arena, policy->place.home, ".")));
}

static bool is_worth_asking(struct arena *arena, const struct answers *answers,
			    const struct query *query)
{
	const struct policy *policy = &answers->policy;
	bool reads = query_operation(query) == OP_READ;
	struct violation violation = { answers->command, query->subject, policy->place.home,
				       reads ? policy->place.cwd : NULL,
				       is_from_proxy(query) ? query->exe : NULL };
	if (violation_is_ignored(arena, policy->ir, violation) ||
	    text_starts_with(query->subject, "address family"))
		return false;
	if (is_from_proxy(query))
		return true;
	if (answers->hosts_only)
		return answers_offer(arena, answers, query).exact.what;
	return !reads || !is_looked_for(arena, policy, query->subject);
}

enum ruling answers_rule(const struct answers *answers, const struct query *query)
{
	struct arena arena = { 0 };
	const char *name = request_name(&arena, query);
	enum ruling ruling = answers->reject_all ? RULING_DENY : RULING_ASK;
	/* Another terminal may be the one that the answers pass through, as under tmux. */
	if (keyset_has_text(&answers->rejected, name) ||
	    (path_within(query->subject, "/dev/pts") &&
	     strcmp(query->subject, "/dev/pts/ptmx") != 0))
		ruling = RULING_DENY;
	else if (keyset_has_text(&answers->allowed, name) ||
		 (names_path(query) && is_granted(&arena, answers, query)))
		ruling = RULING_ALLOW;
	if (ruling == RULING_ASK && !is_worth_asking(&arena, answers, query))
		ruling = RULING_DENY;
	arena_free(&arena);
	return ruling;
}

/* The entry for a removal would allow any value too, so it is not offered. */
static struct choices offer_git_setting(struct arena *arena, const struct query *query)
{
	struct choices offer = { .rule = "the guard of git does not know this to be harmless" };
	const char *entry =
		query->git_value ? git_setting_entry(arena, git_setting_of(arena, query)) : NULL;
	/* The middle of a longer one would not be shown, and could hold a command. */
	offer.final = strlen(text_visible(arena, git_setting_of(arena, query))) > LONGEST_SETTING;
	offer.exact.what = entry;
	if (entry)
		*arena_push(arena, offer.exact.edits, offer.exact.edit_count) =
			(struct edit){ EDIT_ADD, "filesystem.allowGitSettings", entry, { 0 } };
	return offer;
}

struct choices answers_offer(struct arena *arena, const struct answers *answers,
			     const struct query *query)
{
	if (query->git_key)
		return offer_git_setting(arena, query);
	struct question question = { arena, answers->given, &answers->policy,
				     query_operation(query), query->subject };
	struct explanation answer = { 0 };
	struct failure ignored;
	/* A path that has since become a link would be granted under a name that was never shown. */
	if (!(names_path(query) ? explain_path : explain_address)(&question, &answer, &ignored) ||
	    (answer.path && strcmp(answer.path, query->subject) != 0))
		return (struct choices){ 0 };
	struct grants grants = offer_for(&question, &answer);
	const char *site = site_of(arena, query);
	if (site && grants.proxied.what && !strcmp(query->subject + strlen(site), ":80"))
		*arena_push(arena, grants.proxied.edits, grants.proxied.edit_count) =
			(struct edit){ EDIT_ADD,
				       "network.allowedDomains",
				       arena_printf(arena, "%s:443", site),
				       { 0 } };
	return (struct choices){
		.final = answer.final,
		.for_run = answers->hosts_only,
		.rule = !answer.allowed && answer.rule.key ? citation_text(arena, answer.rule)
							   : NULL,
		.exact = is_from_proxy(query) ? grants.proxied : grants.exact,
		.folder = grants.folder,
		.may_hold = answer.path &&
			    answers->policy.place.look(arena, answer.path).type != ENTRY_OTHER,
	};
}

/* If the wider policy cannot be made, the user is only asked again. */
static void widen(struct answers *answers, const struct grant *grant)
{
	struct compilation wider = answers->widened;
	struct policy policy;
	struct failure ignored;
	bool made = compilation_reopen(&wider, &ignored);
	for (size_t i = 0; made && i < grant->edit_count; i++)
		made = layers_add_entry(wider.layers, "--ask", grant->edits[i].key,
					grant->edits[i].value, &ignored);
	enum target_id target = wider.artifact.target;
	if (made && compilation_finish(&wider, target, &ignored) &&
	    compilation_bind(&wider, answers->policy.place, target, &policy, &ignored)) {
		answers->widened = wider;
		answers->widened_policy = policy;
	}
}

void answers_allow(struct answers *answers, const struct query *query, const struct grant *grant)
{
	keyset_add_text(&answers->allowed, request_name(answers->allowed.arena, query));
	if (grant->what && names_path(query))
		widen(answers, grant);
}

void answers_reject(struct answers *answers, const struct query *query)
{
	keyset_add_text(&answers->rejected, request_name(answers->rejected.arena, query));
}
