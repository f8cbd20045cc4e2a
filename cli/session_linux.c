/* `run --session` and the `session` commands. */
#include <sys/stat.h>

#include "base/posix/descriptors.h"
#include "broker/supervisor/files/holds.h"
#include "cli/document.h"
#include "project/session/client.h"
#include "runtime/system.h"

bool session_join(struct arena *arena, struct launch *launch, struct failure *failure)
{
	struct run_options *options = &launch->options;
	struct session_client client;
	reserve_closed_streams();
	if (!backend_can_serve(arena, launch, failure) ||
	    !session_enter(arena, launch, &client, failure))
		return false;
	close(client.server);
	futimens(client.file, NULL);
	launch->facts.in_session = true;
	options->session.file = client.file;
	options->session.temp =
		*client.header.temp ? arena_strdup(arena, client.header.temp) : NULL;
	return true;
}

static void describe_member(void *out, pid_t pid, int member)
{
	(void)member;
	json_number(out, NULL, pid);
}

static void describe(struct text *out, const struct session_client *client)
{
	const struct session_header *header = &client->header;
	json_begin_object(out, NULL);
	json_string(out, "name", header->name);
	json_string(out, "temp", *header->temp ? header->temp : NULL);
	json_number(out, "started", header->started);
	if (header->owner)
		json_number(out, "owner", header->owner);
	else
		json_string(out, "owner", NULL);
	json_begin_array(out, "processes");
	session_file_each_member(client->file, describe_member, out);
	json_end_array(out);
	json_end_object(out);
}

int command_session_list(const struct invocation *invocation, struct failure *failure)
{
	struct arena *arena = invocation->arena;
	struct strings names = session_names(arena);
	struct text out = document_begin(arena);
	json_begin_array(&out, "sessions");
	for (size_t i = 0; i < names.count; i++) {
		struct session_client client;
		if (session_open(arena, names.items[i], &client, failure) == SESSION_OPEN)
			describe(&out, &client);
		session_close(&client);
	}
	json_end_array(&out);
	return document_finish(&out, 0, failure);
}

int command_session_end(const struct invocation *invocation, struct failure *failure)
{
	const char *name = invocation->operands.items[0];
	struct session_client client;
	if (!session_name_check(name, failure))
		return COMMAND_FAILED;
	enum session_result result = session_open(invocation->arena, name, &client, failure);
	struct text out = document_begin(invocation->arena);
	json_begin_array(&out, "ended");
	if (result == SESSION_OPEN)
		describe(&out, &client);
	json_end_array(&out);
	bool ended = result == SESSION_ABSENT ||
		     (result == SESSION_OPEN && session_end(&client, failure));
	session_close(&client);
	return ended ? document_finish(&out, 0, failure) : COMMAND_FAILED;
}

int command_session_hold(const struct invocation *invocation, struct failure *failure)
{
	struct arena *arena = invocation->arena;
	const char *path = invocation->operands.items[0];
	struct place place;
	if (!system_place(arena, &place, failure) || !holds_take(arena, place, path, failure))
		return COMMAND_FAILED;
	struct text out = document_begin(arena);
	json_string(&out, "held", path);
	int status = document_finish(&out, 0, failure);
	for (char ignored; !status && read(STDIN_FILENO, &ignored, 1) > 0;)
		continue;
	return status;
}
