/*
 * Datagrams sent to an address. Any other send continues in the kernel: the plan allows a datagram
 * socket only where Landlock would refuse an address that was swapped in afterwards.
 */
#include <string.h>
#include <sys/syscall.h>

#include "runtime/linux/supervisor/sockets.h"

enum { LARGEST_DATAGRAM = 1 << 20, LARGEST_CONTROL = 8192, MOST_PARTS = 1024, MOST_PASSED = 253 };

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

struct wire_control {
	uint64_t size;
	int32_t level, type;
};

struct datagram {
	struct socket_call endpoint;
	struct iovec data;
	unsigned char *control;
	size_t control_size;
	int flags;
	uint64_t size_address;   /* where sendmmsg wants this one's size */
	bool follows_others;     /* so the batch can end here instead of waiting */
	int passed[MOST_PASSED]; /* our copies of the descriptors that it carries */
	size_t passed_count;
};

static bool needs_sending(const struct request *request, const struct socket_call *endpoint)
{
	const struct network *network = &request->supervisor->policy->ir->network;
	if (endpoint->type != SOCK_DGRAM)
		return false;
	return socket_is_inet(endpoint) ||
	       (endpoint->family == AF_UNIX && !network->allow_all_unix_sockets);
}

static int gather(struct request *request, struct datagram *datagram, const struct wire_part *parts,
		  size_t count)
{
	size_t total = 0;
	for (size_t i = 0; i < count; i++) {
		if (parts[i].size > LARGEST_DATAGRAM - total)
			return -EMSGSIZE;
		total += parts[i].size;
	}
	char *data = arena_alloc(request->arena, total + 1, 1);
	datagram->data = (struct iovec){ data, total };
	int error = 0;
	for (size_t i = 0; !error && i < count; data += parts[i++].size)
		error = caller_read(request, parts[i].address, data, parts[i].size);
	return error;
}

/* Sent by us, the numbers would name our descriptors: the listener among them. */
static int translate_rights(struct request *request, struct datagram *datagram, unsigned char *data,
			    size_t size)
{
	for (size_t at = 0; at + sizeof(int) <= size; at += sizeof(int)) {
		int fd;
		memcpy(&fd, data + at, sizeof(fd));
		fd = datagram->passed_count < MOST_PASSED ? caller_descriptor(request, fd)
							  : -EINVAL;
		if (fd < 0)
			return fd;
		datagram->passed[datagram->passed_count++] = fd;
		memcpy(data + at, &fd, sizeof(fd));
	}
	return 0;
}

/* Source routes and a chosen interface could carry a loopback packet off the machine. */
static bool is_harmless(struct wire_control header, const unsigned char *data, size_t size)
{
	enum { LOOPBACK_INDEX = 1, V6_INDEX_OFFSET = 16 };
	bool v4_info = header.level == IPPROTO_IP && header.type == IP_PKTINFO;
	bool v6_info = header.level == IPPROTO_IPV6 && header.type == IPV6_PKTINFO;
	size_t offset = v6_info ? V6_INDEX_OFFSET : 0;
	unsigned index = UINT_MAX;
	if ((v4_info || v6_info) && size >= offset + sizeof(index))
		memcpy(&index, data + offset, sizeof(index));
	if (header.level == IPPROTO_IP)
		return header.type == IP_TOS || header.type == IP_TTL || index <= LOOPBACK_INDEX;
	if (header.level == IPPROTO_IPV6)
		return header.type == IPV6_TCLASS || header.type == IPV6_HOPLIMIT ||
		       index <= LOOPBACK_INDEX;
	return true;
}

/* The kernel would check the claim against our real and saved ids, which are still root's. */
static int translate_credentials(const struct request *request, unsigned char *data, size_t size)
{
	struct ucred claim;
	if (size != sizeof(claim))
		return -EINVAL;
	memcpy(&claim, data, sizeof(claim));
	memcpy(data, &request->supervisor->pid, sizeof(pid_t));
	if (!request->switched)
		return 0;
	const struct status *caller = request->status;
	bool user = claim.uid == caller->uid || claim.uid == caller->euid ||
		    (caller->capabilities & CAPABILITY_BIT(SETUID));
	bool group = claim.gid == caller->gid || claim.gid == caller->egid ||
		     (caller->capabilities & CAPABILITY_BIT(SETGID));
	return user && group ? 0 : -EPERM;
}

