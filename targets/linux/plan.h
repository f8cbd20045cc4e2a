/* The Linux plan: which rules Landlock gets, and which calls reach the supervisor. */
#ifndef LANDSTRIP_LINUX_PLAN_H
#define LANDSTRIP_LINUX_PLAN_H

#include "policy/artifact.h"
#include "policy/decide.h"
#include "targets/gaps.h"
#include "targets/linux/calls.h"

/* What the kernel offers this process. */
struct kernel {
	int landlock_abi;    /* 0 if there is none */
	bool listener;       /* a seccomp listener can be had */
	bool listener_taken; /* known already, so a plan that can do without one should */
	bool getfd_blocked;  /* an outer filter refuses pidfd_getfd, as Docker's does */
	/* The FILTER_ flags that keep signals from cutting a supervised call short. */
	unsigned wait_flags;
};

enum read_plan {
	READS_OPEN,       /* nothing is read-denied, but for what policy/closed.h closes */
	READS_CARVED,     /* Landlock's rules give the policy's answer */
	READS_SUPERVISED, /* Landlock allows more than the policy, so the supervisor opens files */
};

struct grant {
	const char *path;
	uint64_t rights; /* FS_ bits of kernel.h */
	bool folder;
};

struct route {
	uint32_t action;    /* a SECCOMP_RET_ value */
	const char *reason; /* in plain words, if routes_are_reviewed */
};

/* Whether the program links review.c. If not, the reasons would only add to its size. */
extern const bool routes_are_reviewed;

struct plan {
	struct kernel kernel;
	bool supervised;
	/* Nothing could stop a swapped send here, so the command's datagram sockets cannot send. */
	bool mute_udp, mute_unix;
	bool masks; /* the supervisor answers the reads of some files with other text */
	enum read_plan reads;
	bool lists_carved; /* Landlock grants no denied folder, though files may need the supervisor */
	uint64_t handled_fs, handled_net, scoped;
	struct grant *grants;
	size_t grant_count;
	uint16_t connect_ports[2]; /* Landlock port rules, used only without a supervisor */
	size_t connect_port_count;
	struct strings listable; /* readable folders above a denied one, which Landlock refuses */
	struct strings holed_roots; /* write roots with something denied beneath them */
	struct route routes[GROUP_COUNT];
	struct gaps gaps;
	struct bytes filter; /* from plan_filter */
};

/* Asks for the Landlock ABI. A listener is assumed until a launch finds otherwise. */
struct kernel kernel_probe(void);
int kernel_limit_abi(int probed);
/* Whether a listener can really be had, found by trying in a child. */
bool kernel_has_listener(void);

/* Reads folders to carve around denials, and changes nothing. */
void plan_make(struct arena *arena, const struct policy *policy, struct kernel kernel,
	       enum trap_level traps, struct plan *plan);

/* Whether the test holds for the path and one of `holed_roots`. */
bool plan_meets_hole(const struct plan *plan, const char *path, word_test *meets);

/* Sets `filter` to the artifact's, with each group's placeholder replaced by its route's action. */
bool plan_filter(struct arena *arena, struct plan *plan, struct bytes compiled,
		 struct failure *failure);

#endif
