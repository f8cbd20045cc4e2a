#include "broker/supervisor/network/sockets.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/linux/fd.h"
#include "base/linux/landlock.h"
#include "base/linux/stamp.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/claims.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/core/jobs.h"
#include "broker/supervisor/core/lookup.h"
#include "broker/supervisor/files/own_files.h"
#include "broker/supervisor/files/change.h"
#include "broker/supervisor/network/datagrams.h"
#include "broker/supervisor/network/endpoint.h"
#include "broker/supervisor/network/own_sockets.h"
#include "broker/supervisor/network/peers.h"
#include "broker/supervisor/network/proxied.h"
#include "broker/supervisor/network/socket_copies.h"
#include "broker/supervisor/reports/traps.h"

enum { TYPE_MASK = 0xf, MULTIPATH_TCP = 262 };

/* The same list as the filter's, which also sends us the other kinds, to be reported. */
static bool is_judged_later(const struct socket_call *kind, int protocol)
{
	bool stream = kind->type == SOCK_STREAM, datagram = kind->type == SOCK_DGRAM;
	if (kind->family == AF_UNIX)
		return stream || datagram || kind->type == SOCK_SEQPACKET;
	if (socket_is_inet(kind))
		return (stream || datagram) &&
		       (!protocol || protocol == (stream ? IPPROTO_TCP : IPPROTO_UDP));
	return kind->family == AF_NETLINK && !protocol;
}

static int refuse_kind(struct call_request *request, const struct socket_call *kind, int protocol)
{
	/* Go tries this for every server, and TCP then does the same work. */
	if (protocol == MULTIPATH_TCP)
		return -EACCES;
	int error = socket_refuse(request, kind, protocol);
	if (kind->family != AF_NETLINK)
		return error;
	/* With any other error, su and useradd take the audit system for broken, and stop. */
	if (traps_wanted(request))
		traps_report(request);
	return -EPROTONOSUPPORT;
}

static int make_socket(struct call_request *request, const struct socket_call *kind, int type,
		       int protocol)
{
	const struct supervisor *supervisor = request->supervisor;
	int fd = request_hold(request,
			      (int)result_of(socket(kind->family, type | SOCK_CLOEXEC, protocol)));
	if (fd < 0 || supervisor->policy->ir->network.allow_all)
		return fd;
	int error = kind->type == SOCK_DGRAM && socket_is_inet(kind) ? udp_deafen(fd) : 0;
	if (!error && datagram_is_mute(supervisor->plan, kind))
		error = datagram_mute(fd);
	return error ? error : fd;
}

/* The filter sends us a socketpair only to be refused. */
long handle_socket(struct call_request *request)
{
	int type = (int)request_value(request, 1), protocol = (int)request_value(request, 2);
	struct socket_call kind = { .family = (int)request_value(request, 0),
				    .type = type & TYPE_MASK };
	if (request->notification->number == SYS_socketpair ||
	    !(request->supervisor->policy->ir->network.allow_all ||
	      is_judged_later(&kind, protocol)))
		return refuse_kind(request, &kind, protocol);
	bool keeps = request->supervisor->plan->kernel.getfd_blocked;
	int error = keeps ? socket_copies_reserve() : 0;
	if (!error && identity_is_privileged(request->supervisor))
		error = caller_impersonate(request, true);
	if (error)
		return error;
	int fd = make_socket(request, &kind, type, protocol);
	int given = fd < 0 ? fd : (int)result_of(fcntl(fd, F_DUPFD_CLOEXEC, 0));
	if (given < 0)
		return given;
	/* The caller must wait until the copy is kept, since its next call may need it. */
	long number = reply_descriptor(request->supervisor, request->notification->id, given,
				       O_RDWR | (type & SOCK_CLOEXEC));
	error = number < 0 || !keeps
			? 0
			: socket_copies_add(fd, (struct slot){ request->tid, (int)number }, false);
	return error ? error : number;
}

static int open_with_address(struct call_request *request, struct socket_call *endpoint)
{
	int error = socket_open(request, endpoint);
	return error ? error
		     : socket_read_address(request, endpoint, request_value(request, 0),
					   request_value(request, 1));
}

static long connect_now(const struct call_request *request, void *payload)
{
	const struct socket_call *endpoint = payload;
	long result = result_of(connect(endpoint->fd, &endpoint->address.any, endpoint->length));
	if (request->supervisor->policy->proxied &&
	    (!result || result == -EINPROGRESS || result == -EINTR))
		proxied_calls->note_peer(endpoint);
	peers_confirm(request, endpoint);
	/* The sandbox's own listener may have made way for another since the check. */
	if (socket_copies_settle(endpoint->fd, endpoint->to_own && socket_is_inet(endpoint)) &&
	    (result || !socket_name_was_taken(endpoint)))
		return result;
	shutdown(endpoint->fd, SHUT_RDWR);
	return -ECONNREFUSED;
}

