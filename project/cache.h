/* A project's cache, which ${cache} names, and the other state that a launch may have to make. */
#ifndef LANDSTRIP_PROJECT_CACHE_H
#define LANDSTRIP_PROJECT_CACHE_H

#include "broker/seeds.h"
#include "runtime/launch.h"

/* The file, beside a project's cache, that holds the path of its starting directory. */
#define PROJECT_NOTE "project"

/* Makes whatever the launch finds missing, and binds the policy to the result. */
launch_binder project_bind;

/* Makes the folder at this real path, and the note. On POSIX systems it follows no link. */
bool system_make_cache(struct arena *arena, const char *cache, const char *project,
		       struct failure *failure);

#endif
