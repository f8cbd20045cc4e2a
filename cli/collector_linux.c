#include "cli/collector.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "base/host.h"
#include "base/json.h"
#include "base/posix/descriptors.h"
#include "base/posix/passing.h"
#include "broker/proxy/key_sources.h"
#include "policy/git/settings.h"

/* The socket holds fewer packets than one turn takes, so a last turn misses none. */
enum { MOST_TALLIED = 2000, MOST_A_TURN = 4096, MOST_LINES = 6, MOST_NAMED = 10 };
enum { LONGEST_LIST = 1000, QUIET_MS = 5000 };

static struct tally tally_new(struct arena *arena)
{
	struct tally tally = { 0 };
	for (int class = 0; class < CLASSES; class ++)
		tally.seen[class].arena = arena;
	return tally;
}

static struct event event_at(const char *packet)
{
	struct event event = { .operation = packet };
	event.subject = strchr(event.operation, 0) + 1;
	event.program = strchr(event.subject, 0) + 1;
	event.why = strchr(event.program, 0) + 1;
	return event;
}

static void tally_add(struct tally *tally, const char *packet, size_t size)
{
	bool to_host = !strcmp(packet, "connect") && !strchr("/@", *event_at(packet).subject);
	enum event_class class = !strcmp(packet, EVENT_REACHED)             ? CLASS_REACHED
				 : to_host || !strcmp(packet, EVENT_LOOKUP) ? CLASS_NETWORK
				 : !strcmp(packet, "read")                  ? CLASS_READ
									    : CLASS_OTHER;
	struct keyset *seen = &tally->seen[class];
	if (seen->count == MOST_TALLIED && !keyset_has(seen, packet, size)) {
		tally->omitted[class]++;
		return;
	}
	struct tallied *entry = keyset_value(seen, packet, size, sizeof(*entry));
	if (!entry->count++)
		entry->event = event_at(keyset_text(seen, seen->count - 1));
}

struct group {
	struct event first;
	struct keyset subjects;
};

static void describe_group(struct text *out, const struct group *group, const char *opening)
{
	const struct keyset *subjects = &group->subjects;
	struct text line = { .arena = out->arena };
	bool is_note = !strcmp(group->first.operation, EVENT_NOTE);
	if (!is_note)
		text_printf(&line, "denied %s ", group->first.operation);
	size_t named = 0;
	for (; named < subjects->count && named < MOST_NAMED && line.length < LONGEST_LIST; named++)
		text_printf(&line, "%s%.1000s", named ? ", " : "", keyset_text(subjects, named));
	if (subjects->count > named)
		text_printf(&line, ", and %zu more", subjects->count - named);
	if (!is_note)
		text_printf(&line, ": %.1000s", group->first.why);
	text_printf(out, "%s%s\n", opening, text_visible(out->arena, line.data));
}

void tally_describe(struct text *out, const struct tally *tally, const char *opening, bool probes)
{
	struct keyset groups = { .arena = out->arena };
	size_t more = 0;
	for (int class = CLASS_NETWORK; class < CLASSES; class ++) {
		size_t first = groups.count;
		for (size_t i = 0; i < tally->seen[class].count; i++) {
			struct event event =
				((struct tallied *)tally->seen[class].values[i])->event;
			if (!probes && text_starts_with(event.subject, "address family"))
				continue;
			const char *key =
				arena_printf(out->arena, "%d %s %s", class, event.operation,
					     *event.why ? event.why : event.subject);
			struct group *group =
				keyset_value(&groups, key, strlen(key), sizeof(*group));
			if (!group->subjects.arena)
				*group = (struct group){ event, { .arena = out->arena } };
			keyset_add_text(&group->subjects, event.subject);
		}
		for (size_t i = first; i < groups.count; i++)
			if (i - first < MOST_LINES)
				describe_group(out, groups.values[i], opening);
			else
				more += ((struct group *)groups.values[i])->subjects.count;
		more += tally->omitted[class];
	}
	if (more)
		text_printf(out, "%sand %zu more denials\n", opening, more);
}

/* The supervisor has put the name that was opened into the socket. A hook's event is any but one. */
static void tell_model(struct collection *collection, int socket)
{
	char name[64] = "";
	struct text notes = { .arena = &collection->scratch }, hook = notes;
	(void)recv(socket, name, sizeof(name) - 1, MSG_DONTWAIT);
	tally_describe(&notes, &collection->news, "[sandbox] ", false);
	if (notes.length) {
		text_add(&notes,
			 "[sandbox] Only the user can change what the sandbox denies, and more "
			 "privileges would not help. Do not try another way to get it. If the task "
			 "needs it, tell the user what was denied, and what they can do.\n");
		json_begin_object(&hook, NULL);
		json_begin_object(&hook, "hookSpecificOutput");
		json_string(&hook, "hookEventName", name);
		json_string(&hook, "additionalContext", notes.data);
		json_end_object(&hook);
		json_end_object(&hook);
		const struct text *reply = strcmp(name, "notes") ? &hook : &notes;
		(void)send(socket, reply->data, reply->length, MSG_DONTWAIT | MSG_NOSIGNAL);
	}
	arena_free(&collection->scratch);
	collection->news = tally_new(&collection->scratch);
}

