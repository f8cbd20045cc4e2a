#include "broker/supervisor/network/outgoing.h"

#include <signal.h>
#include <sys/syscall.h>

#include "base/linux/fd.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/jobs.h"
#include "broker/supervisor/core/reply.h"

/* Descriptors go with the first byte alone. */
static void advance(struct outgoing *outgoing, size_t count)
{
	outgoing->data.iov_base = (char *)outgoing->data.iov_base + count;
	outgoing->data.iov_len -= count;
	outgoing->sent += count;
	outgoing->control_size = outgoing->credentials_size;
}

static long transmit(const struct supervisor *supervisor, uint64_t id, struct outgoing *outgoing,
		     int flags)
{
	struct msghdr message = { .msg_name = &outgoing->endpoint.address,
				  .msg_namelen = outgoing->endpoint.length,
				  .msg_iov = &outgoing->data,
				  .msg_iovlen = 1,
				  .msg_control = outgoing->control,
				  .msg_controllen = (socklen_t)outgoing->control_size };
	/* Zero-copy would have the kernel read our buffer after we have reused it. */
	flags = (outgoing->flags | flags | MSG_NOSIGNAL) & ~MSG_ZEROCOPY;
	long result = result_of(syscall(SYS_sendmsg, outgoing->endpoint.fd, &message, flags));
	if (result > 0)
		advance(outgoing, (size_t)result);
	if (outgoing->sent)
		return (long)outgoing->sent;
	if (result == -EPIPE && outgoing->endpoint.type == SOCK_STREAM &&
	    !(outgoing->flags & MSG_NOSIGNAL) && call_is_waiting(supervisor, id))
		syscall(SYS_tkill, outgoing->sender, SIGPIPE);
	return result;
}

static long transmit_slowly(const struct supervisor *supervisor, uint64_t id, void *payload)
{
	struct outgoing *outgoing = payload;
	long result = transmit(supervisor, id, outgoing, 0);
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

long deliver_message(struct call_request *request, struct outgoing *outgoing)
{
	outgoing->sender = request->tid;
	outgoing->sent = 0;
	outgoing->credentials_size = 0;
	if ((request->switched || outgoing->claim) && outgoing->endpoint.family == AF_UNIX)
		control_add_credentials(request, outgoing);
	long result =
		transmit(request->supervisor, request->notification->id, outgoing, MSG_DONTWAIT);
	if (!would_wait(outgoing, result))
		return result;
	int error = outgoing->size_address ? promise_size(request, outgoing) : 0;
	return error ? error : job_start(request, transmit_slowly, outgoing);
}
