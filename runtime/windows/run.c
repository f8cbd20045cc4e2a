#include "runtime/windows/run.h"

#include <string.h>

#include "base/console.h"
#include "runtime/windows/child.h"
#include "runtime/windows/installation.h"
#include "targets/windows/path.h"
#include "runtime/windows/aces.h"

struct windows_run {
	struct loader loader;
	const struct launch *launch;
	const struct ir *ir;
	enum target_id target;
	const char *temp;
	struct place place;
	struct state state;
	struct journal journal;
	const struct acl_plan *plan;
	struct child_request request;
	struct windows_child child;
};

static bool note(struct windows_run *run, const char *key, const char *value)
{
	return journal_note(&run->loader, &run->journal, key, value);
}

static bool check_proxy_port(const struct loader *loader, const struct pool_options *pool,
			     unsigned port)
{
	return !port || (port >= pool->port_low && port <= pool->port_high) ||
	       fail(loader->failure, CODE_POLICY_INVALID_PORT,
		    "the proxy port %u is outside the installed range %u-%u; use a port in it, or "
		    "install again with --proxy-port-range",
		    port, pool->port_low, pool->port_high);
}

static bool load_healthy(const struct windows_run *run, struct installation *installation)
{
	const struct loader *loader = &run->loader;
	const struct network *network = &run->ir->network;
	if (!installation_load(loader, &run->state, installation))
		return false;
	if (!installation->installed || !installation_health(loader, installation).healthy)
		return fail_setup(loader->failure, loader->mechanism,
				  "the restricted users are not healthy (see `landstrip windows "
				  "status`); run `landstrip windows install` or `uninstall`");
	/* The run's own proxy has taken a port in the range. */
	return network->allow_all || run->launch->facts.proxy_port ||
	       (check_proxy_port(loader, &installation->options, network->http_proxy_port) &&
		check_proxy_port(loader, &installation->options, network->socks_proxy_port));
}

/* To hold an account's journal is to hold its lease. */
static bool lease_account(struct windows_run *run, const char **sid)
{
	const struct loader *loader = &run->loader;
	struct installation installation;
	bool restricted = !run->ir->network.allow_all;
	if (!load_healthy(run, &installation))
		return false;
	for (size_t i = 0; i < installation.account_count; i++) {
		const struct account *account = &installation.accounts[i];
		if (account->restricted != restricted)
			continue;
		os_error error = journal_open(loader, &run->state, account->name, &run->journal);
		if (error == OS_BUSY)
			continue;
		*sid = account->sid;
		run->request.account = account->name;
		run->request.runner = installation.runner;
		return loader_did(loader, error, "lease the account %s", account->name) &&
		       loader_did(loader,
				  os_unseal(loader->arena, account->sealed_password,
					    &run->request.password),
				  "unseal the password of %s", account->name);
	}
	const char *kind = restricted ? "restricted" : "unrestricted";
	return fail_setup(loader->failure, loader->mechanism,
			  "no %s account is free; wait for a sandbox to end, or install again with "
			  "more --%s-accounts",
			  kind, kind);
}

static bool begin_journal(struct windows_run *run)
{
	const struct loader *loader = &run->loader;
	const char *random = loader_random_hex(loader, 12);
	const char *account = NULL;
	if (!random)
		return false;
	const char *name = arena_printf(loader->arena, RUN_PREFIX "%s", random);
	bool opened =
		run->target == TARGET_WINDOWS_RESTRICTED_USER
			? lease_account(run, &account)
			: loader_did(loader, journal_open(loader, &run->state, name, &run->journal),
				     "start a journal in %s", run->state.folder);
	struct run_identity *identity = &run->request.identity;
	*identity = identity_make(loader->arena, run->launch->artifact, name, account);
	return opened && note(run, JOURNAL_RUN, name) &&
	       (!account || (loader_find_user(loader, &identity->controller) &&
			     note(run, JOURNAL_ACCOUNT, account) &&
			     note(run, JOURNAL_CONTROLLER, identity->controller)));
}

/* A forged journal would have the next run undo things; a stream on the program would widen it. */
static void protect_own_files(struct windows_run *run)
{
	struct arena *arena = run->loader.arena;
	struct strings *in_use = &run->place.in_use;
	*in_use = (struct strings){ 0 };
	for (size_t i = 0; i < run->launch->in_use.count; i++)
		strings_add(arena, in_use,
			    winpath_from_native(arena, run->launch->in_use.items[i]));
	strings_add(arena, in_use, run->state.folder);
	strings_add(arena, in_use, run->launch->program);
	run->place.program = run->launch->program;
}

static bool add_temp(struct windows_run *run, struct policy *policy)
{
	const struct loader *loader = &run->loader;
	if (!policy_wants_temp(policy, run->temp))
		return true;
	const char *folder = winpath_join(loader->arena, run->temp, run->request.identity.name);
	run->place.private_temp = folder;
	policy_grant_temp(loader->arena, policy, folder);
	return note(run, JOURNAL_TEMP, folder) &&
	       loader_did(loader, os_make_folder(folder), "make %s", folder);
}

