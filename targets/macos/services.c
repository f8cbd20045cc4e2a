/* The Mach services that a policy opens beyond the baseline. */
#include <string.h>

#include "targets/macos/sbpl.h"

/* These start programs outside the sandbox, so an entry opens one only by its whole name. */
static const char launchers[] = "(deny mach-lookup\n"
				"  (global-name \"com.apple.coreservices.appleevents\")\n"
				"  (global-name \"com.apple.coreservices.launchservicesd\")\n"
				"  (global-name \"com.apple.CoreServices.coreservicesd\")\n"
				"  (global-name-prefix \"com.apple.lsd.\"))\n";

static void allow_service(struct text *out, const char *filter, const char *name)
{
	text_printf(out, "(allow mach-lookup (%s %s))\n", filter, sbpl_string(out->arena, name));
}

static bool add_wildcards(struct text *out, struct strings names, struct failure *failure)
{
	size_t before = out->length;
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i], *star = strchr(name, '*');
		if (star && star[1])
			return fail(
				failure, CODE_POLICY_PARSE_FAILED,
				"the network.allowMachLookup entry \"%.200s\" has a * before its "
				"end; write it as in com.example.*",
				name);
		if (star == name)
			text_add(out, "(allow mach-lookup)\n");
		else if (star)
			allow_service(out, "global-name-prefix",
				      arena_strndup(out->arena, name, (size_t)(star - name)));
	}
	text_add(out, out->length > before ? launchers : "");
	return true;
}

bool sbpl_add_services(struct text *out, const struct ir *ir, struct failure *failure)
{
	struct strings names = ir->network.mach_services;
	if (!add_wildcards(out, names, failure))
		return false;
	for (size_t i = 0; i < names.count; i++)
		if (!strchr(names.items[i], '*'))
			allow_service(out, "global-name", names.items[i]);
	if (ir->allow_trust_service)
		allow_service(out, "global-name", "com.apple.trustd.agent");
	return true;
}
