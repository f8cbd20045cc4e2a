#include "broker/supervisor/core/claims.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/linux/fd.h"

struct claims {
	sem_t turns;
	atomic_size_t renames;
	pthread_mutex_t lock;
	pthread_cond_t released;
	struct claim *queue; /* those that are held or waited for, oldest first */
};

void claims_init(struct locked_state *state, unsigned turns)
{
	struct claims *claims = arena_new(state->lasting, struct claims);
	sem_init(&claims->turns, 0, turns);
	pthread_mutex_init(&claims->lock, NULL);
	pthread_cond_init(&claims->released, NULL);
	state->supervisor->claims = claims;
}

static bool conflict(const struct claim *a, const struct claim *b)
{
	if (a->extent == CLAIM_EVERYTHING || b->extent == CLAIM_EVERYTHING)
		return true;
	if (a->device != b->device)
		return false;
	if (a->extent == CLAIM_FILESYSTEM || b->extent == CLAIM_FILESYSTEM)
		return true;
	return a->name && b->name && a->folder == b->folder && !strcmp(a->name, b->name);
}

static bool must_wait(const struct claims *claims, const struct claim *claim)
{
	const struct claim *earlier = claims->queue;
	while (earlier != claim && !conflict(earlier, claim))
		earlier = earlier->next;
	return earlier != claim;
}

/* The link that leads to `claim`; for NULL, the end of the queue. */
static struct claim **link_to(struct claims *claims, const struct claim *claim)
{
	struct claim **link = &claims->queue;
	while (*link != claim)
		link = &(*link)->next;
	return link;
}

static void release(struct call_request *request)
{
	struct claims *claims = request->supervisor->claims;
	struct claim *claim = &request->claim;
	if (claim->extent == CLAIM_NOTHING)
		return;
	if (claim->extent == CLAIM_FILESYSTEM)
		claims->renames++;
	HOLDING(&claims->lock);
	*link_to(claims, claim) = claim->next;
	pthread_cond_broadcast(&claims->released);
	claim->extent = CLAIM_NOTHING;
}

/* False if the deadline, where there is one, came first. */
static bool acquire(struct call_request *request, struct claim wanted,
		    const struct timespec *deadline)
{
	struct claims *claims = request->supervisor->claims;
	release(request);
	request->claim = wanted;
	int late = 0;
	pthread_mutex_lock(&claims->lock);
	*link_to(claims, NULL) = &request->claim;
	while (!late && must_wait(claims, &request->claim))
		late = deadline ? pthread_cond_timedwait(&claims->released, &claims->lock, deadline)
				: pthread_cond_wait(&claims->released, &claims->lock);
	pthread_mutex_unlock(&claims->lock);
	if (late)
		release(request);
	return !late;
}

void claims_begin_turn(struct call_request *request)
{
	struct claims *claims = request->supervisor->claims;
	while (sem_wait(&claims->turns) < 0)
		continue;
	request->has_turn = true;
	request->renames_before = claims->renames;
}

void claims_end_turn(struct call_request *request)
{
	release(request);
	if (request->has_turn)
		sem_post(&request->supervisor->claims->turns);
	request->has_turn = false;
}

static bool holds_more_than_a_name(const struct call_request *request)
{
	return request->claim.extent > CLAIM_NAME;
}

/* A folder is known by its inode, since a bind mount gives it a second path. */
static int claim_in(struct call_request *request, int fd, struct claim wanted)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return -errno;
	wanted.device = status.st_dev;
	wanted.folder = status.st_ino;
	acquire(request, wanted, NULL);
	return 0;
}

int claim_name(struct call_request *request, int folder, const char *name)
{
	if (holds_more_than_a_name(request))
		return 0;
	return claim_in(request, folder, (struct claim){ .extent = CLAIM_NAME, .name = name });
}

void claim_location(struct call_request *request, dev_t device)
{
	if (!holds_more_than_a_name(request))
		acquire(request, (struct claim){ .extent = CLAIM_NAME, .device = device }, NULL);
}

void claim_drop(struct call_request *request)
{
	if (!holds_more_than_a_name(request))
		release(request);
}

int claim_filesystem(struct call_request *request, int fd)
{
	return claim_in(request, fd, (struct claim){ .extent = CLAIM_FILESYSTEM });
}

bool claim_everything(struct call_request *request)
{
	struct timespec deadline;
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec++;
	return acquire(request, (struct claim){ .extent = CLAIM_EVERYTHING }, &deadline);
}

bool claims_saw_rename(const struct call_request *request)
{
	return request->supervisor->claims->renames != request->renames_before;
}
