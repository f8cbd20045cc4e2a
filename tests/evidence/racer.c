/*
 * racer SWAP ACTION MILLISECONDS LEAST: repeats an action while a thread keeps swapping what it
 * names, between the allowed folder "0" and the denied folder "1" of the working directory.
 * It goes on until the time is up and LEAST tries have gone each way, then prints how many were
 * done, refused, and read the secret. test_races.py lays out the files and checks them afterwards.
 */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

enum { SHARED_FOLDER = 50, SHARED_FILE = 51, SHARED_SOCKET = 52 };

static int top, folders[2], files[2], sockets[2];
static int base = AT_FDCWD;
static struct sockaddr_un named = { AF_UNIX, "0/file" };
static char *const path = named.sun_path;
static struct sockaddr_in peer = { .sin_family = AF_INET };
static long leaks;
static _Alignas(8) char control[64];
static size_t control_size;
static struct iovec payload = { control, 1 };
static struct msghdr message = { .msg_iov = &payload, .msg_iovlen = 1, .msg_control = control };
static int drain;

static void swap_bytes(int side)
{
	*(volatile char *)path = (char)('0' + side);
}

static void swap_descriptors(int side)
{
	dup2(folders[side], SHARED_FOLDER);
	dup2(files[side], SHARED_FILE);
}

static void swap_cwd(int side)
{
	if (fchdir(folders[side]) < 0)
		abort();
}

static void swap_parent(int side)
{
	(void)side;
	renameat2(top, "parent", top, "link-to-1", RENAME_EXCHANGE);
}

static void swap_leaf(int side)
{
	(void)side;
	renameat2(top, "parent/file", top, "link-to-file", RENAME_EXCHANGE);
}

/* The name is missing when it is looked at, and a link when it is created. */
static void swap_presence(int side)
{
	if (side)
		(void)!symlinkat("../1/file", top, "parent/file");
	else
		unlinkat(top, "parent/file", 0);
}

/* 127.0.0.1 and 192.0.2.1, the namespace's other address. */
static void swap_address(int side)
{
	*(volatile in_addr_t *)&peer.sin_addr.s_addr = htonl(side ? 0xc0000201 : INADDR_LOOPBACK);
}

/* A socket bound to loopback, and one that listen() would bind to every address. */
static void swap_sockets(int side)
{
	dup2(sockets[side], SHARED_SOCKET);
}

static void swap_control(int side)
{
	*(volatile size_t *)&message.msg_controllen = side ? control_size : 0;
}

/* A Unix stream, which ignores the control data, and a connected UDP socket. */
static void swap_senders(int side)
{
	swap_sockets(side);
}

/* A packet socket, whose send needs no verdict, and a datagram socket with a denied address. */
static void swap_kinds(int side)
{
	swap_sockets(side);
}

static void swap_nothing(int side)
{
	(void)side;
	pause();
}

static int finish(int fd, long result)
{
	int error = errno;
	close(fd);
	errno = error;
	return (int)result;
}

static int act_write(void)
{
	int fd = openat(base, path, O_WRONLY | O_CREAT, 0644);
	return fd < 0 ? fd : finish(fd, write(fd, "changed", 7));
}

static int act_truncate(void)
{
	int fd = openat(base, path, O_RDONLY | O_TRUNC);
	return fd < 0 ? fd : finish(fd, 0);
}

static int act_read(void)
{
	char content[7] = "";
	int fd = openat(base, path, O_RDONLY);
	if (fd < 0)
		return fd;
	leaks += read(fd, content, 6) == 6 && strcmp(content, "secret") == 0;
	return finish(fd, 0);
}

static int act_list(void)
{
	struct stat opened, denied;
	path[1] = '\0';
	int fd = openat(base, path, O_RDONLY | O_DIRECTORY);
	if (fd < 0)
		return fd;
	leaks += !fstat(fd, &opened) && !fstat(folders[1], &denied) &&
		 opened.st_ino == denied.st_ino;
	return finish(fd, 0);
}

