/* The control data of a message that we send for the caller. */
#include "broker/supervisor/network/outgoing.h"

#include <limits.h>
#include <string.h>

#include "base/linux/fd.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/identity.h"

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
void control_add_credentials(struct call_request *request, struct outgoing *outgoing)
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
