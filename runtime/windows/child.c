#include "runtime/windows/child.h"

#include <errno.h>
#include <string.h>

#include "targets/windows/pairs.h"

/* Raise this when a runner that is already installed would misread the request. */
#define RUNNER_PROTOCOL "1"

static bool same_sid(const char *found, const char *wanted)
{
	return found && strcmp(found, wanted) == 0;
}

static const char *token_fault(const struct child_request *request, const struct token_facts *token)
{
	const struct run_identity *identity = &request->identity;
	if (identity->account_sid && !same_sid(token->user, identity->account_sid))
		return "is not running as its account";
	if (request->confinement == CONFINE_WRITES &&
	    !strings_have(token->restricting, identity->sid))
		return "does not have a restricted token";
	if (request->confinement != CONFINE_CONTAINER)
		return NULL;
	if (!same_sid(token->package, identity->sid))
		return "is not in its AppContainer";
	if (identity->lpac && !token->lpac)
		return "is not in a less privileged AppContainer";
	for (size_t i = 0; i < token->capabilities.count; i++)
		if (!strings_have(identity->capabilities, token->capabilities.items[i]))
			return "has a capability that it was not given";
	return NULL;
}

static bool check_token(const struct loader *loader, const struct child_request *request,
			const struct windows_child *child)
{
	struct token_facts token = { 0 };
	os_error error = os_inspect(loader->arena, child->os.process, &token);
	/* Another account's token may be closed to us. The runner checks the program's itself. */
	if (error == OS_DENIED && request->confinement == CONFINE_ACCOUNT)
		return true;
	if (!loader_did(loader, error, "read the program's token"))
		return false;
	const char *fault = token_fault(request, &token);
	return !fault || fail_setup(loader->failure, loader->mechanism,
				    "the program %s, so it was not allowed to start", fault);
}

/* The errno value for an error that is the program's and not the sandbox's, or else 0. */
static int launch_errno(os_error error)
{
	enum { BAD_FORMAT = 193, OTHER_MACHINE = 216 };
	if (error == OS_MISSING)
		return ENOENT;
	if (error == BAD_FORMAT || error == OTHER_MACHINE)
		return ENOEXEC;
	return error == OS_DENIED ? EACCES : 0;
}

bool child_spawn(const struct loader *loader, const struct child_request *request,
		 struct windows_child *child)
{
	os_error error = os_spawn(loader->arena, request, &child->os);
	if (request->confinement == CONFINE_ACCOUNT)
		return loader_did(loader, error, "start the runner as %s", request->account);
	if (launch_errno(error))
		return fail_start(loader->failure, request->line.application, launch_errno(error),
				  os_explain(loader->arena, error));
	return loader_did(loader, error, "start %s", request->line.application);
}

bool child_prepare(const struct loader *loader, const struct child_request *request,
		   struct windows_child *child)
{
	*child = (struct windows_child){ 0 };
	return loader_did(loader, os_make_job(&child->job), "make a job") &&
	       child_spawn(loader, request, child) &&
	       loader_did(loader, os_join_job(child->job, &child->os),
			  "put the program in its job") &&
	       check_token(loader, request, child);
}

bool child_resume(const struct loader *loader, const struct windows_child *child)
{
	return loader_did(loader, os_resume(&child->os), "resume the program");
}

bool child_wait(const struct loader *loader, const struct windows_child *child, uint32_t *status)
{
	if (loader_did(loader, os_wait(&child->os, status), "wait for the program"))
		return true;
	return fail(loader->failure, CODE_SUPERVISE_FAILED, "%s", loader->failure->message);
}

bool child_end(const struct loader *loader, struct windows_child *child)
{
	os_error error = child->job ? os_end_job(child->job) : OS_OK;
	if (child->os.process)
		os_discard(&child->os);
	*child = (struct windows_child){ 0 };
	return loader_did(loader, error, "end the program's job");
}

struct bytes runner_request_write(struct arena *arena, const struct child_request *request)
{
	struct text out = { .arena = arena };
	pair_add(&out, "account", request->identity.account_sid);
	pair_add(&out, "restrict", request->identity.sid);
	if (request->named_pipes)
		pair_add(&out, "pipes", "1");
	pair_add(&out, "application", request->line.application);
	pair_add(&out, "line", request->line.text);
	pair_add(&out, "cwd", request->cwd);
	for (size_t i = 0; i < request->environment.count; i++)
		pair_add(&out, "variable", request->environment.items[i]);
	/* The protocol comes last, so that it also shows that the request is whole. */
	pair_add(&out, "protocol", RUNNER_PROTOCOL);
	return pairs_bytes(&out);
}

bool runner_request_read(const struct loader *loader, struct bytes bytes,
			 struct child_request *request)
{
	struct pairs pairs = pairs_parse(loader->arena, bytes);
	const char *protocol = pairs_find(pairs, "protocol");
	*request = (struct child_request){
		.confinement = CONFINE_WRITES,
		.identity.account_sid = pairs_find(pairs, "account"),
		.identity.sid = pairs_find(pairs, "restrict"),
		.named_pipes = pairs_find(pairs, "pipes") != NULL,
		.line = { pairs_find(pairs, "application"), pairs_find(pairs, "line") },
		.cwd = pairs_find(pairs, "cwd"),
		.environment = pairs_all(loader->arena, pairs, "variable"),
	};
	if (protocol && strcmp(protocol, RUNNER_PROTOCOL) == 0 && request->identity.account_sid &&
	    request->identity.sid && request->line.application && request->line.text &&
	    request->cwd)
		return true;
	return fail_setup(loader->failure, loader->mechanism,
			  "the runner does not understand its request; run `landstrip windows "
			  "install` again");
}
