/*
 * The policy files that nobody names on the command line: the user's own, and those that come with
 * a project. Whoever wrote the project is a stranger, so what its files open needs approval.
 */
#ifndef LANDSTRIP_COMPILER_FOUND_H
#define LANDSTRIP_COMPILER_FOUND_H

#include "compiler/driver.h"

/* One scalar, or one entry of a list, in a project's file. */
struct request {
	const char *file; /* the one that was found, even if the entry is in one that it extends */
	const char *project;     /* the folder whose record holds the approval */
	const char *key, *value; /* the value is JSON text */
	const char *moved;       /* the path as seen from the starting directory, if that differs */
	const char *leads_to;    /* where a path leads, unless that is where it is spelled */
	const char *text;        /* the value as a person reads it */
	const char *about;       /* what a profile does */
	bool literal, record, applies;
	bool is_file; /* in `extends`; it lets the file be read, whose entries are requests too */
};

struct review {
	struct arena *arena;
	struct place place; /* with a real cwd */
	struct request *requests;
	size_t count, openings;
	struct strings files; /* the project's, so far */
	struct strings notes; /* what an agent's settings ask for and do not get */
	/* The file being merged. */
	const char *file, *project;
	struct strings approved;
	bool has_switch; /* it is an extension's, and has the key `enabled` */
};

struct review review_new(struct arena *arena, struct place place);
/* The sources of a short form, with the user's files and the project's among them. */
bool found_add_all(struct compilation *compilation, const struct sources *sources,
		   struct review *review, struct failure *failure);
/* Each landstrip.yaml from the outermost folder down to the starting directory. */
bool found_add_project(struct compilation *compilation, struct review *review,
		       struct failure *failure);
/* An extension's file for the project in the starting directory. "-" is JSON on standard input. */
bool found_add_extension(struct compilation *compilation, const char *path, struct review *review,
			 struct failure *failure);
/* The path of the user's own policy for the project here. The place has a home and a real cwd. */
const char *own_policy(struct arena *arena, const struct place *place);
/* The same for any place, with the file made if it is missing. */
const char *own_policy_make(struct arena *arena, const struct place *place,
			    struct failure *failure);

/* Whether a clone could have brought what lies there, even though a variable names it. */
bool review_could_supply(const struct review *review, const char *path);
/* Reads the record of review->project. */
bool approvals_read(struct review *review, struct failure *failure);
bool approval_set(struct review *review, const struct request *request, bool approved,
		  struct failure *failure);
/* Takes back all that was approved here, even what the files ask for only on another branch. */
bool approvals_forget(struct review *review, struct failure *failure);
/* The request as its record has it: a JSON object. */
const char *request_entry(struct arena *arena, const struct request *request);

#endif
