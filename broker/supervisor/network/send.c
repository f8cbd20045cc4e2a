#include "broker/supervisor/network/send.h"

#include "base/linux/fd.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/network/outgoing.h"
#include "broker/supervisor/network/proxied.h"
#include "broker/supervisor/reports/queries.h"
#include "broker/supervisor/reports/traps.h"

enum { LARGEST_MESSAGE = 1 << 20, LARGEST_CONTROL = 8192, MOST_PARTS = 1024 };

/* The kernel's layouts, which musl's structures only approximate. */
struct wire_part {
	uint64_t address, size;
};

struct wire_message {
	uint64_t name;
	uint32_t name_size;
	uint64_t parts, part_count, control, control_size;
	int32_t flags;
};

struct wire_batch_entry {
	struct wire_message message;
	uint32_t sent;
};

static bool needs_sending(const struct call_request *request, const struct socket_call *endpoint)
{
	const struct network *network = &request->supervisor->policy->ir->network;
	if (endpoint->type != SOCK_DGRAM)
		return false;
	return socket_is_inet(endpoint) ||
	       (endpoint->family == AF_UNIX && !network->allow_all_unix_sockets);
}

/*
 * Chromium learns each child's pid from a message, and hangs if it gets ours. The socket is looked at
 * again last, since a thread may have swapped it and then ended.
 */
static bool may_send_itself(struct call_request *request)
{
	struct socket_call again;
	return request->supervisor->plan->kernel.getfd_blocked ||
	       (caller_owns_descriptors(request) && !socket_open(request, &again) &&
		!needs_sending(request, &again));
}

/*
 * The receiver of a Unix datagram may ask who sent it. Where Landlock has no rule for a socket's path,
 * it lets one go only to the socket's peer or to a socket that this run made, whatever is swapped in.
 */
static bool landlock_judges(struct call_request *request, const struct socket_call *endpoint)
{
	const struct supervisor *supervisor = request->supervisor;
	const struct ir *ir = supervisor->policy->ir;
	struct socket_call again;
	return endpoint->family == AF_UNIX && (supervisor->plan->handled_fs & FS_RESOLVE_UNIX) &&
	       ir->network.allow_own_sockets && !ir_has_rule(ir, RULE_ALLOW_SOCKET) &&
	       !supervisor->plan->kernel.getfd_blocked &&
	       (!endpoint->length ||
		(endpoint->to_own && !supervisor->policy->place.run.in_session)) &&
	       caller_owns_descriptors(request) && !socket_open(request, &again) &&
	       again.family == AF_UNIX;
}

static int gather(struct call_request *request, struct outgoing *outgoing,
		  const struct wire_part *parts, size_t count)
{
	size_t total = 0;
	bool cut = false;
	for (size_t i = 0; i < count; i++) {
		if ((int64_t)parts[i].size < 0)
			return -EINVAL;
		cut |= parts[i].size > LARGEST_MESSAGE - total;
		total = cut ? LARGEST_MESSAGE : total + parts[i].size;
	}
	if (cut && outgoing->endpoint.type != SOCK_STREAM)
		return -EMSGSIZE;
	char *data = arena_alloc(request->arena, total + 1, 1);
	outgoing->data = (struct iovec){ data, total };
	outgoing->copied += total + outgoing->control_size + count * sizeof(*parts);
	int error = 0;
	for (size_t i = 0; !error && total; i++) {
		size_t size = parts[i].size < total ? parts[i].size : total;
		error = caller_read(request, parts[i].address, data, size);
		data += size;
		total -= size;
	}
	return error;
}

static int address_to(struct call_request *request, struct outgoing *outgoing, uint64_t name,
		      uint64_t size)
{
	struct socket_call *endpoint = &outgoing->endpoint;
	int error = socket_read_address(request, endpoint, name, size);
	if (socket_is_inet(endpoint) && endpoint->type == SOCK_STREAM)
		endpoint->length = 0; /* unused without Fast Open, and we have not judged it */
	bool leads_somewhere = endpoint->type == SOCK_DGRAM &&
			       (socket_is_inet(endpoint) || endpoint->family == AF_UNIX);
	/* The kernel gives a Unix datagram with an empty address to the socket's peer. */
	if (error || !leads_somewhere || (endpoint->family == AF_UNIX && !endpoint->length))
		return error;
	return proxy_takes(request, endpoint) ? proxied_calls->lookup(request, endpoint)
					      : socket_permit_peer(request, endpoint);
}

/* Leaves *outgoing NULL if the kernel may go on with the call. */
static int begin(struct call_request *request, struct outgoing **outgoing)
{
	struct outgoing *made = arena_new(request->arena, struct outgoing);
	int error = socket_open(request, &made->endpoint);
	made->flags = request->flags;
	if (!error && (needs_sending(request, &made->endpoint) || !may_send_itself(request)))
		*outgoing = made;
	bool uncopied = request->blind || error == -EISCONN;
	return uncopied && request->supervisor->plan->kernel.getfd_blocked ? 0 : error;
}

