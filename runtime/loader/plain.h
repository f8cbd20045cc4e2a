/*
 * The loader serves a plain launch, and hands any other over to landstrip. A launch is plain if the
 * loader links all that it asks for. Each check here fails with the reason if that is not so, and
 * comes before anything has been changed or printed.
 */
#ifndef LANDSTRIP_RUNTIME_LOADER_PLAIN_H
#define LANDSTRIP_RUNTIME_LOADER_PLAIN_H

#include "runtime/launch.h"

/* Takes only the options that are marked as plain, so a new one is handed over by itself. */
bool plain_options(const struct option_table *tables, size_t count, struct failure *failure);
bool plain_launch(struct arena *arena, const struct launch *launch, struct failure *failure);
/* Checks what only the machine and the bound policy can show. */
launch_binder plain_bind;
/* Whether the failure is such a reason. */
bool needs_landstrip(const struct failure *failure);

/* The systems differ in the two steps of handing over. */
/* Sets *copy to a path that gives landstrip the content, or to NULL if `file` can be read again. */
bool system_copy_artifact(struct arena *arena, const char *file, struct bytes content,
			  const char **copy, struct failure *failure);
/* Ends this process as the launch's program, which is landstrip, ends. Returns only on failure. */
void system_hand_over(struct arena *arena, struct launch launch, struct failure *failure);

#endif
