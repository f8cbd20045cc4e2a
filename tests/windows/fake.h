/* A Windows machine in memory, behind the calls of os.h. */
#ifndef LANDSTRIP_TESTS_WINDOWS_FAKE_H
#define LANDSTRIP_TESTS_WINDOWS_FAKE_H

#include <cJSON.h>
#include <setjmp.h>

#include "runtime/windows/os.h"

#define FAKE_USER "S-1-5-21-1-2-3-1001"
#define FAKE_STATE "C:/Users/me/AppData/landstrip"

struct file {
	const char *path;
	enum entry_type type;
	const char *target;
	bool fixed;
	bool locked;       /* its DACL is not ours to change */
	struct bytes *acl; /* hard links share it */
	struct text content;
	int holder; /* the process that has it open exclusively, or 0 */
	bool removed;
};

struct machine {
	struct arena arena;
	struct file **files;
	size_t file_count;
	cJSON *objects; /* what else there is, by kind: profiles, exemptions, accounts, filters */
	unsigned serial;
};

/* One command's landstrip process. */
struct process {
	int id;
	const cJSON *command;
	cJSON *reply, *calls;
	int handles;
	jmp_buf stop;
};

extern struct machine machine;
extern struct process process;

/* NULL if the member is not a string. */
const char *member(const cJSON *object, const char *key);
/* Whether the command asks the machine to misbehave in this way. */
bool has_quirk(const char *name);
bool is_crash_next(void);
/* Logs a call. It fails, or the process dies here, if the command says so. */
os_error step(const char *call, const char *subject);

struct file *file_find(const char *path);
/* It inherits ACEs from its folder. */
struct file *file_create(const char *path, enum entry_type type);
cJSON *machine_snapshot(void);

#endif
