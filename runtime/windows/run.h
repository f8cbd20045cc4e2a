/* One confined run, from the first change to the machine to the undoing of the last. */
#ifndef LANDSTRIP_WINDOWS_RUN_H
#define LANDSTRIP_WINDOWS_RUN_H

#include "runtime/launch.h"
#include "runtime/windows/os.h"

struct surroundings {
	struct place place;
	const char *temp;  /* the real temp folder */
	const char *shell; /* cmd.exe */
};

/* True, with its exit status, if the program ran to its end. */
bool run_confined(struct arena *arena, const struct launch *launch,
		  const struct surroundings *surroundings, uint32_t *status,
		  struct failure *failure);

/* `envp` under the policy's keys, with what Windows and git need in this target. */
struct strings windows_variables(struct arena *arena, enum target_id target,
				 const struct policy *policy, char **envp);

#endif
