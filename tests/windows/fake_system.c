/* The fake's containers, processes, accounts and firewall. */
#include "tests/windows/fake.h"

#include <string.h>

#include "runtime/windows/child.h"
#include "targets/windows/pairs.h"

enum { INJECTED = 31, EXIT_STATUS = 7 };

struct machine machine;
struct process process;

const char *member(const cJSON *object, const char *key)
{
	return cJSON_GetStringValue(cJSON_GetObjectItem(object, key));
}

bool has_quirk(const char *name)
{
	const char *quirk = member(process.command, "quirk");
	return quirk && strcmp(quirk, name) == 0;
}

static bool is_next(const char *key)
{
	const cJSON *index = cJSON_GetObjectItem(process.command, key);
	return cJSON_IsNumber(index) && index->valueint == cJSON_GetArraySize(process.calls);
}

bool is_crash_next(void)
{
	return is_next("crash");
}

os_error step(const char *call, const char *subject)
{
	if (is_crash_next())
		longjmp(process.stop, 1);
	os_error error = is_next("fail") ? INJECTED : OS_OK;
	cJSON_AddItemToArray(process.calls,
			     cJSON_CreateStringArray((const char *const[]){ call, subject }, 2));
	return error;
}

static cJSON *all(const char *kind)
{
	return cJSON_GetObjectItem(machine.objects, kind);
}

/* A NULL value removes. */
static os_error change(const char *call, const char *kind, const char *name, const char *value)
{
	os_error error = step(call, name);
	if (error == OS_OK)
		cJSON_DeleteItemFromObject(all(kind), name);
	if (error == OS_OK && value)
		cJSON_AddStringToObject(all(kind), name, value);
	return error;
}

os_error os_create_container(struct arena *arena, const char *name, const char **sid)
{
	*sid = sid_of_package(arena, has_quirk("other profile") ? "other" : name);
	return change("create_profile", "profiles", name, *sid);
}

os_error os_remove_container(const char *name)
{
	return change("remove_profile", "profiles", name, NULL);
}

os_error os_exempt_loopback(const char *sid, bool exempt)
{
	return change(exempt ? "exempt" : "unexempt", "exemptions", sid, exempt ? "" : NULL);
}

os_error os_make_job(void **job)
{
	os_error error = step("make_job", "");
	*job = error == OS_OK ? &process : NULL;
	process.handles += error == OS_OK;
	return error;
}

os_error os_join_job(void *job, const struct os_child *child)
{
	return job && child->process ? step("join_job", "") : OS_BAD_DATA;
}

os_error os_end_job(void *job)
{
	(void)job;
	process.handles--;
	return step("end_job", "");
}

/* What a runner would be told is read back, so that the tests see that format too. */
static void report_request(struct arena *arena, const struct child_request *sent)
{
	struct failure failure;
	const struct loader loader = { arena, "", &failure };
	struct child_request request = *sent;
	if (sent->confinement == CONFINE_ACCOUNT &&
	    !runner_request_read(&loader, runner_request_write(arena, sent), &request))
		return;
	cJSON *report = cJSON_AddObjectToObject(process.reply, "child");
	cJSON_AddStringToObject(report, "line", request.line.text);
	cJSON_AddStringToObject(report, "sid", request.identity.sid);
	cJSON_AddStringToObject(report, "accountSid", request.identity.account_sid);
	cJSON_AddStringToObject(report, "account", sent->account);
	cJSON_AddBoolToObject(report, "namedPipes", request.named_pipes);
	cJSON_AddItemToObject(
		report, "environment",
		cJSON_CreateStringArray(request.environment.items, (int)request.environment.count));
}

os_error os_spawn(struct arena *arena, const struct child_request *request, struct os_child *child)
{
	os_error error = step("spawn", "");
	if (error != OS_OK || has_quirk("bad program"))
		return error != OS_OK ? error : 193;
	if (request->account &&
	    strcmp(request->password, member(all("passwords"), request->account)) != 0)
		return OS_DENIED;
	report_request(arena, request);
	const char *reset = member(process.command, "resets");
	if (reset)
		*file_find(reset)->acl = *file_find("C:/Temp")->acl;
	child->process = memcpy(arena_new(arena, struct child_request), request, sizeof(*request));
	process.handles++;
	return OS_OK;
}

os_error os_inspect(struct arena *arena, void *child_process, struct token_facts *facts)
{
	const struct child_request *request = child_process;
	const struct run_identity *identity = &request->identity;
	*facts = (struct token_facts){ .user = FAKE_USER };
	if (has_quirk("closed token"))
		return OS_DENIED;
	if (has_quirk("unconfined"))
		return step("inspect", "");
	if (request->confinement == CONFINE_ACCOUNT)
		facts->user = member(all("accounts"), request->account);
	if (request->confinement == CONFINE_WRITES)
		strings_add(arena, &facts->restricting, identity->sid);
	if (request->confinement == CONFINE_CONTAINER)
		facts->package = has_quirk("other package") ? SID_ALL_PACKAGES : identity->sid;
	facts->lpac = identity->lpac && !has_quirk("no LPAC");
	facts->capabilities = identity->capabilities;
	if (has_quirk("more capabilities"))
		strings_add(arena, &facts->capabilities, "S-1-15-3-1");
	return step("inspect", "");
}

