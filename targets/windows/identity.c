/* What each target can enforce, and the SIDs that it does so with. */
#include "targets/windows/plan.h"

#include "targets/target.h"
#include "targets/windows/path.h"
#include "targets/windows/pairs.h"

const char *windows_mechanism(enum target_id target)
{
	if (target == TARGET_WINDOWS)
		return "appContainer";
	return target == TARGET_WINDOWS_RESTRICTED_USER ? "restrictedUser" : "writeRestrictedToken";
}

/* A profile names what its tools read, though it leaves more open on other systems. */
static bool closes_a_drive(const struct ir *ir)
{
	for (size_t i = 0; i < ir->rule_count; i++) {
		const struct rule *rule = &ir->rules[i];
		if (rule->kind == RULE_DENY_READ && rule->anchor == ANCHOR_ROOT && !rule->pattern &&
		    (!*rule->path || winpath_is_top(rule->path)))
			return true;
	}
	return false;
}

static bool supports_open_policy(const struct ir *ir, struct failure *failure)
{
	if (ir_limits_reads(ir))
		return fail(failure, CODE_PLATFORM_UNSUPPORTED,
			    "a write-restricted token cannot confine reads; remove the read "
			    "denials, or use the target windows");
	if (!ir->network.allow_all)
		return fail(failure, CODE_PLATFORM_UNSUPPORTED,
			    "a write-restricted token cannot confine the network; set "
			    "network.allowNetwork, or use the target windows");
	return true;
}

static bool supports_network(const struct ir *ir, struct failure *failure)
{
	if (ir->network.allow_all)
		return true;
	if (ir->network.allow_local_binding)
		return fail(failure, CODE_POLICY_TCP_BIND_UNSUPPORTED,
			    "Windows cannot enforce network.allowLocalBinding; remove it, or set "
			    "network.allowNetwork");
	if (ir->network.allow_all_unix_sockets || ir_has_rule(ir, RULE_ALLOW_SOCKET))
		return fail(failure, CODE_POLICY_UNIX_SOCKET_UNSUPPORTED,
			    "Windows cannot enforce Unix socket rules; remove "
			    "network.allowUnixSockets and network.allowAllUnixSockets");
	return true;
}

bool windows_supports(enum target_id target, const struct ir *ir, struct failure *failure)
{
	if (target == TARGET_WINDOWS_WRITE_RESTRICTED)
		return supports_open_policy(ir, failure);
	if (!ir_uses_profile(ir) &&
	    !(ir_limits_reads(ir) && (ir_has_rule(ir, RULE_ALLOW_READ) || closes_a_drive(ir))))
		return fail(
			failure, CODE_POLICY_UNRESTRICTED_READ,
			"this sandbox needs explicit read roots: set filesystem.denyRead to "
			"[\"/\"] and list the roots in filesystem.allowRead; to leave reads and "
			"the network open, compile for the target windows-write-restricted");
	if (target == TARGET_WINDOWS_RESTRICTED_USER && ir->allow_windows_loopback)
		return fail(failure, CODE_PLATFORM_UNSUPPORTED,
			    "windows.allowLoopback is for AppContainer only; remove it, and give "
			    "restricted users a proxy port in the installed range");
	return supports_network(ir, failure);
}

/* An artifact's compiled form is the capability SIDs of its token, as pairs. */
static struct bytes capabilities_of(struct arena *arena, enum target_id target, const struct ir *ir)
{
	/* internetClient, internetClientServer and privateNetworkClientServer */
	static const char *const network[] = { "S-1-15-3-1", "S-1-15-3-2", "S-1-15-3-3" };
	/* Few programs get through their DLLs' start-up in an LPAC without these. */
	static const char *const start_up[] = { "registryRead", "lpacCom" };
	struct text out = { .arena = arena };
	if (target != TARGET_WINDOWS)
		return pairs_bytes(&out);
	pair_add(&out, "capability", sid_of_capability(arena, HOST_CAPABILITY));
	for (size_t i = 0; !ir->standard_app_container && i < COUNT_OF(start_up); i++)
		pair_add(&out, "capability", sid_of_capability(arena, start_up[i]));
	for (size_t i = 0; ir->network.allow_all && i < COUNT_OF(network); i++)
		pair_add(&out, "capability", network[i]);
	return pairs_bytes(&out);
}

bool windows_emit(struct arena *arena, struct artifact *artifact, struct failure *failure)
{
	artifact->compiled = capabilities_of(arena, artifact->target, &artifact->ir);
	return windows_supports(artifact->target, &artifact->ir, failure);
}

/*
 * An account's token is write-restricted too. The account owns what it made in earlier runs, and an
 * owner can rewrite a DACL; but the run's own SID owns nothing.
 */
struct strings identity_trustees(struct arena *arena, enum target_id target, const char *name,
				 const char *account_sid)
{
	struct strings trustees = { 0 };
	strings_add(arena, &trustees,
		    target == TARGET_WINDOWS ? sid_of_package(arena, name)
					     : sid_of_run(arena, name));
	if (account_sid)
		strings_add(arena, &trustees, account_sid);
	return trustees;
}

struct run_identity identity_make(struct arena *arena, const struct artifact *artifact,
				  const char *name, const char *account_sid)
{
	/* Users, Authenticated Users and Interactive */
	static const char *const groups[] = { "S-1-5-32-545", "S-1-5-11", "S-1-5-4" };
	struct pairs compiled = pairs_parse(arena, artifact->compiled);
	struct run_identity identity = {
		.target = artifact->target,
		.name = name,
		.account_sid = account_sid,
		.lpac = artifact->target == TARGET_WINDOWS && !artifact->ir.standard_app_container,
		.capabilities = pairs_all(arena, compiled, "capability"),
		.trustees = identity_trustees(arena, artifact->target, name, account_sid),
	};
	identity.sid = identity.trustees.items[0];
	bool container = identity.target == TARGET_WINDOWS;
	strings_add(arena, &identity.ambient,
		    container ? SID_ALL_RESTRICTED_PACKAGES : SID_EVERYONE);
	if (container && !identity.lpac)
		strings_add(arena, &identity.ambient, SID_ALL_PACKAGES);
	strings_add_all(arena, &identity.ambient, identity.capabilities);
	for (size_t i = 0; account_sid && i < COUNT_OF(groups); i++)
		strings_add(arena, &identity.readers, groups[i]);
	return identity;
}