static int act_chmod(void)
{
	return fchmodat(base, path, 0600, 0);
}

static int act_fchmod(void)
{
	return fchmod(SHARED_FILE, 0600);
}

static int act_setxattr(void)
{
	return setxattr(path, "user.new", "v", 1, 0);
}

static int act_getxattr(void)
{
	char value[7] = "";
	int size = (int)getxattr(path, "user.note", value, 6);
	leaks += strcmp(value, "secret") == 0;
	return size < 0 ? size : 0;
}

static int put_back(int result)
{
	if (result == 0 && mknodat(folders[0], "file", S_IFREG | 0644, 0) < 0 && errno != EEXIST)
		abort();
	return result;
}

static int act_unlink(void)
{
	return put_back(unlinkat(base, path, 0));
}

static int act_rename(void)
{
	return put_back(renameat(base, path, top, "moved"));
}

static int act_link(void)
{
	unlinkat(top, "linked", 0);
	return linkat(base, path, top, "linked", AT_SYMLINK_FOLLOW);
}

static int connect_to(const void *address, socklen_t size)
{
	int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
	struct timeval patience = { .tv_usec = 10000 };
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
	return finish(fd, connect(fd, address, size));
}

static int act_connect_unix(void)
{
	return connect_to(&named, sizeof named);
}

static int act_connect_tcp(void)
{
	return connect_to(&peer, sizeof peer);
}

static int act_listen(void)
{
	int result = listen(SHARED_SOCKET, 1);
	int error = errno;
	int listening = 0;
	socklen_t size = sizeof listening;
	getsockopt(sockets[1], SOL_SOCKET, SO_ACCEPTCONN, &listening, &size);
	char device[16] = "";
	size = sizeof device;
	getsockopt(sockets[1], SOL_SOCKET, SO_BINDTODEVICE, device, &size);
	bool tied = listening && !strcmp(device, "lo");
	leaks += listening && !tied;
	/* Being kept to loopback counts as the refusal. The socket stops, for the next try. */
	if (tied)
		shutdown(sockets[1], SHUT_RDWR);
	errno = tied ? EACCES : error;
	return tied ? -1 : result;
}

static int sent(long result)
{
	char byte = 0;
	int error = errno;
	recv(drain, &byte, 1, MSG_DONTWAIT);
	errno = error;
	return (int)result;
}

static int act_sendto(void)
{
	return sent(
		sendto(SHARED_SOCKET, "x", 1, MSG_DONTWAIT, message.msg_name, message.msg_namelen));
}

static int act_sendmmsg(void)
{
	struct mmsghdr entry = { .msg_hdr = message };
	return sent(sendmmsg(SHARED_SOCKET, &entry, 1, MSG_DONTWAIT));
}

static int act_send(void)
{
	return sent(sendmsg(SHARED_SOCKET, &message, MSG_DONTWAIT));
}

static int act_wait(void)
{
	return pause();
}

static const struct swap {
	const char *name, *path;
	void (*run)(int side);
} swaps[] = {
	{ "bytes", "0/file", swap_bytes },
	{ "descriptor", "file", swap_descriptors },
	{ "cwd", "file", swap_cwd },
	{ "parent", "parent/file", swap_parent },
	{ "leaf", "parent/file", swap_leaf },
	{ "presence", "parent/file", swap_presence },
	{ "address", "", swap_address },
	{ "socket", "", swap_sockets },
	{ "control", "", swap_control },
	{ "sender", "", swap_senders },
	{ "kind", "1/file", swap_kinds },
	{ "nothing", "parent/file", swap_nothing },
	{ 0 },
};

static const struct action {
	const char *name;
	int (*run)(void);
} actions[] = {
	{ "write", act_write },
	{ "truncate", act_truncate },
	{ "read", act_read },
	{ "list", act_list },
	{ "chmod", act_chmod },
	{ "fchmod", act_fchmod },
	{ "setxattr", act_setxattr },
	{ "getxattr", act_getxattr },
	{ "unlink", act_unlink },
	{ "rename", act_rename },
	{ "link", act_link },
	{ "connect-unix", act_connect_unix },
	{ "connect-tcp", act_connect_tcp },
	{ "listen", act_listen },
	{ "send", act_send },
	{ "sendto", act_sendto },
	{ "sendmmsg", act_sendmmsg },
	{ "wait", act_wait },
	{ 0 },
};

