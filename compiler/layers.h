/* The merged policy, and the passes that fill it and read it. */
#ifndef LANDSTRIP_LAYERS_H
#define LANDSTRIP_LAYERS_H

#include "compiler/found.h"
#include "compiler/tree.h"

struct list_entry {
	const char *text; /* NAME=value in environment.set */
	struct where where;
	const char *source; /* for its origin */
	bool literal;       /* a path in which no character is a wildcard or a variable */
};

/* What the layers have said about one key. */
struct setting {
	uint64_t scalar;
	const char *source; /* of the scalar, if a file or a flag set it */
	struct list_entry *entries;
	size_t count;
	struct keyset identities; /* the text or the variable name of each entry */
};

struct layers {
	struct arena *arena;
	struct setting settings[KEY_COUNT];
	size_t entry_count;
	bool mode_guards_git;      /* guardGit is on, whatever a later layer says */
	bool unembedded;           /* see layers_skip_embedding */
	bool toolchain_reads;      /* lowering adds the target's system folders to allowRead */
	struct where runtime_file; /* the last that looked like the Sandbox Runtime's, if any */
	struct strings profiles;   /* those merged so far */
	struct strings extended;   /* the files that `extends` brought in */
	size_t extended_taken;     /* how many of those the driver knows of */
	struct strings extending;  /* the layers whose `extends` is being followed */
	struct strings warnings;
	struct strings glob_warnings; /* of the last lowering */
	struct strings agent_settings;
	/* These hold while a found file is merged. */
	const char *base;            /* what goes before its relative paths, or NULL */
	struct review *review;       /* set if the file is a project's */
	struct strings *agent_notes; /* set if it is an agent's, which starts whatever it holds */
};

/* The document being merged. */
struct merger {
	struct layers *layers;
	const struct report *report;
	const char *source;
	size_t entry_count;      /* repeats included */
	const struct node *item; /* the object that is being added to a list */
	struct strings problems; /* of the keys that were refused so far */
};

struct report layers_report(struct layers *layers, struct failure *failure);

/* Checks an entry and unites it with the key's list. */
bool merge_entry(struct layers *layers, const struct report *report, const struct key *key,
		 struct list_entry entry);
/* Checks a value and makes it the key's. `source` is NULL if it is not known. */
bool merge_scalar(struct layers *layers, const struct report *report, const struct key *key,
		  const struct node *value, const char *source);
bool merge_document(struct layers *layers, const struct report *report, const char *source,
		    const struct node *root);
/* Parts of a document. `section` is NULL at the top level. */
bool merge_member(struct merger *merger, const char *section, struct member member);
bool merge_text(struct merger *merger, const struct key *key, const char *text, struct where where);
bool key_names_paths(const struct key *key);

/* Each notes a request of a project's file. The first three say whether it applies. */
enum effect { EFFECT_NONE, EFFECT_TIGHTENS, EFFECT_OPENS };
bool review_admits(struct review *review, struct request request, enum effect effect);
bool review_may_read(struct review *review, const char *written, const char *path);
bool review_scalar(struct layers *layers, const struct key *key, const struct node *value,
		   uint64_t scalar);
/* As merge_entry, which it calls if the entry applies. */
bool review_entry(struct layers *layers, const struct report *report, const struct key *key,
		  const char *written, struct list_entry entry, const struct node *item);

/* The key by which a profile names the settings files of its agent. */
#define KEY_AGENT_SETTINGS "claudeSettings"
bool is_claude_settings(const struct node *root);
bool merge_claude_settings(struct merger *merger, const struct node *root);
bool is_agents_own(const struct layers *layers, const struct key *key, const char *path);

#define KEY_EXTENDS "extends"
/* Merges the profiles and files that a document extends. */
bool merge_extended(struct layers *layers, const struct report *report, const struct node *root);

/* The checks that need no target. A domain is rewritten in its normal form. */
bool check_entry(const struct report *report, const struct key *key, struct list_entry *entry);
/* Refuses with `key entry "text" ` and then the problem and its remedy. */
bool refuse_entry(const struct report *report, enum failure_code code, const struct key *key,
		  const struct list_entry *entry, const char *problem);

/* The allowRead list with the target's system folders added; `reads` itself is left alone. */
struct setting with_toolchain(struct arena *arena, const struct setting *reads,
			      enum target_id target);

/* The form in which artifacts hold a policy. */
const char *embed_policy(const struct layers *layers);

/* Warns of, or refuses, a member that is not one of our keys. `section` is NULL at the top. */
bool check_other_key(const struct report *report, const char *section, struct member member);

/* Notes the document if it has all the lists that the Sandbox Runtime insists on. */
void runtime_file_note(struct layers *layers, const struct node *root);
/* Warns of each difference from that runtime that the other layers have not made up for. */
void runtime_file_warn(const struct layers *layers, const struct report *report);

#endif
