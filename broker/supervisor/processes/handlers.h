/* Calls that reach another process, or an object that processes share, by a number or a name. */
#ifndef LANDSTRIP_PROCESSES_HANDLERS_H
#define LANDSTRIP_PROCESSES_HANDLERS_H

#include "broker/supervisor/core/request.h"

/* signals.c */
call_handler handle_signal, handle_thread_signal, handle_signal_owner;
/* scheduling.c */
call_handler handle_priority, handle_scheduling, handle_limits;
/* ipc.c */
call_handler handle_ipc_get, handle_ipc_use, handle_queue, handle_keyring;

#endif
