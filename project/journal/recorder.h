/* Decides which of a command's changes a journal hears of, and what each of them would lose. */
#ifndef LANDSTRIP_JOURNAL_RECORDER_H
#define LANDSTRIP_JOURNAL_RECORDER_H

#include "base/arena.h"

/* For one launch. See broker/supervisor/core/recorder.h. */
struct recorder *recorder_new(struct arena *arena);

#endif
