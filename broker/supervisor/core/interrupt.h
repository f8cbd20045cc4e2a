/* Gives a waiting call the EINTR that SA_RESTART has kept from it. It keeps no state. */
#ifndef LANDSTRIP_SUPERVISOR_INTERRUPT_H
#define LANDSTRIP_SUPERVISOR_INTERRUPT_H

#include <stdint.h>
#include <sys/types.h>

/* The requests of ptrace that this makes. */
enum {
	TRACE_DETACH = 17,
	TRACE_GET_SIGNAL = 0x4202,
	TRACE_GET_REGISTERS = 0x4204,
	TRACE_SET_REGISTERS = 0x4205,
	TRACE_SEIZE = 0x4206,
	TRACE_STOP = 0x4207,
};

/*
 * Does nothing unless the thread waits in the kernel, in a call that SIGCHLD's handler has returned
 * to. If it cannot be traced, as under a debugger, the call just goes on waiting.
 */
void interrupt_if_restarted(pid_t tid, uint64_t other_stack);

#endif
