/* Asks the kernel whose sockets stand at an address. It keeps no state. */
#ifndef LANDSTRIP_NETWORK_SOCK_DIAG_H
#define LANDSTRIP_NETWORK_SOCK_DIAG_H

#include <sys/un.h>

#include "policy/network.h"

/* One of an IP address, an abstract name and a socket's file. */
struct destination {
	int type; /* SOCK_STREAM and so on; 0 for no destination */
	struct inet_address address;
	char name[sizeof(((struct sockaddr_un *)0)->sun_path)];
	size_t name_length; /* counts the leading NUL */
	uint64_t inode;
	bool to_bind; /* so a wildcard meets the sockets at every address */
};

/* In order of doubt. A kernel that does not answer counts as HOLDER_OTHER. */
enum holder { HOLDER_NOBODY, HOLDER_OWN, HOLDER_OTHER };

/* HOLDER_OWN only if every socket that could receive there is the sandbox's own. */
enum holder sock_diag_holder(const struct destination *destination);
/* The inode, or its low half, of a Unix socket's peer or of its file. 0 if that is gone or unknown. */
uint32_t sock_diag_inode(uint32_t inode, bool of_peer);
/* Whether the kernel answers such questions at all. */
bool sock_diag_works(void);

#endif
