/* Makes and furnishes the private home that policy/private_home.h has located. */
#ifndef LANDSTRIP_PROJECT_HOME_H
#define LANDSTRIP_PROJECT_HOME_H

#include "policy/policy.h"

/* Added to a home's path, it names the file with the home's profile, a newline and its project. */
#define HOME_NOTE ".note"

/* Comes before binding, which has to find the home there. */
bool home_make(struct arena *arena, const struct ir *ir, struct place place,
	       struct failure *failure);

#endif
