/* Where a file that was written for the Anthropic Sandbox Runtime means less here. */
#include "compiler/layers.h"

#include <string.h>

static bool has_list(const struct node *root, const char *section, const char *name)
{
	const struct node *object = object_get(root, section);
	const struct node *list =
		object && object->type == NODE_OBJECT ? object_get(object, name) : NULL;
	return list && list->type == NODE_LIST;
}

void runtime_file_note(struct layers *layers, const struct node *root)
{
	if (has_list(root, "network", "allowedDomains") &&
	    has_list(root, "network", "deniedDomains") &&
	    has_list(root, "filesystem", "denyRead") &&
	    has_list(root, "filesystem", "allowWrite") && has_list(root, "filesystem", "denyWrite"))
		layers->runtime_file = root->where;
}

/* Whoever protects .mcp.json has either taken the profile or thought about these files. */
static bool protects_startup_files(const struct setting *denials)
{
	for (size_t i = 0; i < denials->count; i++)
		if (strstr(denials->entries[i].text, ".mcp.json"))
			return true;
	return false;
}

static void warn_of_wildcards(const struct layers *layers, const struct report *report)
{
	const struct setting *allowed =
		&layers->settings[key_named("network.allowedDomains") - policy_keys];
	for (size_t i = 0; i < allowed->count; i++) {
		const struct list_entry *entry = &allowed->entries[i];
		if (strncmp(entry->text, "*.", 2) == 0 &&
		    strcmp(entry->where.name, layers->runtime_file.name) == 0 &&
		    !keyset_has_text(&allowed->identities, entry->text + 2)) {
			warn_at(report, entry->where,
				"%s also allows %s here, though not in the Anthropic Sandbox "
				"Runtime; list the bare name too if you mean that, or else list "
				"each host",
				entry->text, entry->text + 2);
			return;
		}
	}
}

void runtime_file_warn(const struct layers *layers, const struct report *report)
{
	if (!layers->runtime_file.name)
		return;
	const struct setting *settings = layers->settings;
	if (settings[RULE_ALLOW_WRITE].count &&
	    !protects_startup_files(&settings[RULE_DENY_WRITE]) &&
	    !protects_startup_files(&settings[RULE_DENY_WRITE_ALWAYS]))
		warn_at(report, layers->runtime_file,
			"this looks like a file for the Anthropic Sandbox Runtime, which always "
			"protects git's hooks and config, .mcp.json, .vscode and shell start-up "
			"files; landstrip does not, so add --profile sandbox-runtime");
	warn_of_wildcards(layers, report);
}