long handle_sendto(struct call_request *request)
{
	struct outgoing *outgoing = NULL;
	int error = begin(request, &outgoing);
	if (error || !outgoing)
		return error ? error : REPLY_CONTINUE;
	struct wire_part part = { request_value(request, 0), request_value(request, 1) };
	error = address_to(request, outgoing, request_value(request, 3), request_value(request, 4));
	if (!error && landlock_judges(request, &outgoing->endpoint))
		return REPLY_CONTINUE;
	if (!error)
		error = gather(request, outgoing, &part, 1);
	return error ? error : deliver_message(request, outgoing);
}

static bool is_addressed(const struct wire_message *message)
{
	return message->name && message->name_size;
}

static int read_contents(struct call_request *request, struct outgoing *outgoing,
			 const struct wire_message *message)
{
	if (message->part_count > MOST_PARTS || message->control_size > LARGEST_CONTROL)
		return message->part_count > MOST_PARTS ? -EMSGSIZE : -ENOBUFS;
	struct wire_part *parts =
		arena_array(request->arena, struct wire_part, message->part_count);
	outgoing->control_size = message->control_size;
	outgoing->control = arena_alloc(request->arena, message->control_size + 1, 1);
	int error =
		caller_read(request, message->parts, parts, message->part_count * sizeof(*parts));
	if (!error)
		error = gather(request, outgoing, parts, message->part_count);
	if (!error)
		error = caller_read(request, message->control, outgoing->control,
				    message->control_size);
	return error ? error : control_translate(request, outgoing);
}

static long send_message(struct call_request *request, struct outgoing *outgoing,
			 const struct wire_message *message)
{
	/* The kernel cuts an overlong name down to size, here alone. */
	size_t longest = sizeof(struct sockaddr_storage);
	size_t name_size =
		(int32_t)message->name_size > (int32_t)longest ? longest : message->name_size;
	long result = 0;
	outgoing->endpoint.length = 0;
	if (is_addressed(message))
		result = address_to(request, outgoing, message->name, name_size);
	else if (socket_would_bind_itself(&outgoing->endpoint))
		result = -EDESTADDRREQ;
	if (!result && !outgoing->size_address && landlock_judges(request, &outgoing->endpoint))
		return REPLY_CONTINUE;
	if (!result)
		result = read_contents(request, outgoing, message);
	return result ? result : deliver_message(request, outgoing);
}

long handle_sendmsg(struct call_request *request)
{
	struct wire_message message;
	struct outgoing *outgoing = NULL;
	int error = begin(request, &outgoing);
	if (error || !outgoing)
		return error ? error : REPLY_CONTINUE;
	error = caller_read(request, request_value(request, 0), &message, sizeof(message));
	/* We could not copy the descriptors that it may carry. */
	if (!error && request->supervisor->plan->kernel.getfd_blocked &&
	    outgoing->endpoint.family == AF_UNIX && !is_addressed(&message))
		return REPLY_CONTINUE;
	return error ? error : send_message(request, outgoing, &message);
}

static long send_entry(struct call_request *request, struct outgoing *outgoing, uint64_t address)
{
	struct wire_message message;
	size_t held = request->held_count;
	outgoing->size_address = address + offsetof(struct wire_batch_entry, sent);
	long result = caller_read(request, address, &message, sizeof(message));
	if (!result) {
		outgoing->flags = request->flags | (message.flags & MSG_EOR);
		result = send_message(request, outgoing, &message);
	}
	while (request->held_count > held)
		close(request->held[--request->held_count]);
	return result < 0 ? result : deliver_size(request, outgoing, (size_t)result);
}

/* A batch may be cut short, so stopping at some size keeps memory bounded. */
long handle_sendmmsg(struct call_request *request)
{
	struct outgoing *outgoing = NULL;
	long error = begin(request, &outgoing);
	if (error || !outgoing)
		return error ? error : REPLY_CONTINUE;
	long count = (uint32_t)request_value(request, 1);
	long done = 0;
	while (!error && done < count && done < MOST_PARTS && outgoing->copied < LARGEST_MESSAGE) {
		outgoing->follows_others = done;
		error = send_entry(request, outgoing,
				   request_value(request, 0) +
					   (size_t)done * sizeof(struct wire_batch_entry));
		done += !error;
		/* A stream would have a hole if the next message followed part of this one. */
		if (!error && outgoing->data.iov_len)
			break;
	}
	if (done && request->denial.subject.name && traps_wanted(request) &&
	    !queries_open(request->supervisor)) {
		identity_pause(request);
		traps_report(request);
	}
	return done ? done : error;
}