/* Unless told otherwise, the kernel gives the receiver our real ids. A later claim overrides this. */
static void prepend_credentials(struct request *request, struct datagram *datagram)
{
	const struct status *own = &request->supervisor->own;
	const struct status *caller = request->status;
	struct ucred ids = { request->supervisor->pid,
			     caller->uid == own->uid ? caller->uid : caller->euid,
			     caller->gid == own->gid ? caller->gid : caller->egid };
	struct wire_control header = { CMSG_LEN(sizeof(ids)), SOL_SOCKET, SCM_CREDENTIALS };
	size_t space = CMSG_SPACE(sizeof(ids));
	unsigned char *control = arena_alloc(request->arena, space + datagram->control_size, 1);
	memcpy(control, &header, sizeof(header));
	memcpy(control + sizeof(header), &ids, sizeof(ids));
	if (datagram->control_size)
		memcpy(control + space, datagram->control, datagram->control_size);
	datagram->control = control;
	datagram->control_size += space;
}

static int translate_control(struct request *request, struct datagram *datagram)
{
	struct wire_control header;
	for (size_t at = 0; at + sizeof(header) <= datagram->control_size;) {
		memcpy(&header, datagram->control + at, sizeof(header));
		if (header.size < sizeof(header) || header.size > datagram->control_size - at)
			return -EINVAL;
		unsigned char *data = datagram->control + at + sizeof(header);
		size_t size = header.size - sizeof(header);
		int error = is_harmless(header, data, size) ? 0 : -EACCES;
		if (header.level == SOL_SOCKET && header.type == SCM_RIGHTS)
			error = translate_rights(request, datagram, data, size);
		if (header.level == SOL_SOCKET && header.type == SCM_CREDENTIALS)
			error = translate_credentials(request, data, size);
		if (error)
			return error;
		at += (header.size + 7) & ~(uint64_t)7;
	}
	return 0;
}

static void drop_passed(struct datagram *datagram)
{
	while (datagram->passed_count)
		close(datagram->passed[--datagram->passed_count]);
}

static long transmit(struct datagram *datagram, int flags)
{
	struct msghdr message = { .msg_name = &datagram->endpoint.address,
				  .msg_namelen = datagram->endpoint.length,
				  .msg_iov = &datagram->data,
				  .msg_iovlen = 1,
				  .msg_control = datagram->control,
				  .msg_controllen = (socklen_t)datagram->control_size };
	/* Zero-copy would have the kernel read our buffer after we have reused it. */
	flags = (datagram->flags | flags | MSG_NOSIGNAL) & ~MSG_ZEROCOPY;
	return result_of(syscall(SYS_sendmsg, datagram->endpoint.fd, &message, flags));
}

static long transmit_slowly(const struct supervisor *supervisor, uint64_t id, void *payload)
{
	struct datagram *datagram = payload;
	(void)supervisor;
	(void)id;
	long result = transmit(datagram, 0);
	return result >= 0 && datagram->size_address ? 1 : result;
}

static bool would_wait(const struct datagram *datagram, long result)
{
	return result == -EAGAIN && !(datagram->flags & MSG_DONTWAIT) &&
	       socket_blocks(&datagram->endpoint);
}

static int report_size(struct request *request, const struct datagram *datagram)
{
	uint32_t size = (uint32_t)datagram->data.iov_len;
	return datagram->size_address
		       ? caller_write(request, datagram->size_address, &size, sizeof(size))
		       : 0;
}

static long deliver(struct request *request, struct datagram *datagram)
{
	if (request->switched && datagram->endpoint.family == AF_UNIX)
		prepend_credentials(request, datagram);
	long result = transmit(datagram, MSG_DONTWAIT);
	if (!would_wait(datagram, result) || datagram->follows_others)
		return result;
	/* A datagram goes whole or not at all, so its size is known before the wait. */
	int error = report_size(request, datagram);
	if (error)
		return error;
	for (; datagram->passed_count; datagram->passed_count--)
		if (request_hold(request, datagram->passed[datagram->passed_count - 1]) < 0) {
			datagram->passed_count--;
			return -EAGAIN;
		}
	return job_start(request, transmit_slowly, datagram);
}

static int address_to(struct request *request, struct datagram *datagram, uint64_t name,
		      uint64_t size)
{
	int error = socket_read_address(request, &datagram->endpoint, name, size);
	return error ? error : socket_permit_peer(request, &datagram->endpoint);
}

