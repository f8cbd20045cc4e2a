/* SIDs and binary ACLs. Only the named SIDs' ACEs are touched; others keep bytes and order. */
#ifndef LANDSTRIP_WINDOWS_ACL_H
#define LANDSTRIP_WINDOWS_ACL_H

#include "base/text.h"

/* What `windows install` grants NUL and the drives' roots to. Each of our AppContainers has it. */
#define HOST_CAPABILITY "landstripHost"

#define SID_EVERYONE "S-1-1-0"
#define SID_ALL_PACKAGES "S-1-15-2-1"
#define SID_ALL_RESTRICTED_PACKAGES "S-1-15-2-2"

/* SIDs are derived as Windows derives them, so that any host can name them. Names are ASCII. */
const char *sid_of_package(struct arena *arena, const char *name);
const char *sid_of_capability(struct arena *arena, const char *name);
/* A SID that belongs to no account, for a token's restricting list. */
const char *sid_of_run(struct arena *arena, const char *name);

/* The form that ACEs hold. Its data is NULL unless the text is a SID. */
struct bytes sid_binary(struct arena *arena, const char *text);

/* Windows writes these little-endian. */
uint32_t word_load(const unsigned char *bytes, size_t size);
void word_put(unsigned char *bytes, size_t size, uint32_t value);

enum {
	/* Attributes, READ_CONTROL and SYNCHRONIZE: any open asks for them, so none is ever denied. */
	MASK_STAT = 0x120080,
	MASK_PASS = 0x1200a0, /* and traversal */
	MASK_READ = 0x1200a9,
	/* Without FILE_DELETE_CHILD, which would remove a protected child, and without WRITE_DAC. */
	MASK_WRITE = 0x130196,
	MASK_READ_DATA = 0x1,
	MASK_WRITE_DATA = 0x2,
	MASK_DELETE_CHILD = 0x40,
	MASK_DELETE = 0x10000,
	MASK_DENY_READ = 0x9,
	MASK_DENY_WRITE = 0xd0156,
	MASK_DENY_RENAME = 0x10040,
};

enum { ACE_TO_FILES = 1, ACE_TO_FOLDERS = 2, ACE_NOT_TO_SELF = 8, ACE_WAS_INHERITED = 0x10 };
enum { MOST_ACES = 4 };

struct rights {
	uint32_t allow, deny;
};

/* What one SID has on an object, and what a folder's new entries inherit. */
struct acl_access {
	struct rights self, below;
};

struct ace {
	bool deny;
	uint8_t flags;
	uint32_t mask;
};

struct sids {
	struct bytes *items;
	size_t count;
};

/* Texts that are not SIDs are left out. */
struct sids sids_binary(struct arena *arena, struct strings texts);

/* Takes away the right to rename or delete the object itself. */
void access_pin(struct acl_access *access);
/* What an object that is there at launch gets from the rights that hold at its path. */
struct acl_access access_of_existing(struct rights rights);
/* Denials come first. Returns how many there are. */
size_t access_aces(const struct acl_access *access, struct ace aces[MOST_ACES]);
bool access_equal(const struct acl_access *a, const struct acl_access *b);

/* All that the ACL's ACEs for these SIDs say. False if it is malformed. */
bool acl_access(struct bytes acl, struct sids sids, struct acl_access *access);
/* Gives each SID exactly this access. False if the ACL is malformed or would be too large. */
bool acl_replace(struct arena *arena, struct bytes acl, struct sids sids,
		 const struct acl_access *access, struct bytes *changed);

/*
 * Adds or removes one ACE by which a SID can change the DACLs of a folder's future entries. Each run
 * adds its own, so they count the runs that need it.
 */
bool acl_set_controller(struct arena *arena, struct bytes acl, struct bytes sid, bool present,
			struct bytes *changed);

#endif