void collector_reject(struct collector *collector, const char *operation, const char *subject)
{
	if (!collector)
		return;
	struct keyset *rejected = &((struct collection *)collector)->rejected;
	keyset_add_text(rejected, arena_printf(rejected->arena, "%s %s", operation, subject));
}

/* Read only now, when every other process has been forked, since these files hold logins. */
static const char *users_registries(const struct collection *collection, struct arena *arena)
{
	struct strings mends = collection->launch.options.mends, names = { 0 }, texts = { 0 };
	struct text hosts = { .arena = collection->invocation->arena };
	struct bytes text;
	for (size_t i = 0; i < mends.count && collection->place.home; i++)
		if (text_starts_with(mends.items[i], "registries "))
			names = text_split(arena, mends.items[i], " ");
	for (size_t i = 1; i < names.count; i++)
		if (!git_read_file(
			    arena,
			    arena_printf(arena, "%s%s", collection->place.home, names.items[i]),
			    &text) &&
		    text.size)
			strings_add(arena, &texts, (const char *)text.data);
	struct vault found = registries_read(arena, texts, (char *[]){ NULL });
	text_add(&hosts, "registries");
	for (size_t i = 0; i < found.count; i++)
		text_printf(&hosts, " .%s", endpoint_text(arena, &found.items[i].rule.endpoint));
	return hosts.data;
}

/* Adds what only the front knows to the reason, which ends the packet. Gives the new size. */
static size_t amend(struct collection *collection, char *packet)
{
	struct arena arena = { 0 };
	struct event event = event_at(packet);
	const char *why = arena_strdup(&arena, event.why);
	if (keyset_has_text(&collection->rejected,
			    arena_printf(&arena, "%s %s", event.operation, event.subject))) {
		why = "the user rejected it";
	} else if (!strcmp(packet, "connect") && text_starts_with(why, "no rule")) {
		if (!collection->registries)
			collection->registries = users_registries(collection, &arena);
		struct strings mends = { 0 };
		strings_add(&arena, &mends, collection->registries);
		why = arena_printf(&arena, "%s%s", why,
				   mending_clause(&arena, mends, event.subject));
	}
	size_t start = (size_t)(event.why - packet);
	snprintf(packet + start, LONGEST_EVENT - start, "%s", why);
	arena_free(&arena);
	return start + strlen(event.why) + 1;
}

static void take(struct collector *collector)
{
	struct collection *collection = (struct collection *)collector;
	char packet[LONGEST_EVENT];
	for (int turn = 0; turn < MOST_A_TURN; turn++) {
		AUTO_CLOSE int reader = -1;
		ssize_t size = recv(collector->socket, packet, 2, MSG_DONTWAIT | MSG_PEEK);
		if (size == 1 &&
		    descriptor_receive(collector->socket, &(uint8_t){ 0 }, &reader, 0)) {
			tell_model(collection, reader);
			continue;
		}
		if (size <= 1 || recv(collector->socket, packet, sizeof(packet), 0) <= 0)
			return;
		size_t amended = amend(collection, packet);
		tally_add(&collection->all, packet, amended);
		tally_add(&collection->news, packet, amended);
	}
}

static int end(struct collector *collector, int status, bool others_remain,
	       const struct failure *failure)
{
	struct ending ending = { status, others_remain, failure };
	/* A job that asked for a receipt must not pass without one. */
	return receipt_end((struct collection *)collector, ending) || status ? status : 1 << 8;
}

bool collector_start(const struct invocation *invocation, struct launch *launch,
		     struct failure *failure)
{
	struct arena *arena = invocation->arena;
	struct collection *collection = arena_new(arena, struct collection);
	int pair[2];
	reserve_closed_streams();
	/* We keep both ends, so the socket never reads as closed. */
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return fail(failure, CODE_SUPERVISE_FAILED, "cannot start the command: %s",
			    strerror(errno));
	*collection = (struct collection){ .collector = { pair[0], take, end },
					   .invocation = invocation,
					   .rejected.arena = arena,
					   .all = tally_new(arena),
					   .news = tally_new(&collection->scratch) };
	launch->options.events = pair[1];
	launch->options.summed_up = invocation->short_form && launch->options.readable;
	/* A brief command's denials would be printed again a moment later. */
	if (launch->options.summed_up && !invocation->starts_commands)
		launch->options.quiet_until = host_now_ms() + QUIET_MS;
	collection->launch = *launch;
	launch->collector = &collection->collector;
	return system_place(arena, &collection->place, failure) &&
	       (!invocation->report || receipt_begin(collection, launch, failure));
}
