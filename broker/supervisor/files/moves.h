/* Linking and renaming. No new name may give an object more access. */
#ifndef LANDSTRIP_SUPERVISOR_MOVES_H
#define LANDSTRIP_SUPERVISOR_MOVES_H

#include "broker/supervisor/core/request.h"

call_handler handle_link, handle_rename;

#endif
