/* The front's record of a run's events (broker/event.h), and what is said from it. */
#ifndef LANDSTRIP_CLI_COLLECTOR_H
#define LANDSTRIP_CLI_COLLECTOR_H

#include "base/keyset.h"
#include "broker/event.h"
#include "cli/command.h"

/* Each class has a cap of its own, so that a search through a hidden folder crowds out no host. */
enum event_class { CLASS_REACHED, CLASS_NETWORK, CLASS_OTHER, CLASS_READ, CLASSES };

struct tally {
	struct keyset seen[CLASSES]; /* a struct tallied for each distinct event */
	size_t omitted[CLASSES];
};

struct tallied {
	struct event event;
	size_t count;
};

struct collection {
	struct collector collector; /* first, so that its callbacks can find the rest */
	const struct invocation *invocation;
	struct launch launch;
	struct place place;
	int receipt;            /* the file of --report */
	struct tally all, news; /* the model has not been told the news */
	struct arena scratch;   /* of the news; emptied when they are told */
	struct keyset rejected; /* by the user: an operation, a space and a subject */
	const char *registries; /* the user's hosts, as one of `mends`; NULL until it is needed */
};

/* How a run ended: with that wait status, or with a failure of landstrip's own. */
struct ending {
	int status;
	bool others_remain;
	const struct failure *failure;
};

/* A line for each reason, with its subjects, each of which `opening` starts. */
void tally_describe(struct text *out, const struct tally *tally, const char *opening, bool probes);

/* Says that the user's answer, and no rule, is why that will be denied. The collector may be NULL. */
void collector_reject(struct collector *collector, const char *operation, const char *subject);

/* Makes the file of --report, and closes it to the command. */
bool receipt_begin(struct collection *collection, struct launch *launch, struct failure *failure);
/* Prints a short form's last lines, and completes the receipt. False if that could not be written. */
bool receipt_end(struct collection *collection, struct ending ending);

#endif