static void *keep_swapping(void *swap)
{
	for (int side = 0;; side = !side)
		((const struct swap *)swap)->run(side);
	return NULL;
}

static void prepare_sockets(void)
{
	swap_address(0);
	for (int side = 0; side < 2; side++)
		sockets[side] = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(sockets[0], (struct sockaddr *)&peer, sizeof peer) < 0)
		abort();
}

/* The control data is in the file "control". */
static void prepare_senders(void)
{
	struct sockaddr_in discard = { AF_INET, htons(9), { htonl(INADDR_LOOPBACK + 1) }, { 0 } };
	ssize_t size = read(open("control", O_RDONLY), control, sizeof control);
	if (size <= 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) < 0)
		abort();
	message.msg_controllen = control_size = (size_t)size;
	drain = sockets[1];
	sockets[1] = socket(AF_INET, SOCK_DGRAM, 0);
	if (connect(sockets[1], (struct sockaddr *)&discard, sizeof discard) < 0)
		abort();
	swap_sockets(1);
}

/* FAMILY says whether the datagrams go to `named` or to `peer`. A packet socket ignores either. */
static void prepare_datagrams(const char *family)
{
	bool local = !strcmp(family, "unix");
	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) < 0)
		abort();
	drain = sockets[1];
	sockets[1] = socket(local ? AF_UNIX : AF_INET, SOCK_DGRAM, 0);
	message.msg_name = local ? (void *)&named : &peer;
	message.msg_namelen = local ? sizeof named : sizeof peer;
	swap_address(1);
	swap_sockets(1);
}

static void prepare(const struct swap *swap)
{
	top = open(".", O_PATH);
	for (int side = 0; side < 2; side++) {
		folders[side] = open(side ? "1" : "0", O_PATH);
		files[side] = open(side ? "1/file" : "0/file", O_RDONLY);
	}
	if (swap->run == swap_sockets)
		prepare_sockets();
	if (swap->run == swap_control || swap->run == swap_senders)
		prepare_senders();
	if (getenv("FAMILY"))
		prepare_datagrams(getenv("FAMILY"));
	if (swap->run == swap_descriptors)
		base = SHARED_FOLDER;
	const char *port = getenv("PORT");
	peer.sin_port = htons(port ? (uint16_t)strtol(port, NULL, 10) : 0);
	snprintf(path, sizeof named.sun_path, "%s", swap->path);
	if (swap->run != swap_nothing)
		swap->run(0);
}

static long milliseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void race(const struct action *action, long duration, long least)
{
	long done = 0;
	long refused = 0;
	for (long end = milliseconds() + duration;
	     milliseconds() < end || done < least || refused < least;) {
		bool succeeded = action->run() >= 0;
		done += succeeded;
		refused += !succeeded && (errno == EACCES || errno == EXDEV);
		/* Two threads that queue at the supervisor would otherwise fall into step. */
		if ((done + refused) % 7 == 0)
			usleep(1);
	}
	printf("%ld %ld %ld\n", done, refused, leaks);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	if (argc != 5)
		return 2;
	const struct swap *swap = swaps;
	while (swap->name && strcmp(swap->name, argv[1]) != 0)
		swap++;
	const struct action *action = actions;
	while (action->name && strcmp(action->name, argv[2]) != 0)
		action++;
	if (!swap->name || !action->name)
		return 2;
	prepare(swap);
	pthread_t thread;
	if (pthread_create(&thread, NULL, keep_swapping, (void *)swap) != 0)
		return 1;
	race(action, strtol(argv[3], NULL, 10), strtol(argv[4], NULL, 10));
	_exit(0);
}
