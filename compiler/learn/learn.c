/* Which requests are let through, and what each adds to the policy. */
#include "compiler/learn/learn.h"

#include <string.h>

#include "base/text.h"
#include "compiler/analysis/names.h"
#include "policy/ignored.h"
#include "policy/own_temp.h"
#include "policy/spelling.h"

struct learning learning_new(struct arena *arena, const struct policy *policy)
{
	struct keyset empty = { .arena = arena };
	return (struct learning){ .arena = arena,
				  .policy = policy,
				  .process_files = empty,
				  .writes = empty,
				  .reads = empty,
				  .sockets = empty,
				  .domains = empty,
				  .bound = empty,
				  .connected = empty,
				  .own_memory = empty,
				  .own_temp = empty,
				  .refused = empty };
}

static enum entry_type type_now(const struct learning *learning, const char *path)
{
	return learning->policy->place.look(learning->arena, path).type;
}

static void add_miss(struct learning *learning, struct keyset *misses, const char *path)
{
	struct miss *miss = keyset_value(misses, path, strlen(path), sizeof(*miss));
	if (!miss->path)
		*miss = (struct miss){ keyset_text(misses, misses->count - 1),
				       type_now(learning, path) != ENTRY_MISSING };
}

/* Any write grant brings a temp folder, ptys and shared memory, with new names in each run. */
static bool comes_with_writing(struct learning *learning, const char *path)
{
	if (path_is_in(path, learning->tmpdir) || path_is_in(path, "/dev/pts") ||
	    !strcmp(path, "/dev/ptmx"))
		return true;
	if (strcmp(path_folder(learning->arena, path), "/dev/shm") != 0)
		return false;
	if (type_now(learning, path) == ENTRY_MISSING)
		keyset_add_text(&learning->own_memory, path);
	return keyset_has_text(&learning->own_memory, path);
}

/* Names in /tmp differ from run to run, so allowOwnTempFiles is learned in their place. */
static bool is_own_temp_file(struct learning *learning, enum operation operation, const char *path)
{
	struct arena *arena = learning->arena;
	const char *entry =
		own_temp_entry_among(arena, own_temp_folders(arena, learning->policy), path);
	if (entry && operation == OP_ALTER &&
	    (own_temp_could_make(arena, learning->policy, path) || own_temp_is_for_counters(path)))
		keyset_add_text(&learning->own_temp, entry);
	return entry && keyset_has_text(&learning->own_temp, entry);
}

/* The numbers of a process and of its threads differ from run to run. */
static bool take_process_file(struct learning *learning, const char *path)
{
	static const char *const steps[] = { "/proc/", "/task/" };
	struct text entry = { .arena = learning->arena };
	for (size_t i = 0; i < COUNT_OF(steps) && text_starts_with(path, steps[i]); i++) {
		const char *number = path + strlen(steps[i]);
		size_t digits = strspn(number, "0123456789");
		if (!digits || number[digits] != '/')
			break;
		text_printf(&entry, "%s*", steps[i]);
		path = number + digits;
	}
	if (!entry.length)
		return false;
	text_add(&entry, path);
	keyset_add_text(&learning->process_files, entry.data);
	return true;
}

/* workspace-only lists what may be read, so its denial of "/" is a miss and not a decision. */
bool denial_is_explicit(const struct verdict *verdict)
{
	const struct bound_rule *rule = verdict->rule;
	return !verdict->allowed && rule && rule->role != ROLE_CLOSED &&
	       !(rule->kind == RULE_DENY_READ && rule_is_from_mode(rule));
}