os_error os_resume(const struct os_child *child)
{
	(void)child;
	os_error error = step("resume", "");
	if (error != OS_OK)
		return error;
	const cJSON *path;
	cJSON_ArrayForEach(path, cJSON_GetObjectItem(process.command, "creates"))
		file_create(path->valuestring, ENTRY_OTHER);
	cJSON_AddItemToObject(process.reply, "during", machine_snapshot());
	return OS_OK;
}

os_error os_wait(const struct os_child *child, uint32_t *status)
{
	(void)child;
	if (has_quirk("keeps running"))
		longjmp(process.stop, 1);
	*status = EXIT_STATUS;
	return step("wait", "");
}

void os_discard(const struct os_child *child)
{
	(void)child;
	process.handles--;
	step("discard", "");
}

os_error os_current_user(struct arena *arena, const char **sid)
{
	(void)arena;
	*sid = FAKE_USER;
	return step("current_user", "");
}

os_error os_create_account(const char *name, const char *password)
{
	os_error error =
		change("create_account", "accounts", name,
		       arena_printf(&machine.arena, "S-1-5-21-1-2-3-%u", 2000 + machine.serial++));
	if (error == OS_OK)
		cJSON_AddStringToObject(all("passwords"), name, password);
	return error;
}

os_error os_find_account(struct arena *arena, const char *name, const char **sid)
{
	const char *found = member(all("accounts"), name);
	os_error error = step("find_account", name);
	*sid = found ? arena_strdup(arena, found) : NULL;
	return error == OS_OK && !found ? OS_MISSING : error;
}

os_error os_remove_account(const char *name)
{
	/* Most names that removal tries do not exist, and one such step is like another. */
	if (!member(all("accounts"), name))
		return OS_OK;
	os_error error = change("remove_account", "accounts", name, NULL);
	if (error == OS_OK)
		cJSON_DeleteItemFromObject(all("passwords"), name);
	return error;
}

os_error os_seal(struct arena *arena, const char *secret, const char **sealed)
{
	*sealed = hex_of(arena, (const unsigned char *)secret, strlen(secret));
	return step("seal", "");
}

os_error os_unseal(struct arena *arena, const char *sealed, const char **secret)
{
	struct bytes plain = hex_bytes(arena, sealed);
	*secret = arena_strndup(arena, (const char *)plain.data, plain.size);
	return step("unseal", "");
}

os_error os_programs_folder(struct arena *arena, const char **path)
{
	(void)arena;
	*path = "C:/Program Files";
	return step("programs_folder", "");
}

os_error os_copy_self(const char *path)
{
	return os_replace_file(path, (struct bytes){ 0 });
}

static const char *key_of(const struct net_filter *filter)
{
	return hex_of(&machine.arena, filter->key, sizeof(filter->key));
}

os_error os_add_filters(const struct net_rules *rules)
{
	static const char *const layers[] = { "connect", "listen", "accept" };
	struct arena *arena = &machine.arena;
	const char *permit = arena_printf(arena, "permit %u-%u", rules->port_low, rules->port_high);
	os_error error = step("add_filters", "");
	for (size_t i = 0; error == OS_OK && i < rules->filter_count; i++) {
		const struct net_filter *filter = &rules->filters[i];
		cJSON_AddStringToObject(all("filters"), key_of(filter),
					arena_printf(arena, "%s %s v%d %s", filter->account_sid,
						     layers[filter->layer], filter->v6 ? 6 : 4,
						     filter->permit ? permit : "block"));
	}
	return error;
}

os_error os_find_filters(const struct net_rules *rules)
{
	os_error error = step("find_filters", "");
	for (size_t i = 0; error == OS_OK && i < rules->filter_count; i++)
		if (!member(all("filters"), key_of(&rules->filters[i])))
			return OS_MISSING;
	return error;
}

os_error os_remove_filters(const struct net_rules *rules)
{
	os_error error = step("remove_filters", "");
	for (size_t i = 0; error == OS_OK && all("filters")->child && i < rules->filter_count; i++)
		cJSON_DeleteItemFromObject(all("filters"), key_of(&rules->filters[i]));
	return error;
}

os_error os_random(unsigned char *bytes, size_t size)
{
	memset(bytes, 0, size);
	word_put(bytes, 4, machine.serial++);
	return step("random", "");
}

const char *os_explain(struct arena *arena, os_error error)
{
	return error == INJECTED ? "injected" : arena_printf(arena, "error %u", (unsigned)error);
}
