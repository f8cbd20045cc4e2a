/*
 * Puts a plan's ACEs on files, and takes them off. It visits each object itself instead of letting
 * Windows propagate, which is how a grant stays off a denied subtree without any DACL being
 * protected, and so without any change to what other SIDs inherit.
 */
#ifndef LANDSTRIP_WINDOWS_ACES_H
#define LANDSTRIP_WINDOWS_ACES_H

#include "runtime/windows/journal.h"

struct applied_aces {
	struct acl_entry *entries; /* those that were needed, and could be set */
	size_t entry_count;
	struct gaps gaps; /* denials that the DACLs found there defeat */
	struct strings warnings;
};

bool aces_apply(const struct loader *loader, const struct acl_plan *plan,
		const struct run_identity *identity, struct journal *journal,
		struct applied_aces *applied);
/* Reads each entry's ACEs back once more. */
bool aces_verify(const struct loader *loader, const struct applied_aces *applied,
		 const struct run_identity *identity);
/* From the object; and, given the sorted paths to stop at, from all beneath it. */
bool aces_remove(const struct loader *loader, const struct run_identity *identity, const char *path,
		 const struct strings *stops);

#endif