static int watch(struct call_request *request, const struct socket_call *endpoint)
{
	struct slot slot = { request->tid, (int)request_argument(request, 1) };
	bool paused = identity_pause(request);
	int error = socket_copies_reserve();
	identity_resume(request, paused);
	return error ? error : socket_copies_add(endpoint->fd, slot, true);
}

static bool is_judged_udp(const struct call_request *request, const struct socket_call *endpoint)
{
	return endpoint->type == SOCK_DGRAM && socket_is_inet(endpoint) &&
	       !request->supervisor->policy->ir->network.allow_all;
}

/*
 * A write on a mute socket would fail. And Landlock does not look at control data, which a send that
 * continues (see send.h) could use to take a connected UDP socket's datagram off loopback.
 */
static bool cannot_be_connected(const struct call_request *request,
				const struct socket_call *endpoint)
{
	const struct plan *plan = request->supervisor->plan;
	return is_judged_udp(request, endpoint) ? plan->kernel.getfd_blocked
						: datagram_is_mute(plan, endpoint);
}

long handle_connect(struct call_request *request)
{
	struct socket_call *endpoint = arena_new(request->arena, struct socket_call);
	int error = open_with_address(request, endpoint);
	if (!error && endpoint->address.any.sa_family != AF_UNSPEC &&
	    proxy_takes(request, endpoint))
		return endpoint->type == SOCK_STREAM ? proxied_calls->connect(request, endpoint)
						     : proxied_calls->lookup(request, endpoint);
	if (error)
		return error;
	/* AF_UNSPEC only disconnects. */
	if (endpoint->address.any.sa_family != AF_UNSPEC) {
		error = socket_permit_peer(request, endpoint);
		if (!error && cannot_be_connected(request, endpoint))
			error = endpoint->closed_port ? -ECONNREFUSED
						      : socket_refuse(request, endpoint, 0);
	} else if (is_judged_udp(request, endpoint)) {
		return endpoint->length < sizeof(sa_family_t) ? -EINVAL : udp_disconnect(endpoint);
	}
	if (!error && endpoint->to_own && socket_is_inet(endpoint))
		error = watch(request, endpoint);
	if (error)
		return error;
	peers_note(request, endpoint);
	if (endpoint->type != SOCK_DGRAM && socket_blocks(endpoint))
		return job_start(request, connect_now, endpoint);
	return connect_now(request, endpoint);
}

struct folder_bind {
	struct socket_call *endpoint;
	int start, parent;
	bool guarded;
	long result;
	const struct supervisor *supervisor;
};

/* Leaves the calling thread able to make sockets beneath this folder alone. */
static bool confine_binding(int folder)
{
	AUTO_CLOSE int ruleset =
		landlock_create((struct ruleset_attr){ .handled_fs = FS_MAKE_SOCK });
	return ruleset >= 0 && landlock_allow_path(ruleset, folder, FS_MAKE_SOCK) &&
	       landlock_restrict(ruleset);
}

/* There is no bindat, so a thread takes a working directory, and a Landlock rule, of its own. */
static void *bind_in_folder(void *payload)
{
	struct folder_bind *binding = payload;
	const struct socket_call *endpoint = binding->endpoint;
	/* Where a container refuses this, calls take turns, and so can share the directory. */
	if ((unshare(CLONE_FS) < 0 && binding->supervisor->private_umasks) ||
	    fchdir(binding->start) < 0 || (binding->guarded && !confine_binding(binding->parent)))
		binding->result = -EACCES;
	else
		binding->result =
			result_of(bind(endpoint->fd, &endpoint->address.any, endpoint->length));
	(void)!fchdir(binding->supervisor->root);
	return NULL;
}

/* `chrooted` says only that some caller has tried chroot. */
static bool has_another_root(struct call_request *request)
{
	if (!request->supervisor->chrooted)
		return false;
	AUTO_CLOSE int root = caller_open(request, "root", O_PATH);
	return root < 0 || !fd_same_place(root, request->supervisor->root);
}

/* Programs hand getsockname's answer to their clients, so the caller's spelling is kept if it can be. */
static long bind_at(struct change *change)
{
	struct call_request *request = change->request;
	struct folder_bind *binding = change->details;
	const struct found *found = change->at;
	pthread_t thread;
	int error = caller_impersonate(request, true);
	if (error)
		return error;
	binding->guarded = binding->guarded && request->supervisor->plan->kernel.landlock_abi &&
			   !has_another_root(request) && !found->via_proc;
	if (binding->guarded && worker_start(&thread, bind_in_folder, binding)) {
		pthread_join(thread, NULL);
	} else {
		/* The last name alone needs no Landlock rule, and so no thread to throw away. */
		binding->start = found->parent;
		binding->guarded = false;
		socket_set_unix_path(binding->endpoint, found->leaf);
		bind_in_folder(binding);
	}
	if (!binding->result)
		own_socket_file_add(found->parent, found->leaf);
	return binding->result;
}

