/* Decides which of a command's changes a journal hears of, and what each of them would lose. */
#ifndef LANDSTRIP_JOURNAL_RECORDER_H
#define LANDSTRIP_JOURNAL_RECORDER_H

#include <stdint.h>

#include "base/arena.h"

/* For one launch. See broker/supervisor/core/recorder.h. */
struct recorder *recorder_new(struct arena *arena);
/* The time that each of its journals bears. */
int64_t recorder_launched(const struct recorder *recorder);
/* Whether a change was let through with no entry, in any process of the launch. */
bool recorder_missed(const struct recorder *recorder);

#endif
