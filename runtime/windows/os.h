/*
 * All that the loader asks of Windows, in portable types: the order of the steps and their undoing
 * are ordinary C, and tests on any host link fakes in place of the win32 files. Text is UTF-8, and
 * paths use "/".
 */
#ifndef LANDSTRIP_WINDOWS_OS_H
#define LANDSTRIP_WINDOWS_OS_H

#include "runtime/windows/command_line.h"
#include "targets/windows/plan.h"

/* A Win32 error code. */
typedef uint32_t os_error;
enum { OS_OK = 0, OS_MISSING = 2, OS_DENIED = 5, OS_BAD_DATA = 13, OS_BUSY = 32 };

struct os_object {
	void *handle;
	enum entry_type type;
	bool linked; /* it has other names, which share its DACL */
};

/* None of these follows a link, so that a running sandbox cannot steer a change elsewhere. */
struct entry os_look(struct arena *arena, const char *path);
/* With no parent, `name` is a real path. `edit` asks for the right to change the DACL. */
os_error os_open_object(const struct os_object *parent, const char *name, bool edit,
			struct os_object *object);
os_error os_list_folder(struct arena *arena, const struct os_object *folder,
			struct listing *listing);
/* acl->data is NULL where there is no DACL, as on FAT. */
os_error os_read_acl(struct arena *arena, const struct os_object *object, struct bytes *acl);
/* Changes this object alone: nothing propagates. */
os_error os_write_acl(const struct os_object *object, struct bytes acl);
void os_close_object(const struct os_object *object);

/* Our own files. Whatever is held is released when the process dies. */
os_error os_state_folder(struct arena *arena, const char **path);
os_error os_make_folder(const char *path); /* fails if it exists */
os_error os_remove_tree(const char *path); /* a missing one is no error */
os_error os_load_file(struct arena *arena, const char *path, struct bytes *content);
os_error os_replace_file(const char *path, struct bytes content);
os_error os_lock_file(const char *path, void **file); /* waits */
/* Opens or creates a file that nobody else can then open. OS_BUSY if somebody has. */
os_error os_hold_file(struct arena *arena, const char *path, void **file, struct bytes *content);
os_error os_append_file(void *file, struct bytes content); /* returns once it is on disk */
void os_release_file(void *held, bool remove);

os_error os_create_container(struct arena *arena, const char *name, const char **sid);
os_error os_remove_container(const char *name); /* a missing one is no error */
os_error os_exempt_loopback(const char *sid, bool exempt);

enum token_confinement { CONFINE_NOTHING, CONFINE_CONTAINER, CONFINE_WRITES, CONFINE_ACCOUNT };

struct child_request {
	enum token_confinement confinement;
	struct launch_line line;
	const char *cwd;
	struct strings environment;
	const int *inherit;
	size_t inherit_count;
	struct run_identity identity;
	bool named_pipes;                        /* the account itself passes the check on writes */
	const char *account, *password, *runner; /* CONFINE_ACCOUNT only */
};

struct os_child {
	void *process, *thread;
	void *relay; /* what a runner needs besides */
};

/* What Windows says of a process, whatever we asked for. */
struct token_facts {
	const char *user;
	const char *package; /* NULL outside an AppContainer */
	bool lpac;
	struct strings capabilities;
	struct strings restricting;
};

os_error os_make_job(void **job); /* its members die when we do */
os_error os_join_job(void *job, const struct os_child *child);
/* Kills the members and waits until they are gone. The job is closed either way. */
os_error os_end_job(void *job);
/* The child is suspended. For an account it is the runner. */
os_error os_spawn(struct arena *arena, const struct child_request *request, struct os_child *child);
os_error os_inspect(struct arena *arena, void *process, struct token_facts *facts);
os_error os_resume(const struct os_child *child);
os_error os_wait(const struct os_child *child, uint32_t *status);
void os_discard(const struct os_child *child); /* kills it, if it still lives */

os_error os_current_user(struct arena *arena, const char **sid);
os_error os_create_account(const char *name, const char *password);
os_error os_find_account(struct arena *arena, const char *name, const char **sid);
os_error os_remove_account(const char *name); /* a missing one is no error */
/* Only the current user can unseal the result, which is text. */
os_error os_seal(struct arena *arena, const char *secret, const char **sealed);
os_error os_unseal(struct arena *arena, const char *sealed, const char **secret);
/* A place that every account can run programs from and none can write to. */
os_error os_programs_folder(struct arena *arena, const char **path);
os_error os_copy_self(const char *path);

enum net_layer { LAYER_CONNECT, LAYER_LISTEN, LAYER_ACCEPT };
enum { NET_KEY_SIZE = 16 };

struct net_filter {
	unsigned char key[NET_KEY_SIZE];
	const char *account_sid;
	enum net_layer layer;
	bool v6;
	bool permit; /* TCP to the proxy ports on loopback; the other filters block */
};

struct net_rules {
	unsigned char provider[NET_KEY_SIZE], sublayer[NET_KEY_SIZE];
	uint16_t port_low, port_high;
	struct net_filter *filters;
	size_t filter_count;
};

/* Each of these is all or nothing. */
os_error os_add_filters(const struct net_rules *rules);
os_error os_find_filters(const struct net_rules *rules);
os_error os_remove_filters(const struct net_rules *rules); /* missing ones are no error */

os_error os_random(unsigned char *bytes, size_t size);
const char *os_explain(struct arena *arena, os_error error);

/* What the loader's steps share. */
struct loader {
	struct arena *arena;
	const char *mechanism;
	struct failure *failure;
};

/* True for OS_OK. Otherwise it fails with "cannot WHAT: the reason". */
bool loader_did(const struct loader *loader, os_error error, const char *what, ...)
	PRINTF_LIKE(3, 4);
const char *loader_random_hex(const struct loader *loader, size_t size); /* NULL on failure */
bool loader_find_user(const struct loader *loader, const char **sid);
/* What a place's `list` is on Windows. */
bool list_path(struct arena *arena, const char *folder, struct listing *listing);

#endif