/* Binding needs a key that opens the socket, and a place to write, which an own temp file is. */
static bool may_bind_as_own(struct call_request *request, struct found *found)
{
	const struct policy *policy = request->supervisor->policy;
	struct verdict socket = policy_decide(policy, OP_CONNECT, found->path);
	return (socket.allowed || (!socket.rule && policy->ir->network.allow_own_sockets)) &&
	       !policy_decide(policy, OP_ALTER, found->path).rule &&
	       (own_files_is_free(request, found, S_IFSOCK) || own_files_is_own(request, found));
}

static int permit_socket_path(struct change *change)
{
	return may_bind_as_own(change->request, change->at)
		       ? 0
		       : socket_permit_path(change->request, OP_BIND, change->at);
}

static long bind_unix_path(struct call_request *request, struct socket_call *endpoint)
{
	struct found found;
	const char *path = socket_unix_path(request, endpoint);
	/* Taken once, since another thread can change directory between the check and the bind. */
	int start = path[0] == '/' ? request->supervisor->root
				   : request_hold(request, caller_open(request, "cwd", O_PATH));
	if (start < 0)
		return start;
	/* The kernel walks the path again. A file system that hangs stops the first lookup, unclaimed. */
	int error = find_path(request, start, path, FIND_PARENT | FIND_OUR_FOLDER, &found);
	bool alone = !error && claim_everything(request);
	if (!error)
		error = find_path(request, start, path, FIND_PARENT | FIND_OUR_FOLDER, &found);
	if (!error)
		error = name_is_dots(found.leaf) ? -EADDRINUSE : found_look(&found);
	if (!error && (found.exists || found.slash))
		error = found.exists ? -EADDRINUSE : -ENOENT;
	if (error)
		return error;
	struct folder_bind binding = { endpoint, start,   found.parent,
				       alone,    -EAGAIN, request->supervisor->original };
	return change_perform((struct change){ request, CHANGE_BIND, &found,
					       .permit = permit_socket_path, .act = bind_at,
					       .details = &binding });
}

static long bind_address(struct call_request *request, struct socket_call *endpoint)
{
	int error = socket_permit_own_address(request, endpoint);
	/* A stream becomes own when it listens. A datagram socket that has a name may be another's. */
	if (!error && endpoint->type == SOCK_DGRAM &&
	    (socket_would_bind_itself(endpoint) ||
	     socket_bound_name(endpoint).length <= PATH_OFFSET))
		error = socket_note_own(request, endpoint);
	return error ? error : socket_bind(request, endpoint);
}

long handle_bind(struct call_request *request)
{
	struct socket_call endpoint;
	/* A program finds a free port by binding it and closing the socket, and then binds it again. */
	socket_copies_sweep();
	int error = open_with_address(request, &endpoint);
	if (!error && endpoint.family == AF_UNIX)
		error = socket_check_unix_address(&endpoint);
	if (error)
		return error == -EISCONN ? -EINVAL : error;
	if (endpoint.family == AF_UNIX && endpoint.address.local.sun_path[0])
		return bind_unix_path(request, &endpoint);
	return request->supervisor->policy->proxied && proxied_calls->skips_bind(request, &endpoint)
		       ? 0
		       : bind_address(request, &endpoint);
}

/* An address that the socket had only from a connection goes if that fails meanwhile. */
static int check_listener(struct call_request *request, const struct socket_call *endpoint)
{
	struct socket_call after = socket_bound_name(endpoint);
	int error = socket_permit_own_address(request, &after);
	if (!error && after.needs_tie && !loopback_is_tied(after.fd))
		error = -EACCES;
	if (error)
		shutdown(endpoint->fd, SHUT_RDWR);
	return error;
}

static int start_listening(struct call_request *request, const struct socket_call *endpoint)
{
	int error = endpoint->needs_tie ? loopback_tie(endpoint->fd) : 0;
	if (!error)
		error = socket_note_own(request, endpoint);
	peers_note(request, endpoint);
	if (!error)
		error = (int)result_of(listen(endpoint->fd, (int)request_value(request, 0)));
	if (!error && !request->approval_count)
		error = check_listener(request, endpoint);
	socket_copies_settle(endpoint->fd, false);
	return error;
}

/* listen binds an unbound socket to every interface, so it is judged as that bind. */
long handle_listen(struct call_request *request)
{
	struct socket_call endpoint;
	int error = socket_open(request, &endpoint);
	if (error)
		return error == -EISCONN ? 0 : error;
	if (endpoint.type == SOCK_DGRAM)
		return -EOPNOTSUPP;
	struct socket_call before = socket_bound_name(&endpoint);
	if (endpoint.family == AF_UNIX && before.length <= PATH_OFFSET)
		return -EINVAL;
	error = socket_permit_own_address(request, &before);
	/* A server calls listen on one that it inherits. Doing so could race with a shutdown. */
	if ((error || before.needs_tie) && socket_option(endpoint.fd, SO_ACCEPTCONN) > 0)
		return 0;
	return error ? error : start_listening(request, &before);
}
