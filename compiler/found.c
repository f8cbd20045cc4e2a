#include "compiler/found.h"

#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/sha256.h"
#include "compiler/layers.h"
#include "policy/indirect.h"
#include "policy/parameters.h"
#include "policy/spelling.h"
#include "policy/state_folder.h"

enum { OWN_NAME_BYTES = 12, OTHERS_WRITE = 02 };

struct review review_new(struct arena *arena, struct place place)
{
	const char *real = place_resolve(arena, &place, place.cwd);
	place.cwd = real ? real : place.cwd;
	return (struct review){ .arena = arena, .place = place };
}

/* A clone can hold a link to a FIFO or a device. */
static bool add_if_there(struct compilation *compilation, const char *path, struct failure *failure)
{
	struct stat status;
	if (file_type_of(compilation->arena, path) == FILE_IS_MISSING)
		return true;
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return fail(failure, CODE_POLICY_IO_FAILED,
			    "%s must be a regular file; mend it or remove it", path);
	/* Other sandboxes leave empty files at the names that they protect. */
	if (!status.st_size)
		strings_add(compilation->arena, &compilation->in_use, path);
	return !status.st_size || compilation_add_file(compilation, path, FORMAT_BY_NAME, failure);
}

/* What leads from the starting directory up to a folder that holds it, or NULL. */
static const char *way_up(const struct review *review, const char *folder)
{
	struct text base = { .arena = review->arena };
	for (const char *at = review->place.cwd + strlen(folder); *at; at++)
		text_add(&base, *at == '/' ? "../" : "");
	return base.length ? base.data : NULL;
}

static bool add_reviewed(struct compilation *compilation, const char *path, const char *project,
			 struct review *review, struct failure *failure)
{
	bool piped = !strcmp(path, "-");
	if (!piped && (file_type_of(review->arena, path) == FILE_IS_MISSING ||
		       strings_have(review->files, path)))
		return true;
	strings_add(review->arena, &review->files, path);
	review->file = path;
	review->project = project;
	struct stat status;
	if (!approvals_read(review, failure))
		return false;
	if (!review->has_switch && !stat(path, &status) && S_ISREG(status.st_mode) &&
	    !review_may_read(review, path, path))
		return true;
	compilation->layers->review = review;
	compilation->layers->base = way_up(review, project);
	bool added = piped ? compilation_add_file(compilation, path, FORMAT_JSON, failure)
			   : add_if_there(compilation, path, failure);
	compilation->layers->review = NULL;
	compilation->layers->base = NULL;
	return added;
}

/*
 * The search does not end at a .git, since a command can make one. It passes over a folder outside
 * the work tree that everybody can write, such as /tmp.
 */
bool found_add_project(struct compilation *compilation, struct review *review,
		       struct failure *failure)
{
	struct arena *arena = review->arena;
	const struct place *place = &review->place;
	const char *home = place->home ? place_resolve(arena, place, place->home) : NULL;
	const char *top = outermost_top(arena, place);
	for (const char *end = place->cwd; *end;) {
		end += 1 + strcspn(end + 1, "/");
		const char *folder = arena_strndup(arena, place->cwd, (size_t)(end - place->cwd));
		struct stat status;
		if (!(home && path_within(home, folder)) &&
		    (path_within(folder, top) ||
		     (!stat(folder, &status) && !(status.st_mode & OTHERS_WRITE))) &&
		    !add_reviewed(compilation, path_join(arena, folder, "landstrip.yaml"), folder,
				  review, failure))
			return false;
	}
	return true;
}

bool found_add_extension(struct compilation *compilation, const char *path, struct review *review,
			 struct failure *failure)
{
	review->has_switch = true;
	bool added = add_reviewed(compilation, path, review->place.cwd, review, failure);
	review->has_switch = false;
	return added;
}

