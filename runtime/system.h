/* What the commands ask of the system before a launch. The build picks the one that answers. */
#ifndef LANDSTRIP_RUNTIME_SYSTEM_H
#define LANDSTRIP_RUNTIME_SYSTEM_H

#include "policy/artifact.h"
#include "policy/place.h"

/* The target that `run` applies here. */
enum target_id system_target(void);
/* Fills in all but private_temp, program and in_use. */
bool system_place(struct arena *arena, struct place *place, struct failure *failure);
/* Searches PATH as a shell would. */
bool system_find_program(struct arena *arena, const char *name, const char **path,
			 struct failure *failure);
/* policy->data is NULL when the program has none. */
bool system_attached_policy(struct arena *arena, const char *program, struct bytes *policy,
			    struct failure *failure);
/* A missing folder has no names. */
struct strings system_folder_names(struct arena *arena, const char *path);
/* Follows no link, and leaves what it cannot remove. */
void system_remove_tree(const char *path);

#endif
