/* What one run adds to its artifact. Binding joins the two, and the artifact stays as it is. */
#ifndef LANDSTRIP_POLICY_FACTS_H
#define LANDSTRIP_POLICY_FACTS_H

#include "policy/ir.h"

struct run_facts {
	/* Rules for this run alone, which hold beside the policy's own. */
	struct rule *rules;
	size_t rule_count;
	/* 0, or the port of the run's own proxy, which replaces the policy's proxy ports. */
	uint16_t proxy_port;
	struct strings proxy_variables; /* NAME=value; they outrank the environment keys */
	struct strings key_ends;        /* NAME=digest, of the end of each key that it holds */
	/* The loopback ports to which that proxy sends a key in the clear. */
	uint16_t *key_ports;
	size_t key_port_count;
	const char *agent; /* NULL, or the name of the SSH agent that the proxy stands in for */
	bool recorded;     /* the supervisor must make each write, and save first */
	bool in_session;   /* the run belongs to a session through its supervisor */
	bool has_temp;     /* the command was given a temp folder, and gets no private one */
};

/* Adds a rule for an absolute path, in which nothing is a wildcard. */
void facts_close(struct arena *arena, struct run_facts *facts, enum rule_kind kind,
		 const char *path, const char *origin);
/* The IR that holds for the run. */
const struct ir *facts_apply(struct arena *arena, const struct run_facts *facts,
			     const struct ir *given);

#endif
