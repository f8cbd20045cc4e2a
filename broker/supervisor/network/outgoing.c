#include "broker/supervisor/network/outgoing.h"

#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/linux/fd.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/core/jobs.h"
#include "broker/supervisor/network/datagrams.h"
#include "broker/supervisor/network/socket_copies.h"

enum { LARGEST_DATAGRAM = 65507 };

/* The kernel's layout, which musl's structure only approximates. */
struct wire_control {
	uint64_t size;
	int32_t level, type;
};

/* Sent by us, the numbers would name our descriptors: the listener among them. */
static int translate_rights(struct call_request *request, unsigned char *data, size_t size,
			    size_t *passed)
{
	for (size_t at = 0; at + sizeof(int) <= size; at += sizeof(int)) {
		int fd;
		memcpy(&fd, data + at, sizeof(fd));
		if (++*passed > MOST_PASSED)
			return -EINVAL;
		fd = request_hold(request, caller_descriptor(request, fd));
		if (fd < 0)
			return fd;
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
static int translate_credentials(const struct call_request *request, unsigned char *data,
				 size_t size)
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

/* Unless told otherwise, the kernel gives the receiver our real ids. */
static void control_add_credentials(struct call_request *request, struct outgoing *outgoing)
{
	const struct status *own = identity_own(request->supervisor);
	const struct status *caller = request->status;
	struct ucred ids;
	if (outgoing->claim)
		memcpy(&ids, outgoing->claim, sizeof(ids));
	else
		ids = (struct ucred){ request->supervisor->pid,
				      caller->uid == own->uid ? caller->uid : caller->euid,
				      caller->gid == own->gid ? caller->gid : caller->egid };
	struct wire_control header = { CMSG_LEN(sizeof(ids)), SOL_SOCKET, SCM_CREDENTIALS };
	size_t space = CMSG_SPACE(sizeof(ids));
	unsigned char *control = arena_alloc(request->arena, space + outgoing->control_size, 1);
	memcpy(control, &header, sizeof(header));
	memcpy(control + sizeof(header), &ids, sizeof(ids));
	if (outgoing->control_size)
		memcpy(control + space, outgoing->control, outgoing->control_size);
	outgoing->control = control;
	outgoing->control_size += space;
	outgoing->credentials_size = space;
}

int control_translate(struct call_request *request, struct outgoing *outgoing)
{
	struct wire_control header;
	size_t passed = 0;
	outgoing->claim = NULL;
	bool routed = socket_is_inet(&outgoing->endpoint) && outgoing->endpoint.type == SOCK_DGRAM;
	for (size_t at = 0; at + sizeof(header) <= outgoing->control_size;) {
		memcpy(&header, outgoing->control + at, sizeof(header));
		if (header.size < sizeof(header) || header.size > outgoing->control_size - at)
			return -EINVAL;
		unsigned char *data = outgoing->control + at + sizeof(header);
		size_t size = header.size - sizeof(header);
		int error = !routed || is_harmless(header, data, size) ? 0 : -EACCES;
		if (header.level == SOL_SOCKET && header.type == SCM_RIGHTS)
			error = translate_rights(request, data, size, &passed);
		if (header.level == SOL_SOCKET && header.type == SCM_CREDENTIALS) {
			error = translate_credentials(request, data, size);
			outgoing->claim = data;
		}
		if (error)
			return error;
		at += (header.size + 7) & ~(uint64_t)7;
	}
	return 0;
}

/* Descriptors go with the first byte alone. */
static void advance(struct outgoing *outgoing, size_t count)
{
	outgoing->data.iov_base = (char *)outgoing->data.iov_base + count;
	outgoing->data.iov_len -= count;
	outgoing->sent += count;
	outgoing->control_size = outgoing->credentials_size;
}

static long transmit(const struct call_request *request, struct outgoing *outgoing, int flags)
{
	struct msghdr message = { .msg_name = &outgoing->endpoint.address,
				  .msg_namelen = outgoing->endpoint.length,
				  .msg_iov = &outgoing->data,
				  .msg_iovlen = 1,
				  .msg_control = outgoing->control,
				  .msg_controllen = (socklen_t)outgoing->control_size };
	/* Zero-copy would have the kernel read our buffer after we have reused it. */
	flags = (outgoing->flags | flags | MSG_NOSIGNAL) & ~MSG_ZEROCOPY;
	long result = result_of(syscall(SYS_sendmsg, outgoing->sender, &message, flags));
	if (result > 0)
		advance(outgoing, (size_t)result);
	if (outgoing->sent)
		return (long)outgoing->sent;
	if (result == -EPIPE && outgoing->endpoint.type == SOCK_STREAM &&
	    !(outgoing->flags & MSG_NOSIGNAL) &&
	    call_is_waiting(request->supervisor, request->notification->id))
		syscall(SYS_tkill, request->tid, SIGPIPE);
	return result;
}

static long transmit_slowly(const struct call_request *request, void *payload)
{
	struct outgoing *outgoing = payload;
	long result = transmit(request, outgoing, 0);
	return result >= 0 && outgoing->size_address ? 1 : result;
}

static bool would_wait(const struct outgoing *outgoing, long result)
{
	bool unfinished = result > 0 && outgoing->data.iov_len && !outgoing->size_address;
	return (result == -EAGAIN || unfinished) && !outgoing->follows_others &&
	       !(outgoing->flags & MSG_DONTWAIT) && socket_blocks(&outgoing->endpoint);
}

int deliver_size(struct call_request *request, const struct outgoing *outgoing, size_t size)
{
	uint32_t word = (uint32_t)size;
	return caller_write(request, outgoing->size_address, &word, sizeof(word));
}

/* A job cannot write to the caller. A datagram goes whole or not at all, and so does one byte. */
static int promise_size(struct call_request *request, struct outgoing *outgoing)
{
	if (outgoing->endpoint.type == SOCK_STREAM && outgoing->data.iov_len)
		outgoing->data.iov_len = 1;
	return deliver_size(request, outgoing, outgoing->data.iov_len);
}

/*
 * The kernel sends nothing to port 0, and nobody would have read this. But a socket that is connected
 * there, and so shows no peer, waits for its refusal. One that is mapped to IPv4 cannot send for that.
 */
static long send_to_closed_port(struct outgoing *outgoing)
{
	size_t size = outgoing->data.iov_len;
	int fd = outgoing->endpoint.fd;
	if (size > LARGEST_DATAGRAM)
		return -EMSGSIZE;
	if (getpeername(fd, &(struct sockaddr){ 0 }, &(socklen_t){ 0 }) < 0 &&
	    send(fd, "", 0, MSG_DONTWAIT) < 0 && (errno == ECONNREFUSED || errno == EINVAL))
		return -ECONNREFUSED;
	advance(outgoing, size);
	return (long)size;
}

long deliver_message(struct call_request *request, struct outgoing *outgoing)
{
	const struct socket_call *endpoint = &outgoing->endpoint;
	if (endpoint->length && endpoint->closed_port)
		return send_to_closed_port(outgoing);
	outgoing->sender = endpoint->length && datagram_is_mute(request->supervisor->plan, endpoint)
				   ? request_hold(request, socket_copies_voice(endpoint))
				   : endpoint->fd;
	if (outgoing->sender < 0)
		return outgoing->sender == -EACCES ? socket_refuse(request, endpoint, 0)
						   : outgoing->sender;
	outgoing->sent = 0;
	outgoing->credentials_size = 0;
	if ((request->switched || outgoing->claim) && outgoing->endpoint.family == AF_UNIX)
		control_add_credentials(request, outgoing);
	long result = transmit(request, outgoing, MSG_DONTWAIT);
	if (!would_wait(outgoing, result))
		return result;
	int error = outgoing->size_address ? promise_size(request, outgoing) : 0;
	return error ? error : job_start(request, transmit_slowly, outgoing);
}
