/*
 * The parameters by which a policy names places without spelling them, so that its artifact can
 * move: ${start}, ${project}, ${home}, ${privateHome}, ${cache}, ${path}, ${temp} and ${env:NAME}.
 */
#ifndef LANDSTRIP_POLICY_PARAMETERS_H
#define LANDSTRIP_POLICY_PARAMETERS_H

#include "policy/policy.h"

struct parameter {
	enum anchor anchor;
	const char *variable; /* of ${env:NAME} */
	const char *rest;     /* the text after it; NULL if the text starts with no parameter */
};

struct parameter parameter_at(struct arena *arena, const char *text);

/* This project's cache, or NULL. The starting directory must be real. Its parent is landstrip's. */
const char *place_cache(struct arena *arena, const struct place *place);

/*
 * The absolute paths that a rule with the anchor of the cache, PATH or a variable stands for.
 * There are none if the variable is not set.
 */
struct strings parameter_paths(struct arena *arena, const struct place *place,
			       const struct rule *rule);
/* The text with each parameter filled in, or NULL if one of them has no value here. */
const char *parameters_fill(struct arena *arena, const struct policy *policy, const char *text);
/* The policy's rules for variables, with those of setExpanded filled in and added to `set`. */
struct environment environment_bound(struct arena *arena, const struct policy *policy, char **envp);

#endif
