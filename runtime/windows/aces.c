#include "runtime/windows/aces.h"

#include "targets/windows/path.h"

enum { DEEPEST = 2048, MOST_GAPS = 8 };

struct ace_walk {
	const struct loader *loader;
	struct sids trustees, ambient, readers;
	struct bytes controller;
	const struct strings *stops; /* NULL if the walk ends where it starts */
	bool denials_bind; /* whether one binds a package SID is disputed, so we assume not */
	struct applied_aces *applied; /* NULL while removing */
};

/* An open object. */
struct ace_spot {
	struct arena *arena;
	const char *path;
	unsigned depth;
	struct os_object object;
	bool editable;
	struct bytes acl;
};

static bool read_acl(const struct ace_walk *walk, struct ace_spot *spot)
{
	const struct loader *loader = walk->loader;
	return loader_did(loader, os_read_acl(spot->arena, &spot->object, &spot->acl),
			  "read the DACL of %s", spot->path);
}

static void close_spot(const struct ace_spot *spot)
{
	if (spot->object.handle)
		os_close_object(&spot->object);
}

/* The handle is left NULL for what is gone, or closed even to a look at its DACL. */
static bool open_spot(const struct ace_walk *walk, const struct os_object *parent, const char *name,
		      struct ace_spot *spot)
{
	os_error error = os_open_object(parent, name, true, &spot->object);
	spot->editable = error == OS_OK;
	if (error == OS_DENIED)
		error = os_open_object(parent, name, false, &spot->object);
	if (error == OS_OK)
		return read_acl(walk, spot);
	spot->object.handle = NULL;
	return error == OS_MISSING || error == OS_DENIED ||
	       loader_did(walk->loader, error, "open %s", spot->path);
}

static struct acl_access access_of(const struct ace_spot *spot, struct sids sids)
{
	struct acl_access access;
	acl_access(spot->acl, sids, &access);
	return access;
}

/* What the token could do here with no ACE of ours. */
static uint32_t ambient_rights(const struct ace_walk *walk, const struct ace_spot *spot)
{
	if (!spot->acl.data)
		return UINT32_MAX;
	struct acl_access access = access_of(spot, walk->ambient);
	struct acl_access reads = access_of(spot, walk->readers);
	/* A write-restricted token's second check overlooks FILE_DELETE_CHILD. */
	return access.self.allow | access.below.allow |
	       ((reads.self.allow | reads.below.allow) & (MASK_READ | MASK_DELETE_CHILD));
}

static struct acl_access fitted(const struct ace_spot *spot, struct acl_access access)
{
	if (spot->object.type != ENTRY_FOLDER)
		access.below = (struct rights){ 0 };
	return access;
}

static bool holds_for_each(const struct ace_walk *walk, const struct ace_spot *spot,
			   const struct acl_access *wanted)
{
	for (size_t i = 0; i < walk->trustees.count; i++) {
		struct acl_access found =
			access_of(spot, (struct sids){ &walk->trustees.items[i], 1 });
		if (!access_equal(&found, wanted))
			return false;
	}
	return true;
}

static bool fail_read_back(const struct loader *loader, const char *path)
{
	return fail_setup(
		loader->failure, loader->mechanism,
		"the ACEs on %s did not read back as they were written; the sandbox needs "
		"a filesystem that keeps ACLs, such as NTFS",
		path);
}

static bool edit_acl(const struct ace_walk *walk, const struct ace_spot *spot,
		     const struct acl_access *access, struct bytes *acl)
{
	bool had_writes = access_of(spot, walk->trustees).below.allow & MASK_WRITE_DATA;
	bool has_writes = access->below.allow & MASK_WRITE_DATA;
	return acl_replace(spot->arena, spot->acl, walk->trustees, access, acl) &&
	       (!walk->controller.data || had_writes == has_writes ||
		acl_set_controller(spot->arena, *acl, walk->controller, has_writes, acl));
}

static bool set_access(const struct ace_walk *walk, struct ace_spot *spot, struct acl_access access)
{
	const struct loader *loader = walk->loader;
	struct bytes acl;
	if (holds_for_each(walk, spot, &access))
		return true;
	os_error error = OS_DENIED;
	if (spot->editable)
		error = edit_acl(walk, spot, &access, &acl) ? os_write_acl(&spot->object, acl)
							    : OS_BAD_DATA;
	if (!loader_did(loader, error, "change the DACL of %s", spot->path) ||
	    !read_acl(walk, spot))
		return false;
	return holds_for_each(walk, spot, &access) || fail_read_back(loader, spot->path);
}

