/* open, openat, creat and openat2. */
#ifndef LANDSTRIP_SUPERVISOR_OPEN_H
#define LANDSTRIP_SUPERVISOR_OPEN_H

#include "broker/supervisor/core/request.h"

call_handler handle_open, handle_openat2;

#endif
