#include "runtime/windows/run.h"

#include <string.h>

#include "base/console.h"
#include "runtime/windows/child.h"
#include "runtime/windows/installation.h"
#include "targets/emitter.h"
#include "targets/windows/path.h"
#include "runtime/windows/aces.h"
#include "runtime/windows/variables.h"

struct windows_run {
	struct loader loader;
	const struct launch *launch;
	const struct ir *ir;
	enum target_id target;
	const char *temp;
	struct place place;
	struct state state;
	struct journal journal;
	struct acl_plan plan;
	struct stamped stamped;
	struct child_request request;
	struct windows_child child;
};

static bool note(struct windows_run *session, const char *key, const char *value)
{
	return journal_note(&session->loader, &session->journal, key, value);
}

static void warn_all(struct strings warnings)
{
	for (size_t i = 0; i < warnings.count; i++)
		console_warn(warnings.items[i]);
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

static bool load_healthy(const struct windows_run *session, struct installation *installation)
{
	const struct loader *loader = &session->loader;
	const struct network *network = &session->ir->network;
	if (!installation_load(loader, &session->state, installation))
		return false;
	if (!installation->installed || !installation_health(loader, installation).healthy)
		return fail_setup(loader->failure, loader->mechanism,
				  "the restricted users are not healthy (see `landstrip windows "
				  "status`); run `landstrip windows install` or `uninstall`");
	/* The run's own proxy has taken a port in the range. */
	return network->allow_all || session->launch->facts.proxy_port ||
	       (check_proxy_port(loader, &installation->options, network->http_proxy_port) &&
		check_proxy_port(loader, &installation->options, network->socks_proxy_port));
}

/* To hold an account's journal is to hold its lease. */
static bool lease_account(struct windows_run *session, const char **sid)
{
	const struct loader *loader = &session->loader;
	struct installation installation;
	bool restricted = !session->ir->network.allow_all;
	if (!load_healthy(session, &installation))
		return false;
	for (size_t i = 0; i < installation.account_count; i++) {
		const struct account *account = &installation.accounts[i];
		if (account->restricted != restricted)
			continue;
		os_error error =
			journal_open(loader, &session->state, account->name, &session->journal);
		if (error == OS_BUSY)
			continue;
		*sid = account->sid;
		session->request.account = account->name;
		session->request.runner = installation.runner;
		return loader_did(loader, error, "lease the account %s", account->name) &&
		       loader_did(loader,
				  loader->os->accounts->unseal(loader->arena,
							       account->sealed_password,
							       &session->request.password),
				  "unseal the password of %s", account->name);
	}
	const char *kind = restricted ? "restricted" : "unrestricted";
	return fail_setup(loader->failure, loader->mechanism,
			  "no %s account is free; wait for a sandbox to end, or install again with "
			  "more --%s-accounts",
			  kind, kind);
}

static bool note_account(struct windows_run *session)
{
	const struct loader *loader = &session->loader;
	struct run_identity *identity = &session->request.identity;
	return loader_did(loader,
			  loader->os->accounts->current_user(loader->arena, &identity->controller),
			  "identify the user") &&
	       note(session, JOURNAL_ACCOUNT, identity->account_sid) &&
	       note(session, JOURNAL_CONTROLLER, identity->controller);
}

static bool begin_journal(struct windows_run *session)
{
	const struct loader *loader = &session->loader;
	const char *random;
	const char *account = NULL;
	if (!loader_random_hex(loader, 12, &random))
		return false;
	const char *name = arena_printf(loader->arena, RUN_PREFIX "%s", random);
	bool opened =
		session->target == TARGET_WINDOWS_RESTRICTED_USER
			? lease_account(session, &account)
			: loader_did(loader,
				     journal_open(loader, &session->state, name, &session->journal),
				     "start a journal in %s", session->state.folder);
	session->request.identity =
		identity_make(loader->arena, session->launch->artifact, name, account);
	return opened && note(session, JOURNAL_RUN, name) && (!account || note_account(session));
}

/* A forged journal would have the next run undo things; a stream on the program would widen it. */
static void protect_own_files(struct windows_run *session)
{
	struct arena *arena = session->loader.arena;
	struct strings *in_use = &session->place.in_use;
	*in_use = (struct strings){ 0 };
	for (size_t i = 0; i < session->launch->in_use.count; i++)
		strings_add(arena, in_use,
			    winpath_from_native(arena, session->launch->in_use.items[i]));
	strings_add(arena, in_use, session->state.folder);
	strings_add(arena, in_use, session->launch->program);
	session->place.program = session->launch->program;
}

static bool add_temp(struct windows_run *session, struct policy *policy)
{
	const struct loader *loader = &session->loader;
	if (!policy_wants_temp(policy, session->temp))
		return true;
	const char *folder =
		winpath_join(loader->arena, session->temp, session->request.identity.name);
	session->place.private_temp = folder;
	policy_grant_temp(loader->arena, policy, folder);
	return note(session, JOURNAL_TEMP, folder) &&
	       loader_did(loader, loader->os->files->make_folder(folder), "make %s", folder);
}

static bool check_gaps(const struct windows_run *session, const struct gaps *gaps)
{
	return gaps_check(gaps, session->launch->options.enforcement, session->loader.mechanism,
			  session->loader.failure);
}

static bool make_plan(struct windows_run *session)
{
	const struct loader *loader = &session->loader;
	struct policy policy;
	protect_own_files(session);
	session->place.run = session->launch->facts;
	const struct launch_site site = { .place = session->place };
	if (!session->launch->bind(loader->arena, session->launch, &site, &policy,
				   loader->failure) ||
	    !add_temp(session, &policy) ||
	    !acl_plan_make(loader->arena, session->target, &policy, &session->plan,
			   loader->failure))
		return false;
	coverage_add_gaps(loader->arena, &acl_emitter.coverage, policy.ir, &session->plan.gaps);
	session->request.environment =
		windows_variables(loader->arena, session->target, &policy, session->launch->envp);
	warn_all(policy.warnings);
	warn_all(session->plan.warnings);
	return check_gaps(session, &session->plan.gaps);
}

static bool make_container(struct windows_run *session)
{
	const struct loader *loader = &session->loader;
	const struct os_containers *containers = loader->os->containers;
	const struct run_identity *identity = &session->request.identity;
	const char *sid;
	if (!note(session, JOURNAL_PROFILE, "") ||
	    !loader_did(loader, containers->create(loader->arena, identity->name, &sid),
			"create an AppContainer profile"))
		return false;
	if (strcmp(sid, identity->sid) != 0)
		return fail_setup(loader->failure, loader->mechanism,
				  "the AppContainer has the SID %s, not the planned %s", sid,
				  identity->sid);
	return !session->ir->allow_windows_loopback ||
	       (note(session, JOURNAL_LOOPBACK, "") &&
		loader_did(loader, containers->exempt_loopback(sid, true),
			   "apply windows.allowLoopback, which needs an elevated prompt"));
}

static bool apply_plan(struct windows_run *session)
{
	if (!stamp_apply(&session->loader, &session->plan, &session->request.identity,
			 &session->journal, &session->stamped))
		return false;
	warn_all(session->stamped.warnings);
	return check_gaps(session, &session->stamped.gaps);
}

static bool start(struct windows_run *session)
{
	const struct loader *loader = &session->loader;
	struct strings kept;
	if (!state_find(loader, &session->state) || !state_lock(loader, &session->state) ||
	    !journals_recover(loader, &session->state, &kept) || !begin_journal(session) ||
	    !make_plan(session) ||
	    (session->target == TARGET_WINDOWS && !make_container(session)) || !apply_plan(session))
		return false;
	if (!child_prepare(loader, &session->request, &session->child) ||
	    !stamp_verify(loader, &session->stamped, &session->request.identity))
		return false;
	state_unlock(loader, &session->state);
	return child_resume(loader, &session->child);
}

/* Nothing here changes the outcome: what cannot be undone now waits for the next run. */
static void finish(struct windows_run *session)
{
	struct failure failure;
	struct loader loader = session->loader;
	loader.failure = &failure;
	bool undone = child_end(&loader, &session->child);
	if (session->journal.file)
		undone = undone && state_lock(&loader, &session->state) &&
			 journal_undo(&loader, &session->journal);
	if (session->journal.file)
		loader.os->files->release(session->journal.file, false);
	state_unlock(&loader, &session->state);
	if (!undone)
		console_warn(arena_printf(loader.arena, "%s; the next run will finish cleaning up",
					  failure.message));
}

static enum token_confinement confinement_of(enum target_id target)
{
	if (target == TARGET_WINDOWS)
		return CONFINE_CONTAINER;
	return target == TARGET_WINDOWS_RESTRICTED_USER ? CONFINE_ACCOUNT : CONFINE_WRITES;
}

bool session_run(struct arena *arena, const struct os *os, const struct launch *launch,
		 const struct surroundings *surroundings, uint32_t *status, struct failure *failure)
{
	enum target_id target = launch->artifact->target;
	struct windows_run session = {
		.loader = { arena, os, windows_mechanism(target), failure },
		.launch = launch,
		.ir = &launch->artifact->ir,
		.target = target,
		.temp = surroundings->temp,
		.place = surroundings->place,
		.request = { .confinement = confinement_of(target),
			     .named_pipes = launch->artifact->ir.allow_named_pipes,
			     .cwd = surroundings->place.cwd,
			     .inherit = launch->options.inherit,
			     .inherit_count = launch->options.inherit_count },
	};
	if (target == TARGET_WINDOWS_RESTRICTED_USER && launch->options.inherit_count)
		return fail(failure, CODE_PLATFORM_UNSUPPORTED,
			    "--inherit cannot pass descriptors to a restricted user");
	if (!windows_supports(target, session.ir, failure) ||
	    !command_line_make(arena, launch->program, launch->argv + 1, surroundings->shell,
			       &session.request.line, failure))
		return false;
	bool ran = start(&session) && child_wait(&session.loader, &session.child, status);
	finish(&session);
	return ran;
}