static bool can_edit(const struct ace_spot *spot)
{
	return spot->editable && spot->acl.data;
}

static bool denial_holds(const struct ace_walk *walk, const struct ace_spot *spot, uint32_t denied)
{
	if (!(ambient_rights(walk, spot) & denied) || (walk->denials_bind && can_edit(spot)))
		return true;
	struct arena *arena = walk->loader->arena;
	const char *reason = can_edit(spot)
				     ? "its DACL admits every AppContainer"
				     : "it is open to the sandbox, and its DACL cannot be changed";
	if (walk->applied->gaps.count < MOST_GAPS)
		gaps_add(arena, &walk->applied->gaps, false,
			 arena_printf(arena, "%s cannot be denied: %s", spot->path, reason));
	return false;
}

/* Where two names of one file have different verdicts, both get the stricter. */
static struct acl_access narrowed_by_links(const struct ace_walk *walk, const struct ace_spot *spot,
					   struct acl_access access)
{
	if (!spot->object.linked)
		return access;
	struct rights found = access_of(spot, walk->trustees).self;
	if (found.allow || found.deny) {
		access.self.allow &= found.allow | MASK_STAT;
		access.self.deny |= found.deny;
	}
	return access;
}

static bool visit(const struct ace_walk *walk, struct ace_spot *spot, struct acl_access access);

static bool visit_child(const struct ace_walk *walk, const struct ace_spot *folder,
			const char *name, struct rights rights)
{
	struct arena arena = { 0 };
	struct ace_spot spot = { .arena = &arena,
				 .path = winpath_join(&arena, folder->path, name),
				 .depth = folder->depth + 1 };
	bool done = winpaths_contain(walk->stops, spot.path) ||
		    (open_spot(walk, &folder->object, name, &spot) &&
		     (!spot.object.handle || visit(walk, &spot, access_of_existing(rights))));
	close_spot(&spot);
	arena_free(&arena);
	return done;
}

static bool visit_children(const struct ace_walk *walk, const struct ace_spot *folder,
			   struct rights rights)
{
	const struct loader *loader = walk->loader;
	struct listing children = { 0 };
	if (folder->depth > DEEPEST)
		return fail_setup(loader->failure, loader->mechanism,
				  "folders nest more than %d deep in %s", DEEPEST, folder->path);
	os_error error = os_list_folder(folder->arena, &folder->object, &children);
	if (error == OS_DENIED || error == OS_MISSING)
		return true;
	bool done = loader_did(loader, error, "list %s", folder->path);
	/* Removal goes on past a failure. */
	for (size_t i = 0; i < children.count && (done || !walk->applied); i++)
		done &= visit_child(walk, folder, children.items[i].name, rights);
	return done;
}

static bool visit(const struct ace_walk *walk, struct ace_spot *spot, struct acl_access access)
{
	access = fitted(spot, access);
	if (walk->applied) {
		denial_holds(walk, spot, access.self.deny);
		if (!can_edit(spot))
			return true;
		access = narrowed_by_links(walk, spot, access);
	} else if (!can_edit(spot) && holds_for_each(walk, spot, &access)) {
		return true; /* no walk of ours went in here */
	}
	/* The folder first: what is made in it from then on inherits the new state. */
	bool done = set_access(walk, spot, access);
	if (walk->stops && spot->object.type == ENTRY_FOLDER && (done || !walk->applied))
		done &= visit_children(walk, spot, access.below);
	return done;
}

static bool is_needed(const struct ace_walk *walk, const struct ace_spot *spot,
		      const struct acl_entry *entry)
{
	struct arena *arena = walk->loader->arena;
	struct rights rights = entry->access.self;
	if (!can_edit(spot)) {
		denial_holds(walk, spot, rights.deny);
		if (rights.allow & ~(uint32_t)MASK_PASS & ~ambient_rights(walk, spot))
			strings_add(arena, &walk->applied->warnings,
				    arena_printf(arena,
						 "%s is left out: its DACL cannot be changed",
						 spot->path));
		return false;
	}
	if (entry->scope == SCOPE_GUARD)
		return (ambient_rights(walk, spot) & rights.deny) &&
		       denial_holds(walk, spot, rights.deny);
	return true;
}

