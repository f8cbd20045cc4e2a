/*
 * A libFuzzer target for all that reads an artifact. An input is an artifact less its checksum,
 * which is added here so that changes get past it.
 */
#include <stdlib.h>
#include <string.h>

#include "policy/artifact.h"
#include "base/sha256.h"
#include "policy/environment.h"
#include "targets/linux/bpf.h"
#include "tests/fuzz/fuzz.h"

/* No two files mean the same, so nothing can hide in one from a review of it. */
static void expect_round_trip(struct arena *arena, const struct artifact *artifact,
			      struct bytes file)
{
	struct bytes again;
	struct failure failure;
	REQUIRE(artifact_encode(arena, artifact, &again, &failure));
	REQUIRE(again.size == file.size && !memcmp(again.data, file.data, file.size));
}

static void bind_rules(struct arena *arena, const struct artifact *artifact)
{
	static char *inherited[] = { "PATH=/bin", "A_TOKEN=1", NULL };
	environment_apply(arena, &artifact->ir.environment, inherited, "/tmp/own", false);

	struct place place = { .cwd = "/home/me/work", .home = "/home/me" };
	struct policy policy;
	struct failure failure;
	if (!policy_bind(arena, &artifact->ir, &place, &policy, &failure))
		return;
	for (size_t i = 0; i < policy.rule_count; i++) {
		policy_decide(&policy, OP_READ, policy.rules[i].path);
		policy_decide(&policy, OP_WRITE, arena_printf(arena, "%s/a/k.pem", place.cwd));
	}
}

static void read_filter(struct arena *arena, struct bytes compiled)
{
	struct plan plan = { 0 };
	struct failure failure;
	if (!plan_filter(arena, &plan, compiled, &failure))
		return;
	struct bpf_filter unbound = filter_from_bytes(arena, compiled);
	struct bpf_filter bound = filter_from_bytes(arena, plan.filter);
	filter_outcomes(arena, &unbound, NR_OPENAT2);
	filter_disassemble(&(struct text){ .arena = arena }, &bound, &unbound);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	unsigned char *sealed = malloc(size + SHA256_SIZE);
	REQUIRE(sealed);
	memcpy(sealed, data, size);
	sha256(data, size, sealed + size);

	struct bytes file = { sealed, size + SHA256_SIZE };
	struct arena arena = { 0 };
	struct artifact artifact;
	struct failure failure;
	if (!artifact_decode(&arena, "input", file, &artifact, &failure)) {
		REQUIRE(failure.code == CODE_ARTIFACT_INVALID);
	} else if (artifact.revision == ARTIFACT_REVISION) {
		expect_round_trip(&arena, &artifact, file);
		bind_rules(&arena, &artifact);
		read_filter(&arena, artifact.compiled);
	}
	arena_free(&arena);
	free(sealed);
	return 0;
}
