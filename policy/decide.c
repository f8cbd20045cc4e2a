/* What the rules mean. Every verdict on a path, on any system, comes from here. */
#include <string.h>

#include "policy/closed.h"
#include "policy/git/guard.h"
#include "policy/guarded.h"
#include "policy/masks.h"
#include "policy/matcher.h"

static struct verdict allowed_by(const struct bound_rule *rule)
{
	return (struct verdict){ .allowed = true, .rule = rule };
}

static struct verdict denied_by(const struct bound_rule *rule)
{
	/* What landstrip hides for its own sake is no host's to approve. */
	bool ours = rule && rule->kind == RULE_HIDE_CONTENT && rule->role == ROLE_BUILTIN;
	return (struct verdict){ .rule = rule,
				 .final = ours || (rule && rule_is_final(rule->kind)) };
}

static struct verdict decide_by(const struct cursor *cursor, const struct bound_rule *winner)
{
	if (cursor->covering[RULE_DENY_READ_ALWAYS])
		return denied_by(cursor->covering[RULE_DENY_READ_ALWAYS]);
	return winner && winner->kind != RULE_ALLOW_READ ? denied_by(winner) : allowed_by(winner);
}

static struct verdict decide_read(const struct cursor *cursor)
{
	return decide_by(cursor, cursor->read);
}

static struct verdict decide_list(const struct cursor *cursor)
{
	return decide_by(cursor, cursor->list);
}

static struct verdict decide_alter(const struct cursor *cursor)
{
	const struct bound_rule *deny = cursor->covering[RULE_DENY_WRITE];
	const struct bound_rule *allow = cursor->covering[RULE_ALLOW_WRITE];
	if (cursor->covering[RULE_DENY_WRITE_ALWAYS])
		return denied_by(cursor->covering[RULE_DENY_WRITE_ALWAYS]);
	if (deny && !(deny->glob && cursor->covering[RULE_DENY_WRITE_EXCEPT]))
		return denied_by(deny);
	return allow ? allowed_by(allow) : denied_by(NULL);
}

static bool names_exactly(const struct bound_rule *rule, const struct bound_rule *device)
{
	return rule && !rule->pattern && !strcmp(rule->path, device->path);
}

static struct verdict unless_device(const struct cursor *cursor, struct verdict verdict,
				    enum rule_kind deny)
{
	const struct bound_rule *device = cursor->covering[RULE_DEVICE];
	if (verdict.allowed || !device || names_exactly(verdict.rule, device) ||
	    names_exactly(cursor->covering[deny], device))
		return verdict;
	return allowed_by(device);
}

static struct verdict decide_connect(const struct policy *policy, const struct cursor *cursor)
{
	const struct bound_rule *allow = cursor->covering[RULE_ALLOW_SOCKET];
	if (cursor->covering[RULE_DENY_SOCKET] && !cursor->socket_named)
		return denied_by(cursor->covering[RULE_DENY_SOCKET]);
	return allow || opens_all_unix_sockets(&policy->ir->network) ? allowed_by(allow)
								     : denied_by(NULL);
}

/* Binding makes a file. A listed socket path grants that; a network switch does not. */
static struct verdict decide_bind(const struct policy *policy, const struct cursor *cursor)
{
	struct verdict socket = decide_connect(policy, cursor);
	struct verdict write = decide_alter(cursor);
	if (write.final)
		return write;
	if (!socket.allowed && !socket.rule && policy->ir->network.allow_own_sockets)
		return write.allowed ? allowed_by(NULL) : write;
	if (!socket.allowed || write.allowed || (socket.rule && !write.rule))
		return socket;
	return write;
}

struct verdict cursor_decide(const struct policy *policy, const struct cursor *cursor,
			     enum operation operation)
{
	switch (operation) {
	case OP_READ:
		return unless_device(cursor, decide_read(cursor), RULE_DENY_READ);
	case OP_LIST:
		return decide_list(cursor);
	case OP_WRITE:
		return unless_device(cursor, decide_alter(cursor), RULE_DENY_WRITE);
	case OP_ALTER:
		return decide_alter(cursor);
	case OP_CONNECT:
		return decide_connect(policy, cursor);
	default:
		return decide_bind(policy, cursor);
	}
}

struct verdict policy_decide(const struct policy *policy, enum operation operation,
			     const char *path)
{
	struct cursor cursor = cursor_at(NULL, policy->matcher, path);
	struct verdict verdict = cursor_decide(policy, &cursor, operation);
	const struct bound_rule *guard =
		verdict.allowed || !verdict.rule ? git_denial(policy, operation, path) : NULL;
	if (!guard && verdict.allowed &&
	    (operation == OP_WRITE || operation == OP_ALTER || operation == OP_BIND))
		guard = guarded_denial(policy, path);
	if (verdict.allowed && operation == OP_READ)
		guard = closed_denial(policy, &cursor, path);
	if (!guard && verdict.allowed && operation != OP_LIST && policy->masks &&
	    policy->masks->late && policy->masks->late(policy, path))
		guard = &policy->masks->late_rule;
	return guard ? denied_by(guard) : verdict;
}

struct verdict policy_decide_here(struct arena *arena, const struct policy *policy,
				  enum operation operation, const char *path)
{
	const struct place *place = &policy->place;
	/* Windows closes a hidden folder along with its files. */
	bool listing = operation == OP_READ && place->look && !place->windows &&
		       place->look(arena, path).type == ENTRY_FOLDER;
	return policy_decide(policy, listing ? OP_LIST : operation, path);
}