static bool apply_at(const struct ace_walk *walk, struct ace_spot *spot, struct acl_entry entry,
		     struct journal *journal)
{
	const struct loader *loader = walk->loader;
	bool passage = entry.scope == SCOPE_PASSAGE;
	if (!spot->object.handle || !is_needed(walk, spot, &entry))
		return true;
	if (!journal_note(loader, journal, passage ? JOURNAL_OBJECT : JOURNAL_TREE, entry.path))
		return false;
	*arena_push(loader->arena, walk->applied->entries, walk->applied->entry_count) = entry;
	if (!passage)
		return visit(walk, spot, entry.access);
	struct acl_access access = access_of(spot, walk->trustees);
	access.self.allow |= entry.access.self.allow;
	return set_access(walk, spot, access);
}

static struct ace_walk walk_for(const struct loader *loader, const struct run_identity *identity,
				const struct strings *stops)
{
	struct arena *arena = loader->arena;
	return (struct ace_walk){
		.loader = loader,
		.trustees = sids_binary(arena, identity->trustees),
		.ambient = sids_binary(arena, identity->ambient),
		.readers = sids_binary(arena, identity->readers),
		.controller = sid_binary(arena, identity->controller ? identity->controller : ""),
		.stops = stops,
		.denials_bind = identity->target != TARGET_WINDOWS,
	};
}

bool aces_apply(const struct loader *loader, const struct acl_plan *plan,
		const struct run_identity *identity, struct journal *journal,
		struct applied_aces *applied)
{
	struct strings stops = { 0 };
	for (size_t i = 0; i < plan->entry_count; i++)
		if (plan->entries[i].scope == SCOPE_TREE)
			strings_add(loader->arena, &stops, plan->entries[i].path);
	strings_add_all(loader->arena, &stops, plan->caches);
	winpaths_sort(&stops);
	struct ace_walk walk = walk_for(loader, identity, &stops);
	walk.applied = applied;
	*applied = (struct applied_aces){ 0 };
	bool done = true;
	for (size_t i = 0; done && i < plan->caches.count; i++)
		done = journal_note(loader, journal, JOURNAL_SKIPPED, plan->caches.items[i]);
	for (size_t i = 0; done && i < plan->entry_count; i++) {
		struct ace_spot spot = { .arena = loader->arena, .path = plan->entries[i].path };
		done = open_spot(&walk, NULL, spot.path, &spot) &&
		       apply_at(&walk, &spot, plan->entries[i], journal);
		close_spot(&spot);
	}
	return done;
}

/* A guard above a passage, or another name of a file, may have made the entry stricter. */
static bool reads_back(const struct ace_walk *walk, const struct ace_spot *spot,
		       const struct acl_entry *entry)
{
	struct acl_access wanted = fitted(spot, entry->access);
	if (entry->scope == SCOPE_TREE && !spot->object.linked)
		return holds_for_each(walk, spot, &wanted);
	struct rights found = access_of(spot, walk->trustees).self;
	return (found.deny & wanted.self.deny) == wanted.self.deny &&
	       !(found.allow & ~(wanted.self.allow | MASK_PASS)) && (found.allow || found.deny);
}

bool aces_verify(const struct loader *loader, const struct applied_aces *applied,
		 const struct run_identity *identity)
{
	const struct ace_walk walk = walk_for(loader, identity, NULL);
	bool intact = true;
	for (size_t i = 0; intact && i < applied->entry_count; i++) {
		const struct acl_entry *entry = &applied->entries[i];
		struct ace_spot spot = { .arena = loader->arena, .path = entry->path };
		intact = open_spot(&walk, NULL, spot.path, &spot) &&
			 (reads_back(&walk, &spot, entry) || fail_read_back(loader, spot.path));
		close_spot(&spot);
	}
	return intact;
}

bool aces_remove(const struct loader *loader, const struct run_identity *identity, const char *path,
		 const struct strings *stops)
{
	const struct ace_walk walk = walk_for(loader, identity, stops);
	struct ace_spot spot = { .arena = loader->arena, .path = path };
	bool done = open_spot(&walk, NULL, path, &spot) &&
		    (!spot.object.handle || visit(&walk, &spot, (struct acl_access){ 0 }));
	close_spot(&spot);
	return done;
}
