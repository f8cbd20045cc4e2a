/* The ACL plan in the forms that people review. */
#include <string.h>

#include "base/json.h"
#include "policy/citation.h"
#include "targets/windows/path.h"
#include "targets/windows/plan.h"

static const char *const scope_names[] = {
	[SCOPE_TREE] = "tree",
	[SCOPE_GUARD] = "guard",
	[SCOPE_PASSAGE] = "passage",
};

/* In SDDL. Masks are in hex, since readers disagree on what names such as FA mean. */
static struct strings entry_aces(struct arena *arena, const struct acl_entry *entry,
				 struct strings trustees)
{
	struct ace aces[MOST_ACES];
	struct strings texts = { 0 };
	size_t count = access_aces(&entry->access, aces);
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < trustees.count; j++)
			strings_add(arena, &texts,
				    arena_printf(arena, "(%c;%s%s;0x%x;;;%s)",
						 aces[i].deny ? 'D' : 'A',
						 aces[i].flags & ACE_TO_FILES ? "OICI" : "",
						 aces[i].flags & ACE_NOT_TO_SELF ? "IO" : "",
						 (unsigned)aces[i].mask, trustees.items[j]));
	return texts;
}

/* A launch picks a fresh name, and leases an account; a preview shows these instead. */
static struct run_identity sample_identity(struct arena *arena, const struct artifact *artifact)
{
	bool leased = artifact->target == TARGET_WINDOWS_RESTRICTED_USER;
	return identity_make(arena, artifact, "landstrip.example",
			     leased ? "S-1-5-21-0-0-0-1000" : NULL);
}

static const char *token_name(const struct run_identity *identity)
{
	if (identity->target != TARGET_WINDOWS)
		return "writeRestricted";
	return identity->lpac ? "lpac" : "standard";
}

static const char *network_name(const struct binding *binding)
{
	const struct ir *ir = binding->policy->ir;
	if (binding->artifact->target != TARGET_WINDOWS)
		return ir->network.allow_all ? "all" : "proxyRange";
	if (ir->allow_windows_loopback)
		return ir->network.allow_all ? "all" : "loopback";
	return ir->network.allow_all ? "allButLoopback" : "none";
}

static const char *bound_by(const struct binding *binding)
{
	return binding->policy->place.look ? "disk" : "spelling";
}

/* Under another host's starting directory, a path has no drive and stays as it is. */
static const char *shown_path(struct arena *arena, const char *path)
{
	return winpath_has_drive(path) ? winpath_native(arena, path) : path;
}

static void add_entries(struct text *out, const struct acl_plan *plan, struct strings trustees)
{
	json_begin_array(out, "entries");
	for (size_t i = 0; i < plan->entry_count; i++) {
		const struct acl_entry *entry = &plan->entries[i];
		json_begin_object(out, NULL);
		json_string(out, "path", shown_path(out->arena, entry->path));
		json_string(out, "scope", scope_names[entry->scope]);
		json_strings(out, "aces", entry_aces(out->arena, entry, trustees));
		json_end_object(out);
	}
	json_end_array(out);
}

static void add_rules(struct text *out, const char *key, const struct rule_list *rules)
{
	json_begin_array(out, key);
	for (size_t i = 0; i < rules->count; i++) {
		json_begin_object(out, NULL);
		json_string(out, "path", shown_path(out->arena, rules->items[i]->path));
		citation_add_json(out, "rule", cite_rule(rules->items[i]));
		json_end_object(out);
	}
	json_end_array(out);
}

static void describe(struct text *out, const char *key, const struct emission *emission)
{
	const struct acl_plan *plan = emission->plan;
	struct run_identity identity = sample_identity(out->arena, emission->binding.artifact);
	json_begin_object(out, key);
	json_string(out, "implementation", windows_mechanism(identity.target));
	json_string(out, "token", token_name(&identity));
	json_string(out, "network", network_name(&emission->binding));
	json_string(out, "job", "killOnClose");
	json_string(out, "boundBy", bound_by(&emission->binding));
	json_strings(out, "trustees", identity.trustees);
	json_strings(out, "capabilities", identity.capabilities);
	add_entries(out, plan, identity.trustees);
	add_rules(out, "unenforced", &plan->unenforced);
	add_rules(out, "leftOut", &plan->left_out);
	json_strings(out, "warnings", plan->warnings);
	json_end_object(out);
}

static void add_line(struct text *out, const char *label, const char *value)
{
	text_printf(out, "%-11s", label);
	text_add_visible(out, value);
	text_add(out, "\n");
}

static void add_lines(struct text *out, const char *label, struct strings values)
{
	for (size_t i = 0; i < values.count; i++)
		add_line(out, label, values.items[i]);
}

static bool print(struct text *out, const struct emission *emission, const char *form,
		  struct failure *failure)
{
	if (strcmp(form, "acl") != 0)
		return fail(failure, CODE_USAGE_ERROR,
			    "the Windows targets have no %s form; use --emit acl", form);
	const struct acl_plan *plan = emission->plan;
	struct run_identity identity = sample_identity(out->arena, emission->binding.artifact);
	add_line(out, "sandbox", windows_mechanism(identity.target));
	add_line(out, "token", token_name(&identity));
	add_line(out, "network", network_name(&emission->binding));
	add_line(out, "bound by", bound_by(&emission->binding));
	add_lines(out, "trustee", identity.trustees);
	add_lines(out, "capability", identity.capabilities);
	for (size_t i = 0; i < plan->entry_count; i++) {
		const struct acl_entry *entry = &plan->entries[i];
		add_line(out, scope_names[entry->scope], shown_path(out->arena, entry->path));
		add_lines(out, "", entry_aces(out->arena, entry, identity.trustees));
	}
	for (size_t i = 0; i < plan->left_out.count; i++) {
		const struct bound_rule *rule = plan->left_out.items[i];
		add_line(out, "left out",
			 arena_printf(out->arena, "%s%s", rule_text(out->arena, rule),
				      rule->pattern ? ", as a glob, for later paths" : ""));
	}
	for (size_t i = 0; i < emission->gaps.count; i++)
		add_line(out, "gap", emission->gaps.items[i].text);
	add_lines(out, "warning", plan->warnings);
	return true;
}

static const char *layer(const struct emission *emission, enum operation operation,
			 const char *path)
{
	(void)path;
	enum target_id target = emission->binding.artifact->target;
	bool network = operation == OP_CONNECT || operation == OP_BIND;
	if (target == TARGET_WINDOWS_WRITE_RESTRICTED && (network || operation == OP_READ))
		return "none";
	if (!network)
		return "acl";
	return target == TARGET_WINDOWS ? "appContainer" : "wfp";
}

const struct describer acl_describer = { describe, print, layer, NULL };
