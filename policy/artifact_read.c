/* A checksum stops accidents and not authors, so nothing behind it is believed unchecked. */
#include "policy/artifact.h"

#include <errno.h>
#include <string.h>

#include "base/host.h"
#include "base/sha256.h"
#include "policy/keys.h"

enum {
	NUMBER_SIZE = 4,
	SMALLEST_STRING = NUMBER_SIZE + 1,
	SMALLEST_RULE = 4 * NUMBER_SIZE + 3 * SMALLEST_STRING,
};

/* After its first fault a reader yields zeros and empty strings, so callers check once. */
struct reader {
	struct arena *arena;
	const unsigned char *at;
	size_t left;
	bool faulty;
};

static bool require(struct reader *in, bool condition)
{
	in->faulty |= !condition;
	return !in->faulty;
}

static struct bytes take(struct reader *in, size_t size)
{
	if (!require(in, size <= in->left))
		return (struct bytes){ 0 };
	struct bytes taken = { in->at, size };
	in->at += size;
	in->left -= size;
	return taken;
}

static uint32_t get_number(struct reader *in, size_t largest)
{
	struct bytes bytes = take(in, NUMBER_SIZE);
	uint32_t number = 0;
	for (size_t i = 0; i < bytes.size; i++)
		number |= (uint32_t)bytes.data[i] << (8 * i);
	return require(in, number <= largest) ? number : 0;
}

static struct bytes get_block(struct reader *in)
{
	return take(in, get_number(in, in->left));
}

static const char *get_string(struct reader *in)
{
	struct bytes block = get_block(in);
	if (block.size && memchr(block.data, '\0', block.size) == block.data + block.size - 1)
		return (const char *)block.data;
	in->faulty = true;
	return "";
}

/* Names joined by "/", none of them empty. */
static bool is_names(const char *text)
{
	size_t length = strlen(text);
	return length && text[0] != '/' && text[length - 1] != '/' && !strstr(text, "//");
}

static void get_rule(struct reader *in, struct rule *rule)
{
	rule->kind = (enum rule_kind)get_number(in, PATH_KEY_COUNT - 1);
	rule->anchor = (enum anchor)get_number(in, ANCHOR_PROJECT);
	uint32_t flags = get_number(in, RULE_FLAGS_KNOWN);
	rule->glob = flags & RULE_FLAG_GLOB;
	rule->path = get_string(in);
	require(in, !*rule->path || is_names(rule->path));
	if (flags & RULE_FLAG_PATTERN) {
		rule->pattern = get_string(in);
		require(in, is_names(rule->pattern));
	}
	rule->text = get_string(in);
	rule->origin.source = get_string(in);
	rule->origin.line = get_number(in, UINT32_MAX);
}

static void get_list(struct reader *in, struct ir *ir, const struct key *key)
{
	for (size_t count = get_number(in, in->left / SMALLEST_STRING); count && !in->faulty;
	     count--) {
		const char *entry = get_string(in);
		require(in, key->type != TYPE_VARIABLES || (entry[0] != '=' && strchr(entry, '=')));
		ir_add_entry(in->arena, ir, key, entry);
	}
}

static void get_scalar(struct reader *in, struct ir *ir, const struct key *key)
{
	uint64_t value = get_number(in, UINT32_MAX);
	value |= (uint64_t)get_number(in, UINT32_MAX) << 32;
	if (require(in, value <= key_largest(key)))
		ir_set_scalar(ir, key, value);
}

/*
 * A key of a later release may be a denial, so one that is not known is a fault. So is one that is
 * repeated, out of order or at its default: no two files mean the same.
 */
static void get_settings(struct reader *in, struct ir *ir)
{
	const struct key *first = policy_keys + PATH_KEY_COUNT;
	for (const char *name; *(name = get_string(in));) {
		const struct key *key = key_named(name);
		if (!require(in, key && key >= first))
			return;
		(key_is_list(key) ? get_list : get_scalar)(in, ir, key);
		require(in, ir_sets(ir, key));
		first = key + 1;
	}
}

static void get_ir(struct reader *in, struct ir *ir)
{
	for (const struct key *key = policy_keys; key < policy_keys + KEY_COUNT; key++)
		if (!key_is_list(key))
			ir_set_scalar(ir, key, key->initial);
	get_settings(in, ir);
	for (size_t count = get_number(in, in->left / SMALLEST_RULE); count && !in->faulty; count--)
		get_rule(in, arena_push(in->arena, ir->rules, ir->rule_count));
}