/* Leaves *datagram NULL if the kernel may go on with the call. */
static int begin(struct request *request, struct datagram **datagram)
{
	struct datagram *made = arena_new(request->arena, struct datagram);
	int error = socket_open(request, &made->endpoint);
	made->flags = request->flags;
	*datagram = !error && needs_sending(request, &made->endpoint) ? made : NULL;
	return request->blind ? 0 : error;
}

long handle_sendto(struct request *request)
{
	struct datagram *datagram = NULL;
	int error = begin(request, &datagram);
	if (error || !datagram || !(uint32_t)value_argument(request, 4))
		return error ? error : REPLY_CONTINUE;
	struct wire_part part = { value_argument(request, 0), value_argument(request, 1) };
	error = address_to(request, datagram, value_argument(request, 3),
			   value_argument(request, 4));
	if (!error)
		error = gather(request, datagram, &part, 1);
	return error ? error : deliver(request, datagram);
}

static bool is_addressed(const struct wire_message *message)
{
	return message->name && message->name_size;
}

static int read_contents(struct request *request, struct datagram *datagram,
			 const struct wire_message *message)
{
	if (message->part_count > MOST_PARTS || message->control_size > LARGEST_CONTROL)
		return message->part_count > MOST_PARTS ? -EMSGSIZE : -ENOBUFS;
	struct wire_part *parts =
		arena_array(request->arena, struct wire_part, message->part_count);
	datagram->control_size = message->control_size;
	datagram->control = arena_alloc(request->arena, message->control_size + 1, 1);
	int error =
		caller_read(request, message->parts, parts, message->part_count * sizeof(*parts));
	if (!error)
		error = gather(request, datagram, parts, message->part_count);
	if (!error)
		error = caller_read(request, message->control, datagram->control,
				    message->control_size);
	return error ? error : translate_control(request, datagram);
}

static long send_message(struct request *request, struct datagram *datagram,
			 const struct wire_message *message)
{
	datagram->endpoint.length = 0;
	long result = is_addressed(message)
			      ? address_to(request, datagram, message->name, message->name_size)
			      : 0;
	if (!result)
		result = read_contents(request, datagram, message);
	if (!result)
		result = deliver(request, datagram);
	if (result != REPLY_SENT)
		drop_passed(datagram);
	return result;
}

long handle_sendmsg(struct request *request)
{
	struct wire_message message;
	struct datagram *datagram = NULL;
	if (caller_read(request, value_argument(request, 0), &message, sizeof(message)) ||
	    !(is_addressed(&message) || message.control_size))
		return REPLY_CONTINUE;
	int error = begin(request, &datagram);
	/* Control data can send even a connected UDP socket's datagram out of another interface. */
	if (error || !datagram || !(is_addressed(&message) || socket_is_inet(&datagram->endpoint)))
		return error ? error : REPLY_CONTINUE;
	return send_message(request, datagram, &message);
}

static long send_entry(struct request *request, struct datagram *datagram, uint64_t address)
{
	struct wire_message message;
	size_t held = request->held_count;
	datagram->size_address = address + offsetof(struct wire_batch_entry, sent);
	long result = caller_read(request, address, &message, sizeof(message));
	if (!result)
		result = send_message(request, datagram, &message);
	while (request->held_count > held)
		close(request->held[--request->held_count]);
	return result < 0 ? result : report_size(request, datagram);
}

/* A batch may be cut short, so stopping at some size keeps memory bounded. */
long handle_sendmmsg(struct request *request)
{
	struct datagram *datagram = NULL;
	long error = begin(request, &datagram);
	if (error || !datagram)
		return error ? error : REPLY_CONTINUE;
	long count = (uint32_t)value_argument(request, 1);
	long done = 0;
	for (size_t used = 0;
	     !error && done < count && done < MOST_PARTS && used < LARGEST_DATAGRAM;) {
		datagram->follows_others = done;
		error = send_entry(request, datagram,
				   value_argument(request, 0) +
					   (size_t)done * sizeof(struct wire_batch_entry));
		done += !error;
		used += datagram->data.iov_len + datagram->control_size;
	}
	if (done && request->denial.subject.name && traps_wanted(request) &&
	    !queries_open(request->supervisor)) {
		identity_pause(request);
		traps_report(request);
	}
	return done ? done : error;
}
