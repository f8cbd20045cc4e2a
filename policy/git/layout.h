/* What git and its tools keep in a repository's folder. Each path starts in that folder. */
#ifndef LANDSTRIP_POLICY_GIT_LAYOUT_H
#define LANDSTRIP_POLICY_GIT_LAYOUT_H

#include <stdbool.h>

enum { GIT_LONGEST_PATH = 4096 };

/* The ending under which refused content is kept. */
#define GIT_REFUSED ".refused"

/* Whether a file may be written there. */
bool git_layout_has(const char *path);
/* Whether git might write to this path, or through it. */
bool git_layout_leads_to(const char *path);

#endif
