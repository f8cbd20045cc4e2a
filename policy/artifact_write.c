#include "policy/artifact.h"

#include <string.h>

#include "base/sha256.h"
#include "policy/keys.h"

static void put_number(struct text *out, size_t number)
{
	unsigned char bytes[4];
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = (unsigned char)(number >> (8 * i));
	text_add_bytes(out, bytes, sizeof(bytes));
}

static void put_block(struct text *out, const void *data, size_t size)
{
	put_number(out, size);
	text_add_bytes(out, data, size);
}

/* The NUL is kept, so that a reader can use strings where they lie. */
static void put_string(struct text *out, const char *string)
{
	put_block(out, string, strlen(string) + 1);
}

static void put_rule(struct text *out, const struct rule *rule)
{
	put_number(out, rule->kind);
	put_number(out, rule->anchor);
	put_number(out,
		   (rule->glob ? RULE_FLAG_GLOB : 0) | (rule->pattern ? RULE_FLAG_PATTERN : 0));
	put_string(out, rule->path);
	if (rule->pattern)
		put_string(out, rule->pattern);
	put_string(out, rule->text);
	put_string(out, rule->origin.source);
	put_number(out, rule->origin.line);
}

/* Keys go by name, so that a new one needs no new revision. */
static void put_settings(struct text *out, const struct ir *ir)
{
	for (const struct key *key = policy_keys + PATH_KEY_COUNT; key < policy_keys + KEY_COUNT;
	     key++) {
		if (!ir_sets(ir, key))
			continue;
		put_string(out, key->name);
		if (key_is_list(key)) {
			struct strings list = ir_list(ir, key);
			put_number(out, list.count);
			for (size_t i = 0; i < list.count; i++)
				put_string(out, list.items[i]);
		} else {
			put_number(out, (uint32_t)ir_scalar(ir, key));
			put_number(out, ir_scalar(ir, key) >> 32);
		}
	}
	put_string(out, "");
}

static void put_ir(struct text *out, const struct ir *ir)
{
	put_settings(out, ir);
	put_number(out, ir->rule_count);
	for (size_t i = 0; i < ir->rule_count; i++)
		put_rule(out, &ir->rules[i]);
}

static void put_envelope(struct text *out, const struct artifact *artifact)
{
	text_add_bytes(out, ARTIFACT_MAGIC, ARTIFACT_MAGIC_SIZE);
	put_number(out, ARTIFACT_FORMAT);
	put_number(out, artifact->revision);
	put_number(out, artifact->target);
	put_string(out, artifact->architecture);
	put_string(out, artifact->policy);
}

bool artifact_encode(struct arena *arena, const struct artifact *artifact, struct bytes *file,
		     struct failure *failure)
{
	struct text out = { .arena = arena };
	put_envelope(&out, artifact);
	put_ir(&out, &artifact->ir);
	put_block(&out, artifact->compiled.data, artifact->compiled.size);
	if (out.length > ARTIFACT_SIZE_LIMIT - SHA256_SIZE)
		return fail(
			failure, CODE_POLICY_LIMIT_EXCEEDED,
			"the artifact would pass the limit of %d MiB; use fewer or shorter entries",
			ARTIFACT_SIZE_LIMIT >> 20);

	unsigned char digest[SHA256_SIZE];
	sha256(out.data, out.length, digest);
	text_add_bytes(&out, digest, sizeof(digest));
	*file = (struct bytes){ (const unsigned char *)out.data, out.length };
	return true;
}

const char *artifact_key(struct arena *arena, const struct artifact *artifact)
{
	struct text keyed = { .arena = arena };
	put_envelope(&keyed, artifact);
	put_string(&keyed, LANDSTRIP_VERSION);
	return sha256_hex(arena, keyed.data, keyed.length, SHA256_SIZE);
}
