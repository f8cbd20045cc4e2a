/* A Linux plan laid out for a reviewer, as JSON and as text. */
#ifndef LANDSTRIP_LINUX_REVIEW_H
#define LANDSTRIP_LINUX_REVIEW_H

#include "targets/linux/plan.h"
#include "targets/linux/bpf.h"

struct review {
	struct plan plan;
	struct bpf_filter unbound, bound;
};

void review_add_bpf(struct text *out, const struct review *review);

#endif
