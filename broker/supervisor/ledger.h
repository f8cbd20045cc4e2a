/*
 * The record of what the command has made in shared folders. It holds plain data and touches no
 * file. The supervisor's lock guards it, and each function takes that.
 */
#ifndef LANDSTRIP_SUPERVISOR_LEDGER_H
#define LANDSTRIP_SUPERVISOR_LEDGER_H

#include "base/linux/stamp.h"
#include "broker/supervisor/supervisor.h"

void ledger_init(struct supervisor *supervisor);
bool ledger_has_room(const struct supervisor *view);
/* In each of these, a NULL path stands for a file that has no name. */
void ledger_add(const struct supervisor *view, const char *path, const struct stamp *stamp);
bool ledger_has(const struct supervisor *view, const char *path, const struct stamp *stamp);
/* The name is gone. The file may still be open, so it is remembered as one without a name. */
void ledger_drop(const struct supervisor *view, const char *path);
/* Takes out any one named entry that is not a session's, or gives NULL. */
const char *ledger_take(const struct supervisor *view, struct arena *arena, struct stamp *stamp);

#endif
