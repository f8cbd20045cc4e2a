/*
 * The one way in which the supervisor changes a file: permit, guard, journal, act, note. A handler
 * finds and claims its objects, describes the change, and calls none of those steps itself, so it
 * cannot forget one.
 */
#ifndef LANDSTRIP_FILES_PERFORM_H
#define LANDSTRIP_FILES_PERFORM_H

#include "broker/supervisor/files/change.h"

/* Gives the call's result. The journal hears that result from request_finish. */
long change_perform(struct change change);

#endif