static bool take_path(struct learning *learning, enum operation operation, struct keyset *misses,
		      const struct query *query)
{
	struct verdict verdict = policy_decide(learning->policy, operation, query->subject);
	/* A private temp folder is readable wherever it lies. */
	if (operation == OP_READ && !verdict.final && path_is_in(query->subject, learning->tmpdir))
		return learning->used_temp = true;
	if (denial_is_explicit(&verdict) || query_is_for_more(query, &verdict))
		return false;
	if (comes_with_writing(learning, query->subject))
		return learning->used_temp = true;
	if (misses != &learning->sockets && is_own_temp_file(learning, operation, query->subject))
		return true;
	if (!verdict.allowed && misses == &learning->writes &&
	    take_process_file(learning, query->subject))
		return true;
	if (!verdict.allowed)
		add_miss(learning, misses, query->subject);
	return !verdict.allowed;
}

static void take_port(struct learning *learning, enum operation operation, unsigned port)
{
	const char *text = arena_printf(learning->arena, "%u", port);
	if (!port) {
		learning->unknown_ports += operation == OP_BIND;
		return;
	}
	/* A listen names the port that the kernel chose. With UDP, the first use of it does. */
	bool chosen = learning->unknown_ports && port >= FIRST_CHOSEN_PORT &&
		      !keyset_has_text(&learning->bound, text);
	learning->unknown_ports -= chosen;
	keyset_add_text(operation == OP_BIND || chosen ? &learning->bound : &learning->connected,
			text);
}

/* Tells the command's own servers from those outside, so that the narrowest key is learned. */
static bool take_address(struct learning *learning, enum operation operation, const char *target)
{
	struct network local = { .allow_local_binding = true, .allow_all_unix_sockets = true };
	struct endpoint endpoint;
	struct inet_address address;
	if (*target == '@') {
		if (!network_allows_abstract(&local, operation, target + 1))
			return false;
		keyset_add_text(operation == OP_BIND ? &learning->bound : &learning->connected,
				target);
	} else if (address_parse(learning->arena, target, &endpoint) &&
		   address_of(&endpoint, &address) &&
		   network_allows(&local, operation, &address, true)) {
		take_port(learning, operation, address.port);
	} else {
		learning->whole_network = true;
	}
	learning->own_sockets |= operation == OP_BIND;
	return true;
}

/* A name gets all of its ports, as a person would write it. An address gets only the one. */
static bool take_domain(struct learning *learning, const char *target)
{
	struct endpoint endpoint;
	if (!endpoint_parse(target, &endpoint))
		return false;
	bool exact = endpoint.is_address || endpoint_is_loopback(&endpoint);
	keyset_add_text(&learning->domains, exact ? target : endpoint.host);
	return true;
}

static bool take(struct learning *learning, const struct query *query)
{
	enum operation operation = query_operation(query);
	if (query->mechanism && !strcmp(query->mechanism, "proxy"))
		return take_domain(learning, query->subject);
	if (operation == OP_READ)
		return take_path(learning, OP_READ, &learning->reads, query);
	if (operation == OP_WRITE)
		return take_path(learning, OP_ALTER, &learning->writes, query);
	/* Sockets work in the private temp folder. */
	if (path_is_in(query->subject, learning->tmpdir))
		return learning->used_temp = true;
	/* One that the command has bound is its own. */
	if (*query->subject == '/')
		return (operation == OP_BIND ||
			keyset_has_text(&learning->sockets, query->subject) ||
			!socket_runs_commands(learning->arena, learning->policy, query->subject)) &&
		       take_path(learning, operation, &learning->sockets, query);
	return take_address(learning, operation, query->subject);
}

bool learn_take(struct learning *learning, const struct query *query)
{
	if (query_operation(query) == OP_READ && learn_take_watched(learning, query->subject))
		return true;
	/* The policy says that the command can do without what it ignores. */
	struct violation violation = { learning->command, query->subject,
				       learning->policy->place.home, NULL, query->exe };
	if (violation_is_ignored(learning->arena, learning->policy->ir, violation))
		return false;
	if (take(learning, query))
		return true;
	keyset_add_text(&learning->refused,
			arena_printf(learning->arena, "%s %s", query->operation, query->subject));
	return false;
}
