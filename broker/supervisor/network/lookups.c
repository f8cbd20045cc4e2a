#include "broker/supervisor/network/lookups.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "broker/proxy/dns.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/claims.h"
#include "broker/supervisor/reports/denial.h"
#include "broker/supervisor/reports/traps.h"

enum { PATIENCE_MS = 1000, LONGEST_SETTINGS = 65536 };

/* Programs also connect to some public resolver to learn their own address, and send nothing. */
static bool is_system_resolver(struct arena *arena, const char *target)
{
	struct endpoint server;
	struct bytes settings;
	return endpoint_parse(target, &server) &&
	       !host_read_file(arena, "/etc/resolv.conf", LONGEST_SETTINGS, &settings) &&
	       strings_have(text_split(arena, (const char *)settings.data, " \t\r\n"), server.host);
}

/*
 * A resolver connects before it asks. Its socket makes way for one that leads only to us, and the
 * look-up fails when we close our end, which this gives.
 */
static int hear_out(struct call_request *request)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) < 0)
		return -1;
	AUTO_CLOSE int ours = pair[0], theirs = pair[1];
	if (request_replace_descriptor(request, theirs))
		return -1;
	fd_close(&theirs);
	denial_process(request);
	claims_end_turn(request);
	reply_result(request->supervisor, request->notification->id, 0);
	poll(&(struct pollfd){ ours, POLLIN, 0 }, 1, PATIENCE_MS);
	return fd_take(&ours);
}

long lookups_report(struct call_request *request)
{
	bool connects = request->denial.is_lookup && request->call->action == ACT_CONNECT &&
			is_system_resolver(request->arena, request->denial.subject.name);
	AUTO_CLOSE int ours = connects ? hear_out(request) : -1;
	uint8_t packet[DNS_MESSAGE_LIMIT];
	long size = ours < 0 ? 0 : recv(ours, packet, sizeof(packet), 0);
	if (request->denial.is_lookup && request->call->action == ACT_SENDTO) {
		size = (long)request_value(request, 1);
		if ((size_t)size > sizeof(packet) ||
		    caller_read(request, request_value(request, 0), packet, (size_t)size))
			size = 0;
	}
	struct dns_query query;
	if (size > 0 && dns_read_query((struct bytes){ packet, (size_t)size }, &query) == DNS_FOUND)
		request->denial.looked_up = arena_strdup(request->arena, query.name.host);
	traps_report_withheld(request);
	if (ours < 0)
		return -EACCES;
	traps_release(request);
	return REPLY_SENT;
}