static void get_artifact(struct reader *in, struct artifact *artifact)
{
	*artifact = (struct artifact){ .revision = get_number(in, UINT32_MAX) };
	artifact->target = (enum target_id)get_number(in, TARGET_COUNT - 1);
	artifact->architecture = get_string(in);
	artifact->policy = get_string(in);
	if (artifact->revision != ARTIFACT_REVISION)
		return;
	get_ir(in, &artifact->ir);
	artifact->compiled = get_block(in);
	require(in, !in->left);
}

static bool is_intact(struct bytes file)
{
	if (file.size < ARTIFACT_MAGIC_SIZE + SHA256_SIZE)
		return false;
	unsigned char digest[SHA256_SIZE];
	sha256(file.data, file.size - SHA256_SIZE, digest);
	return !memcmp(digest, file.data + file.size - SHA256_SIZE, SHA256_SIZE);
}

static bool refuse(struct failure *failure, const char *name, const char *fault)
{
	return fail(failure, CODE_ARTIFACT_INVALID,
		    "%s %s; make it again with 'landstrip policy compile'", name, fault);
}

bool artifact_decode(struct arena *arena, const char *name, struct bytes file,
		     struct artifact *artifact, struct failure *failure)
{
	if (file.size < ARTIFACT_MAGIC_SIZE ||
	    memcmp(file.data, ARTIFACT_MAGIC, ARTIFACT_MAGIC_SIZE) != 0)
		return refuse(failure, name, "is not a landstrip artifact");
	if (!is_intact(file))
		return refuse(failure, name,
			      "is damaged or cut short: its checksum does not match");

	struct reader in = { .arena = arena, .at = file.data, .left = file.size - SHA256_SIZE };
	take(&in, ARTIFACT_MAGIC_SIZE);
	if (get_number(&in, UINT32_MAX) != ARTIFACT_FORMAT)
		return refuse(failure, name, "is in a format that this release does not know");
	get_artifact(&in, artifact);
	artifact->file = file;
	return !in.faulty || refuse(failure, name, "is malformed");
}

bool artifact_read(struct arena *arena, const char *path, struct artifact *artifact,
		   struct failure *failure)
{
	struct bytes file = { 0 };
	int error = host_read_file(arena, path, ARTIFACT_SIZE_LIMIT, &file);
	if (error == EFBIG)
		return refuse(failure, path, "is too large to be an artifact");
	if (error)
		return fail(failure, CODE_POLICY_IO_FAILED, "cannot read the artifact %s: %s", path,
			    strerror(error));
	return artifact_decode(arena, path, file, artifact, failure);
}

static const char *target_id_name(enum target_id id)
{
	static const char *const names[TARGET_COUNT] = {
		[TARGET_LINUX] = "linux",
		[TARGET_MACOS] = "macos",
		[TARGET_WINDOWS] = "windows",
		[TARGET_WINDOWS_RESTRICTED_USER] = "windows-restricted-user",
		[TARGET_WINDOWS_WRITE_RESTRICTED] = "windows-write-restricted",
	};
	return names[id];
}

/* Only an artifact selects the write-restricted token, which needs nothing installed. */
static bool serves(enum target_id made_for, enum target_id wanted)
{
	return made_for == wanted ||
	       (made_for == TARGET_WINDOWS_WRITE_RESTRICTED &&
		(wanted == TARGET_WINDOWS || wanted == TARGET_WINDOWS_RESTRICTED_USER));
}

bool artifact_expect(const char *name, const struct artifact *artifact, enum target_id target,
		     struct failure *failure)
{
	if (!serves(artifact->target, target))
		return fail(failure, CODE_ARTIFACT_INVALID,
			    "%s is compiled for %s; compile its policy with --target %s", name,
			    target_id_name(artifact->target), target_id_name(target));
	if (target == TARGET_LINUX && strcmp(artifact->architecture, NATIVE_ARCHITECTURE) != 0)
		return fail(failure, CODE_ARTIFACT_INVALID,
			    "%s is compiled for Linux on %.40s; compile its policy on this kind of "
			    "machine",
			    name, artifact->architecture);
	return true;
}
