#include "compiler/analysis/offer.h"

#include <string.h>

#include "compiler/analysis/names.h"
#include "policy/spelling.h"

static void add_entry(struct arena *arena, struct grant *grant, const char *key, const char *value)
{
	*arena_push(arena, grant->edits, grant->edit_count) =
		(struct edit){ EDIT_ADD, key, value, { 0 } };
}

static bool exists(const struct question *question, const char *path)
{
	const struct place *place = &question->policy->place;
	return place->look && place->look(question->arena, path).type != ENTRY_MISSING;
}

static bool holds_throwaways(const struct question *question, const char *folder)
{
	static const char *const folders[] = { "/tmp",     "/var/tmp", "/private/tmp",
					       "/dev/shm", "/dev/pts", "/proc" };
	if (strings_have(STRINGS_OF(folders), folder))
		return true;
	const struct place *place = &question->policy->place;
	const char *temp = place->variable ? place->variable(question->arena, "TMPDIR") : NULL;
	return temp && path_is_in(folder, path_real(question->arena, place, temp)) &&
	       path_is_in(path_real(question->arena, place, temp), folder);
}

/* A name that exists is taken for a lasting one however it looks, except in a temp folder. */
static bool is_throwaway(const struct question *question, const char *path)
{
	const char *folder = path_folder(question->arena, path), *name = strrchr(path, '/');
	if (!name || !strcmp(folder, path))
		return false;
	bool numbered = name[1] && !name[1 + strspn(name + 1, "0123456789")];
	bool random = name_stable_length(name + 1, false) < strlen(name + 1);
	if (holds_throwaways(question, folder) ? random || numbered
					       : random && !exists(question, path))
		return true;
	return is_throwaway(question, folder);
}

/* An answer only ever adds entries, and none that lifts a guard of landstrip's own. */
static bool can_be_added(const struct explanation *answer)
{
	if (answer->allowed || answer->final || !answer->edit_count)
		return false;
	for (size_t i = 0; i < answer->edit_count; i++)
		if (answer->edits[i].action != EDIT_ADD)
			return false;
	return !answer->rule.origin.built_in;
}

static struct grant path_grant(const struct question *question, const struct explanation *answer,
			       const char *path)
{
	struct grant grant = { .what = path, .throwaway = is_throwaway(question, path) };
	for (size_t i = 0; i < answer->edit_count; i++)
		add_entry(question->arena, &grant, answer->edits[i].key,
			  path_absolute_entry(question->arena, path));
	return grant;
}

/* A rule that singles the path out, as those for secrets do, is not lifted for its neighbours. */
static bool may_widen_to(const struct question *question, const struct bound_rule *denial,
			 const char *folder)
{
	if (!denial)
		return question->operation == OP_WRITE;
	return denial->kind == RULE_DENY_READ && !denial->glob && !path_is_in(denial->path, folder);
}

/* Whoever reads one file of another repository will want more of it. */
static const char *enclosing_folder(const struct question *question, const char *path)
{
	struct arena *arena = question->arena;
	const struct bound_rule *denial =
		policy_decide_here(arena, question->policy, question->operation, path).rule;
	struct keyset shared = shared_folders(arena, &question->policy->place);
	const char *nearest = NULL;
	for (const char *folder = path_folder(arena, path);
	     !keyset_has_text(&shared, folder) && !holds_throwaways(question, folder) &&
	     strcmp(folder, path_folder(arena, folder)) != 0 &&
	     may_widen_to(question, denial, folder);
	     folder = path_folder(arena, folder)) {
		if (question->operation == OP_WRITE ||
		    exists(question, path_join(arena, folder, ".git")))
			return folder;
		nearest = nearest ? nearest : folder;
	}
	return nearest;
}

static struct grants path_offer(const struct question *question, const struct explanation *answer)
{
	if (!can_be_added(answer) || path_has_stray(answer->path))
		return (struct grants){ 0 };
	struct grants offer = { .exact = path_grant(question, answer, answer->path) };
	const char *folder = enclosing_folder(question, answer->path);
	if (folder)
		offer.folder = path_grant(question, answer, folder);
	return offer;
}

/* A "*" would mean more in an entry than it did in the request. */
static struct grants address_offer(const struct question *question, const char *what)
{
	struct arena *arena = question->arena;
	struct grants offer = { 0 };
	struct endpoint target;
	if (question->operation != OP_CONNECT || strpbrk(what, "*@") ||
	    !address_parse(arena, what, &target) || !target.port ||
	    socket_runs_commands(arena, question->policy, what))
		return offer;
	struct inet_address address;
	struct network local = { .allow_local_binding = true };
	bool direct = address_of(&target, &address);
	bool loopback = direct && network_allows(&local, OP_CONNECT, &address, true);
	struct grant empty = { .what = what, .throwaway = target.port >= FIRST_CHOSEN_PORT };
	offer.proxied = empty;
	add_entry(arena, &offer.proxied, "network.allowedDomains", what);
	if (!direct)
		offer.exact = offer.proxied;
	if (loopback) {
		offer.exact = empty;
		add_entry(arena, &offer.exact, "network.allowLocalPorts",
			  arena_printf(arena, "%u", (unsigned)target.port));
	}
	return offer;
}

struct grants offer_for(const struct question *question, const struct explanation *answer)
{
	if (answer->path)
		return path_offer(question, answer);
	return answer->final ? (struct grants){ 0 } : address_offer(question, answer->target);
}
