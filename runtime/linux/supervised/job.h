/*
 * The far end of the front's channel. Whoever is the parent of the front's job passes signals on to
 * it, and has the front stop when it stops.
 */
#ifndef LANDSTRIP_SUPERVISED_JOB_H
#define LANDSTRIP_SUPERVISED_JOB_H

#include <stdbool.h>
#include <sys/types.h>

struct front_job {
	pid_t pid;   /* 0 once it has ended */
	int channel; /* -1 once the front has gone */
	bool stopped;
	bool front_resumed; /* and the SIGCONT that did it has yet to come */
	int front_stops;    /* those that the front has been told of, and has not come out of */
};

/* Takes what wait gave for the job. Returns whether the job has ended. */
bool job_note_status(struct front_job *job, int status);
/* Acts on one message. Call it once the channel is readable, and the children have been reaped. */
void job_hear_front(struct front_job *job);
/* If so, send it SIGCONT until it answers, since it may not have stopped itself yet. */
bool job_left_front_stopped(const struct front_job *job);

#endif