/* A file in home, or where a variable says, is the user's unless that is in the project. */
static bool add_agent_settings(struct compilation *compilation, const char *entry,
			       struct review *review, struct failure *failure)
{
	struct arena *arena = review->arena;
	const struct place *place = &review->place;
	struct parameter start = parameter_at(arena, entry);
	const char *rest = start.rest ? start.rest : entry + (*entry == '~');
	if (*entry != '~' && !start.variable) {
		const char *project =
			start.anchor == ANCHOR_PROJECT ? project_top(arena, place) : place->cwd;
		return add_reviewed(compilation, path_join(arena, project, rest + (*rest == '/')),
				    project, review, failure);
	}
	const char *folder = start.variable ? place->variable(arena, start.variable) : place->home;
	if (!folder || !*folder)
		return true;
	const char *path = arena_printf(arena, "%s%s", folder, rest);
	if (review_could_supply(review, path))
		return add_reviewed(compilation, path, project_top(arena, place), review, failure);
	compilation->layers->base = arena_printf(arena, "%s/", path_folder(arena, entry));
	bool added = add_if_there(compilation, path, failure);
	compilation->layers->base = NULL;
	return added;
}

static const char *own_policy_of(struct arena *arena, const struct place *place, const char *top)
{
	return arena_printf(arena, "%s/" OWN_POLICIES "/%.100s-%s.yaml", place->home,
			    path_leaf(top), sha256_hex(arena, top, strlen(top), OWN_NAME_BYTES));
}

const char *own_policy(struct arena *arena, const struct place *place)
{
	return own_policy_of(arena, place, outermost_top(arena, place));
}

/* A command can make a .git further out, so each folder on the way may have been the project. */
static bool add_own_policies(struct compilation *compilation, const struct review *review,
			     struct failure *failure)
{
	const struct place *place = &review->place;
	const char *end = place->cwd + strlen(outermost_top(review->arena, place));
	for (;; end += 1 + strcspn(end + 1, "/")) {
		const char *top =
			arena_strndup(review->arena, place->cwd, (size_t)(end - place->cwd));
		compilation->layers->base = way_up(review, top);
		if (!add_if_there(compilation, own_policy_of(review->arena, place, top), failure))
			return false;
		if (!*end)
			return true;
	}
}

const char *own_policy_make(struct arena *arena, const struct place *place, struct failure *failure)
{
	static const char start[] = "# Your own policy for one project. See landstrip-policy(5).\n"
				    "network:\n  allowedDomains: []\n";
	struct place real = review_new(arena, *place).place;
	if (!real.home) {
		fail(failure, CODE_POLICY_HOME_UNAVAILABLE, "set HOME to your home folder");
		return NULL;
	}
	const char *path = own_policy(arena, &real);
	bool exists = file_type_of(arena, path) != FILE_IS_MISSING ||
		      (folder_make_private(arena, path_folder(arena, path), failure) &&
		       file_write_new(arena, path, bytes_of(start), failure));
	return exists ? path : NULL;
}

bool found_add_all(struct compilation *compilation, const struct sources *sources,
		   struct review *review, struct failure *failure)
{
	struct arena *arena = review->arena;
	struct layers *layers = compilation->layers;
	const char *home = review->place.home;
	struct sources first = { .mode = sources->mode, .profiles = sources->profiles };
	struct sources files = { .files = sources->files, .format = sources->format };
	struct sources flags = { 0 };
	memcpy(flags.flags, sources->flags, sizeof(flags.flags));
	bool added = compilation_add_sources(compilation, &first, failure) &&
		     (!home ||
		      add_if_there(compilation, path_join(arena, home, OWN_POLICIES "/all.yaml"),
				   failure)) &&
		     compilation_add_sources(compilation, &files, failure);
	layers->agent_notes = &review->notes;
	for (size_t i = 0; added && i < layers->agent_settings.count; i++)
		added = add_agent_settings(compilation, layers->agent_settings.items[i], review,
					   failure);
	layers->agent_notes = NULL;
	return added && found_add_project(compilation, review, failure) &&
	       (!home || add_own_policies(compilation, review, failure)) &&
	       compilation_add_sources(compilation, &flags, failure);
}