static bool warn_and_check(const struct windows_run *run, struct strings warnings,
			   const struct gaps *gaps)
{
	for (size_t i = 0; i < warnings.count; i++)
		console_warn(warnings.items[i]);
	return gaps_check(gaps, run->launch->options.enforcement, run->loader.mechanism,
			  run->loader.failure);
}

static bool make_plan(struct windows_run *run)
{
	const struct loader *loader = &run->loader;
	struct policy policy;
	const struct binding binding = { run->launch->artifact, &policy, &run->launch->options };
	struct emission emission = { .emitter = &acl_emitter };
	protect_own_files(run);
	run->place.run = run->launch->facts;
	const struct launch_site site = { .place = run->place };
	if (!run->launch->bind(loader->arena, run->launch, &site, &policy, loader->failure) ||
	    !add_temp(run, &policy) ||
	    !emission_plan(loader->arena, &emission, binding, loader->failure))
		return false;
	run->plan = emission.plan;
	run->request.environment =
		windows_variables(loader->arena, run->target, &policy, run->launch->envp);
	strings_add_all(loader->arena, &policy.warnings, run->plan->warnings);
	return warn_and_check(run, policy.warnings, &emission.gaps);
}

static bool make_container(struct windows_run *run)
{
	const struct loader *loader = &run->loader;
	const struct run_identity *identity = &run->request.identity;
	const char *sid;
	if (!note(run, JOURNAL_PROFILE, "") ||
	    !loader_did(loader, os_create_container(loader->arena, identity->name, &sid),
			"create an AppContainer profile"))
		return false;
	if (strcmp(sid, identity->sid) != 0)
		return fail_setup(loader->failure, loader->mechanism,
				  "the AppContainer has the SID %s, not the planned %s", sid,
				  identity->sid);
	return !run->ir->allow_windows_loopback ||
	       (note(run, JOURNAL_LOOPBACK, "") &&
		loader_did(loader, os_exempt_loopback(sid, true),
			   "apply windows.allowLoopback, which needs an elevated prompt"));
}

static bool start(struct windows_run *run)
{
	const struct loader *loader = &run->loader;
	struct strings remaining;
	struct applied_aces applied;
	if (!state_find(loader, &run->state) || !state_lock(loader, &run->state) ||
	    !journals_recover(loader, &run->state, &remaining) || !begin_journal(run) ||
	    !make_plan(run) || (run->target == TARGET_WINDOWS && !make_container(run)))
		return false;
	if (!aces_apply(loader, run->plan, &run->request.identity, &run->journal, &applied) ||
	    !warn_and_check(run, applied.warnings, &applied.gaps) ||
	    !child_prepare(loader, &run->request, &run->child) ||
	    !aces_verify(loader, &applied, &run->request.identity))
		return false;
	state_unlock(&run->state);
	return child_resume(loader, &run->child);
}

/* Nothing here changes the outcome: what cannot be undone now waits for the next run. */
static void finish(struct windows_run *run)
{
	struct failure failure;
	const struct loader loader = { run->loader.arena, run->loader.mechanism, &failure };
	bool undone = child_end(&loader, &run->child);
	if (run->journal.file)
		undone = undone && state_lock(&loader, &run->state) &&
			 journal_undo(&loader, &run->journal);
	if (run->journal.file)
		os_release_file(run->journal.file, false);
	state_unlock(&run->state);
	if (!undone)
		console_warn(arena_printf(loader.arena, "%s; the next run will finish cleaning up",
					  failure.message));
}

static const enum token_confinement confinements[] = {
	[TARGET_WINDOWS] = CONFINE_CONTAINER,
	[TARGET_WINDOWS_RESTRICTED_USER] = CONFINE_ACCOUNT,
	[TARGET_WINDOWS_WRITE_RESTRICTED] = CONFINE_WRITES,
};

bool run_confined(struct arena *arena, const struct launch *launch,
		  const struct surroundings *surroundings, uint32_t *status,
		  struct failure *failure)
{
	enum target_id target = launch->artifact->target;
	struct windows_run run = {
		.loader = { arena, windows_mechanism(target), failure },
		.launch = launch,
		.ir = &launch->artifact->ir,
		.target = target,
		.temp = surroundings->temp,
		.place = surroundings->place,
		.request = { .confinement = confinements[target],
			     .named_pipes = launch->artifact->ir.allow_named_pipes,
			     .cwd = surroundings->place.cwd,
			     .inherit = launch->options.inherit,
			     .inherit_count = launch->options.inherit_count },
	};
	if (target == TARGET_WINDOWS_RESTRICTED_USER && launch->options.inherit_count)
		return fail(failure, CODE_PLATFORM_UNSUPPORTED,
			    "--inherit cannot pass descriptors to a restricted user");
	if (!windows_supports(target, run.ir, failure) ||
	    !command_line_make(arena, launch->program, launch->argv + 1, surroundings->shell,
			       &run.request.line, failure))
		return false;
	bool ran = start(&run) && child_wait(&run.loader, &run.child, status);
	finish(&run);
	return ran;
}
