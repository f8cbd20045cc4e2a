#include "runtime/proxy/process.h"

#include "broker/proxy/key_sources.h"
#include "broker/proxy/tls.h"
#include "policy/ignored.h"
#include "runtime/system.h"

bool proxy_fetch_keys(struct arena *arena, const struct ir *ir, uint16_t port, struct vault *vault,
		      struct failure *failure)
{
	struct policy policy = { .ir = ir };
	struct place place = { 0 };
	vault->trust_lock = -1;
	if (!ir->environment.credentials.count)
		return true;
	if (!system_place(arena, &place, failure))
		return false;
	policy.place = place;
	if (!(vault_needs_binding(vault) ? policy_bind(arena, ir, &place, &policy, failure)
					 : place_make_real(arena, ir, &policy.place, failure)))
		return false;
	if (ir->private_home && system_target() == TARGET_LINUX)
		stored_keys_add(arena, &policy, vault);
	return !vault->count || (vault_fill(arena, &policy, port, vault, failure) &&
				 trust_prepare(arena, &policy, vault, failure));
}

struct reporter reporter_of_launch(struct arena *arena, const struct launch *launch)
{
	const struct run_options *options = &launch->options;
	bool reported = options->traps != TRAPS_NONE;
	return (struct reporter){ .stream = reported ? options->trap_fd : -1,
				  .echo = reported,
				  .readable = options->readable,
				  .events = options->events,
				  .mends = options->mends,
				  .lines = { .screen = -1,
					     .drops = options->summed_up,
					     .quiet_until = options->quiet_until },
				  .ir = &launch->artifact->ir,
				  .command = violation_command(arena, launch->argv) };
}