bool policy_wants_temp(const struct policy *policy, const char *temp)
{
	if (!policy->ir->private_temp || !ir_has_rule(policy->ir, RULE_ALLOW_WRITE))
		return false;
	/* Where a deny rule covers the temp folder, a private one there would be denied too. */
	struct verdict verdict = policy_decide(policy, OP_ALTER, temp);
	return !verdict.allowed && !verdict.rule;
}

bool policy_allows_ptys(const struct policy *policy)
{
	struct verdict verdict = policy_decide(policy, OP_WRITE, "/dev/ptmx");
	return verdict.allowed || (!verdict.rule && ir_has_rule(policy->ir, RULE_ALLOW_WRITE));
}

static unsigned open_read_kinds(const struct cursor *cursor)
{
	struct verdict verdict = decide_read(cursor);
	if (verdict.allowed)
		return READ_DENIALS;
	return KIND_BIT(RULE_DEVICE) |
	       (cursor->covering[RULE_DENY_READ_ALWAYS] ? 0 : KIND_BIT(RULE_ALLOW_READ));
}

static unsigned open_alter_kinds(const struct cursor *cursor)
{
	struct verdict verdict = decide_alter(cursor);
	if (verdict.allowed)
		return WRITE_DENIALS;
	if (!verdict.rule)
		return KIND_BIT(RULE_ALLOW_WRITE);
	if (verdict.final)
		return 0;
	return (verdict.rule->glob ? KIND_BIT(RULE_DENY_WRITE_EXCEPT) : 0) |
	       (verdict.rule->liftable ? KIND_BIT(RULE_LIFT) : 0);
}

static unsigned open_connect_kinds(const struct policy *policy, const struct cursor *cursor)
{
	return decide_connect(policy, cursor).allowed ? KIND_BIT(RULE_DENY_SOCKET)
						      : KIND_BIT(RULE_ALLOW_SOCKET);
}

unsigned cursor_open_kinds(const struct policy *policy, const struct cursor *cursor,
			   enum operation operation)
{
	switch (operation) {
	case OP_READ:
		return open_read_kinds(cursor);
	case OP_LIST:
		return decide_list(cursor).allowed ? LIST_DENIALS : open_read_kinds(cursor);
	case OP_WRITE:
		return open_alter_kinds(cursor) |
		       (decide_alter(cursor).allowed ? 0 : KIND_BIT(RULE_DEVICE));
	case OP_ALTER:
		return open_alter_kinds(cursor);
	case OP_CONNECT:
		return open_connect_kinds(policy, cursor);
	default:
		return open_connect_kinds(policy, cursor) | open_alter_kinds(cursor) |
		       WRITE_DENIALS | KIND_BIT(RULE_ALLOW_SOCKET);
	}
}

bool cursor_uniform(const struct policy *policy, const struct cursor *cursor,
		    enum operation operation)
{
	return !(cursor_kinds_below(policy->matcher, cursor) &
		 cursor_open_kinds(policy, cursor, operation));
}

static bool same_cover(const struct cursor *a, const struct cursor *b, unsigned kinds)
{
	for (int kind = 0; kind < RULE_KINDS; kind++)
		if ((kinds & KIND_BIT(kind)) && !a->covering[kind] != !b->covering[kind])
			return false;
	return true;
}

static bool same_reads(const struct matcher *matcher, const struct cursor *a,
		       const struct cursor *b)
{
	return decide_read(a).allowed == decide_read(b).allowed &&
	       decide_list(a).allowed == decide_list(b).allowed &&
	       decide_read(a).final == decide_read(b).final &&
	       cursor_same_nodes(matcher, a, b, READ_DENIALS | KIND_BIT(RULE_ALLOW_READ));
}

static bool same_writes(const struct matcher *matcher, const struct cursor *a,
			const struct cursor *b)
{
	unsigned kinds =
		WRITE_DENIALS | KIND_BIT(RULE_ALLOW_WRITE) | KIND_BIT(RULE_DENY_WRITE_EXCEPT);
	if (!same_cover(a, b, kinds))
		return false;
	if (a->covering[RULE_DENY_WRITE] &&
	    (a->covering[RULE_DENY_WRITE]->glob != b->covering[RULE_DENY_WRITE]->glob ||
	     !a->firm_denial != !b->firm_denial))
		return false;
	if (a->covering[RULE_ALLOW_WRITE])
		kinds &= ~KIND_BIT(RULE_ALLOW_WRITE);
	return cursor_same_nodes(matcher, a, b, kinds | KIND_BIT(RULE_LIFT));
}

static bool same_sockets(const struct matcher *matcher, const struct cursor *a,
			 const struct cursor *b)
{
	unsigned kinds = KIND_BIT(RULE_ALLOW_SOCKET) | KIND_BIT(RULE_DENY_SOCKET);
	return same_cover(a, b, kinds) && cursor_same_nodes(matcher, a, b, kinds);
}

static bool both_wholly_allowed(const struct policy *policy, const struct cursor *a,
				const struct cursor *b, enum operation operation)
{
	return cursor_decide(policy, a, operation).allowed &&
	       cursor_uniform(policy, a, operation) &&
	       cursor_decide(policy, b, operation).allowed && cursor_uniform(policy, b, operation);
}

bool cursor_equivalent(const struct policy *policy, const struct cursor *a, const struct cursor *b)
{
	const struct matcher *matcher = policy->matcher;
	return (both_wholly_allowed(policy, a, b, OP_READ) || same_reads(matcher, a, b)) &&
	       (both_wholly_allowed(policy, a, b, OP_ALTER) || same_writes(matcher, a, b)) &&
	       (both_wholly_allowed(policy, a, b, OP_CONNECT) || same_sockets(matcher, a, b));
}
