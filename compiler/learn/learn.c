/* `policy learn`: which requests are let through, and the steps around the run. */
#include "compiler/learn/learn.h"

#include <string.h>

#include "base/console.h"
#include "compiler/profiles.h"
#include "policy/ignored.h"
#include "policy/own_temp.h"
#include "policy/spelling.h"
#include "base/files.h"

enum { REFUSALS_SHOWN = 10 };

static enum entry_type type_now(const struct lesson *lesson, const char *path)
{
	return lesson->policy->place.look(lesson->arena, path).type;
}

static void add_miss(struct lesson *lesson, struct misses *misses, const char *path)
{
	misses->paths.arena = lesson->arena;
	if (!keyset_add_text(&misses->paths, path))
		return;
	struct miss miss = { keyset_text(&misses->paths, misses->count),
			     type_now(lesson, path) != ENTRY_MISSING };
	*arena_push(lesson->arena, misses->items, misses->count) = miss;
}

/* Any policy that allows a write gets these, under names that differ from run to run. */
static bool comes_with_writing(struct lesson *lesson, const char *path)
{
	if (path_is_in(path, lesson->stand_in) || path_is_in(path, "/dev/pts") ||
	    !strcmp(path, "/dev/ptmx"))
		return true;
	if (strcmp(path_folder(lesson->arena, path), "/dev/shm") != 0)
		return false;
	if (type_now(lesson, path) == ENTRY_MISSING)
		keyset_add_text(&lesson->own_memory, path);
	return keyset_has_text(&lesson->own_memory, path);
}

/* Such names differ from run to run, so the key is learned in their place. */
static bool is_own_temp_file(struct lesson *lesson, enum operation operation, const char *path)
{
	struct strings folders = own_temp_folders(lesson->arena, lesson->policy);
	lesson->own_temp.arena = lesson->arena;
	for (size_t i = 0; i < folders.count; i++) {
		const char *entry = own_temp_entry(lesson->arena, folders.items[i], path);
		if (entry && operation == OP_ALTER &&
		    (own_temp_could_make(lesson->arena, lesson->policy, path) ||
		     own_temp_is_for_counters(path)))
			keyset_add_text(&lesson->own_temp, entry);
		if (entry && keyset_has_text(&lesson->own_temp, entry))
			return true;
	}
	return false;
}

