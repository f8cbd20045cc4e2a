#include "project/home.h"

#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "policy/indirect.h"
#include "policy/matcher.h"
#include "policy/parameters.h"
#include "policy/private_home.h"
#include "policy/spelling.h"

#define GENERATED                                                                                  \
	"# landstrip writes this file for the private home, and no command can change it.\n"

bool home_make(struct arena *arena, const struct ir *ir, struct place place,
	       struct failure *failure)
{
	if (!place_make_real(arena, ir, &place, failure))
		return false;
	enum entry_type type = place.look(arena, place.private_home).type;
	if (type == ENTRY_LINK)
		return fail(failure, CODE_POLICY_IO_FAILED,
			    "the private home %s is a symlink, which is not followed; remove it",
			    place.private_home);
	/* A command may open up its home's mode, so it is the parent that keeps other users out. */
	struct failure cause;
	if (folder_make_private(arena, path_folder(arena, place.private_home), &cause) &&
	    (type == ENTRY_FOLDER || folder_make_private(arena, place.private_home, &cause)))
		return true;
	return fail(failure, cause.code, "%s; with --real-home no private home is needed",
		    cause.message);
}

/* The system's own start-up files set PATH anew for a login shell. */
#define RESTORE_PATH "PATH=${" LAUNCH_PATH_VARIABLE ":-$PATH}\n"
#define MARK_PROMPT                                                                                \
	"[ -z \"${" SHORT_FORM_VARIABLE                                                            \
	"-}\" ] || [ -z \"${PS1-}\" ] || PS1=\"(landstrip) ${PS1#\"(landstrip) \"}\"\n"

static const char *start_up_text(const char *name)
{
	if (text_holds(name, "fish"))
		return GENERATED
			"# Without this folder, fish reads every man page in each new home.\n"
			"for __folder in $__fish_user_data_dir $__fish_cache_dir\n"
			"  test -d $__folder/generated_completions\n"
			"  or mkdir -p $__folder/generated_completions\n"
			"end\n"
			"if set -q " SHORT_FORM_VARIABLE "; and status is-interactive\n"
			"  functions -c fish_prompt plain_prompt\n"
			"  function fish_prompt; echo -n '(landstrip)' (plain_prompt | "
			"string collect); end\n"
			"end\n";
	if (text_holds(name, "profile"))
		return GENERATED RESTORE_PATH MARK_PROMPT;
	return text_holds(name, "shrc") ? GENERATED MARK_PROMPT : GENERATED;
}

static void add_start_up_files(struct arena *arena, struct home_items *items)
{
	struct strings names = text_split(arena, START_UP_FILES, " ");
	for (size_t i = 0; i < names.count; i++)
		*arena_push(arena, items->items, items->count) = (struct home_item){
			.name = names.items[i],
			.text = start_up_text(names.items[i]),
		};
}

/* A link there would give a tool the user's read-only cache where it should find its own. */
static bool is_users_cache(struct arena *arena, const struct policy *policy, const char *path)
{
	struct strings seeds = policy->ir->cache_seeds;
	const char *spelled =
		arena_printf(arena, "from=${home}%s\n", path + strlen(policy->place.home));
	for (size_t i = 0; i < seeds.count; i++)
		if (text_holds(seeds.items[i], spelled))
			return true;
	return path_within(path, path_join(arena, policy->place.home, ".cache"));
}

static bool has_write_rule(const struct policy *policy, const char *path, bool of_profile)
{
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (rule->role == ROLE_POLICY && (!of_profile || rule_profile(rule->source)) &&
		    (KIND_BIT(rule->kind) & (WRITE_DENIALS | KIND_BIT(RULE_ALLOW_WRITE))) &&
		    path_within(rule->path, path))
			return true;
	}
	return !of_profile && policy_decide(policy, OP_ALTER, path).allowed;
}

static void add_link(struct arena *arena, const struct policy *policy,
		     const struct bound_rule *rule, const char *path, struct home_items *items)
{
	const char *twin = private_home_twin(arena, &policy->place, path);
	bool stock = rule_profile(rule->source), writes = !stock && rule->kind == RULE_ALLOW_WRITE;
	if (!twin || (stock && is_users_cache(arena, policy, path)))
		return;
	const char *name = twin + strlen(policy->place.private_home);
	/* homeSettings has linked it already, or what a wildcard matches in it. */
	for (size_t i = 0; stock && i < items->count; i++)
		if (items->items[i].named && (rule->pattern ? path_within : text_equals)(
						     items->items[i].name, name + (*name == '/')))
			return;
	bool folder = stock && rule->type == ENTRY_FOLDER;
	/* Version managers write small files beside the versions that they hold. */
	*arena_push(arena, items->items, items->count) = (struct home_item){
		.name = name + (*name == '/'),
		.target = rule->path,
		.spread = folder && !has_write_rule(policy, rule->path, false),
		.named = !stock,
		.shared = folder && *name && has_write_rule(policy, rule->path, true),
		.writes = writes,
	};
}

static void add_links(struct arena *arena, const struct policy *policy, struct home_items *items)
{
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		const struct rule *source = rule->source;
		bool reads = rule->kind == RULE_ALLOW_READ;
		if (rule->role != ROLE_POLICY ||
		    !(reads || rule->kind == RULE_ALLOW_WRITE || rule->kind == RULE_ALLOW_SOCKET) ||
		    (rule->type == ENTRY_MISSING && (reads || rule_profile(source))) ||
		    (reads && !rule->pattern &&
		     !policy_decide(policy, OP_READ, rule->path).allowed))
			continue;
		add_link(arena, policy, rule, rule->path, items);
		/* The entry's own name may be a symlink, as ~/.nvm is to another disk. */
		const char *spelled = path_join(arena, policy->place.home, source->path);
		if (source->anchor == ANCHOR_HOME && *source->path &&
		    !text_holds(source->path, "..") && strcmp(spelled, rule->path) != 0)
			add_link(arena, policy, rule, spelled, items);
	}
}

/* Files first, so that no link takes a folder of theirs; then a folder before what is in it. */
static int compare_items(const void *first, const void *second)
{
	const struct home_item *a = first, *b = second;
	int order = !a->text != !b->text ? !a->text - !b->text : strcmp(a->name, b->name);
	return order ? order
		     : (a->spread - a->named - a->writes) - (b->spread - b->named - b->writes);
}

void home_furnish(struct arena *arena, struct policy *policy, char **envp)
{
	struct home_items items = { 0 };
	add_start_up_files(arena, &items);
	place_remember(arena, &policy->place);
	struct vault keys = home_add_settings(arena, policy, envp, &items);
	place_forget(&policy->place);
	add_links(arena, policy, &items);
	sort_items(items.items, items.count, sizeof(*items.items), compare_items);
	system_furnish_home(arena, policy,
			    arena_printf(arena, "%s\n%s", private_home_profile(arena, policy->ir),
					 project_top(arena, &policy->place)),
			    items);
	home_mask_keys(arena, policy, keys);
}