/* The numbers of a process and of its threads differ from run to run. */
static bool take_process_file(struct lesson *lesson, const char *path)
{
	static const char *const steps[] = { "/proc/", "/task/" };
	struct text entry = { .arena = lesson->arena };
	for (size_t i = 0; i < COUNT_OF(steps) && !strncmp(path, steps[i], strlen(steps[i])); i++) {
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
	lesson->process_files.arena = lesson->arena;
	keyset_add_text(&lesson->process_files, entry.data);
	return true;
}

/* workspace-only lists what may be read, so its denial of "/" is a miss and not a decision. */
bool denial_is_explicit(const struct verdict *verdict)
{
	const struct bound_rule *rule = verdict->rule;
	return !verdict->allowed && rule &&
	       !(rule->kind == RULE_DENY_READ && rule_is_from_mode(rule));
}

static bool take_path(struct lesson *lesson, enum operation operation, struct misses *misses,
		      const struct request_seen *request)
{
	struct verdict verdict = policy_decide(lesson->policy, operation, request->subject);
	/* A private temp folder is readable wherever it lies. */
	if (operation == OP_READ && !verdict.final &&
	    path_is_in(request->subject, lesson->stand_in))
		return lesson->used_temp = true;
	/* A denial that the path alone does not explain is for what lies beneath it. */
	bool for_more =
		!verdict.rule && request->reason && strcmp(request->reason, "allow_miss") != 0;
	if (denial_is_explicit(&verdict) || for_more)
		return false;
	if (comes_with_writing(lesson, request->subject)) {
		lesson->used_temp = true;
		return true;
	}
	if (misses != &lesson->sockets && is_own_temp_file(lesson, operation, request->subject))
		return true;
	if (!verdict.allowed && misses == &lesson->writes &&
	    take_process_file(lesson, request->subject))
		return true;
	if (!verdict.allowed)
		add_miss(lesson, misses, request->subject);
	return !verdict.allowed;
}

static bool take(struct lesson *lesson, const struct request_seen *request)
{
	if (!strcmp(request->operation, "read"))
		return take_path(lesson, OP_READ, &lesson->reads, request);
	if (!strcmp(request->operation, "write"))
		return take_path(lesson, OP_ALTER, &lesson->writes, request);
	enum operation operation = strcmp(request->operation, "bind") ? OP_CONNECT : OP_BIND;
	/* Sockets work in the private temp folder. */
	if (path_is_in(request->subject, lesson->stand_in))
		return lesson->used_temp = true;
	if (*request->subject == '/')
		return take_path(lesson, operation, &lesson->sockets, request);
	return lesson_take_address(lesson, operation, request->subject);
}

bool lesson_take(struct lesson *lesson, const struct request_seen *request)
{
	if (lesson->secrets && !strcmp(request->operation, "read") &&
	    !policy_decide(lesson->secrets, OP_READ, request->subject).allowed) {
		struct verdict given = policy_decide(lesson->policy, OP_READ, request->subject);
		lesson->read_secret = lesson->read_secret || !denial_is_explicit(&given);
		if (given.allowed)
			return true;
	}
	/* The policy says that the command does without it. */
	struct violation violation = { lesson->command, request->subject,
				       lesson->policy->place.home };
	if (violation_is_ignored(lesson->arena, lesson->policy->ir, violation))
		return false;
	if (take(lesson, request))
		return true;
	keyset_add_text(&lesson->refused,
			arena_printf(lesson->arena, "%s %s", request->operation, request->subject));
	return false;
}

static void report_refusals(const struct lesson *lesson)
{
	const struct keyset *refused = &lesson->refused;
	for (size_t i = 0; i < refused->count && i < REFUSALS_SHOWN; i++)
		console_warn(arena_printf(lesson->arena,
					  "not learned, since the policy denies it: %s",
					  keyset_text(refused, i)));
	if (refused->count > REFUSALS_SHOWN)
		console_warn(arena_printf(lesson->arena, "and %zu more",
					  refused->count - REFUSALS_SHOWN));
}

/* Found out before the run, which may be long. */
static bool check_output(const struct invocation *invocation, const struct place *place,
			 struct failure *failure)
{
	struct arena *arena = invocation->arena;
	const char *path = place_resolve(arena, place, invocation->output);
	if (path && file_type_of(arena, invocation->output) != FILE_IS_OTHER &&
	    place->look(arena, path_folder(arena, path)).type == ENTRY_FOLDER)
		return true;
	return fail(failure, CODE_POLICY_IO_FAILED,
		    "cannot write %s; name a regular file in a folder that exists",
		    invocation->output);
}

static bool save(const struct invocation *invocation, struct lesson *lesson,
		 const struct artifact *given, struct failure *failure)
{
	const char *text = learn_policy_text(lesson, given, failure);
	if (!text)
		return false;
	struct bytes content = { (const unsigned char *)text, strlen(text) };
	return file_replace(invocation->arena, invocation->output, content, failure);
}

int command_learn(const struct invocation *invocation, struct failure *failure)
{
	struct arena *arena = invocation->arena;
	if (!invocation->output)
		return status_of(fail(failure, CODE_USAGE_ERROR, "learn needs -o FILE"));
	struct compilation loaded;
	struct policy policy;
	struct lesson lesson = {
		.arena = arena, .policy = &policy, .own_memory.arena = arena, .refused.arena = arena
	};
	const char *program;
	int status;
	if (!system_find_program(arena, invocation->program[0], &program, failure) ||
	    !load_policy(invocation, NULL, &loaded, failure))
		return COMMAND_FAILED;
	/* The attached policy applies to this run and to later ones, so it stays out of the file. */
	struct artifact given = loaded.artifact;
	lesson.profiles = layers_profiles(loaded.layers);
	lesson.command = violation_command(arena, invocation->program);
	struct launch launch = { .options = invocation->run,
				 .program = program,
				 .argv = invocation->program };
	if (!load_attached(invocation, program, &loaded, failure) ||
	    !bind_loaded(&loaded, program, &policy, failure) ||
	    !check_output(invocation, &policy.place, failure))
		return COMMAND_FAILED;
	launch.in_use = loaded.in_use;
	launch.artifact = &loaded.artifact;
	learn_watch_secrets(&lesson, &launch.facts);
	if (!learn_watch(&launch, &lesson, &status, failure))
		return COMMAND_FAILED;

	report_refusals(&lesson);
	if (status)
		console_warn("the command failed, so the policy may lack what a full run needs");
	return save(invocation, &lesson, &given, failure) ? status : COMMAND_FAILED;
}
