/* `policy compile`, and the cache folder that it shares with `run`. */
#include "cli/document.h"

#include <string.h>

#include "base/files.h"
#include "policy/artifact.h"
#include "base/console.h"
#include "base/host.h"

struct product {
	struct bytes file;
	const char *key, *path;
};

static bool make_product(const struct invocation *invocation, struct compilation *loaded,
			 struct product *product, struct failure *failure)
{
	struct arena *arena = invocation->arena;
	if (!load_policy(invocation, NULL, loaded, failure) ||
	    !artifact_encode(arena, &loaded->artifact, &product->file, failure))
		return false;
	product->key = artifact_key(arena, &loaded->artifact);
	product->path = invocation->output;
	if (!invocation->cache_dir)
		return true;
	const char *folder = invocation->cache_dir;
	const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
	product->path = arena_printf(arena, "%s%s%s.lsa", folder, separator, product->key);
	return folder_make_private(arena, folder, failure);
}

static bool is_on_disk(struct arena *arena, const struct product *product)
{
	struct bytes found;
	return !host_read_file(arena, product->path, product->file.size, &found) &&
	       found.size == product->file.size &&
	       !memcmp(found.data, product->file.data, found.size);
}

/*
 * An entry is compared with the policy's own artifact and never believed: a restored CI cache may
 * come from any branch, and a checksum is as easy to forge as the entry.
 */
static bool refresh_cache(const struct invocation *invocation, const struct product *product,
			  struct failure *failure)
{
	struct arena *arena = invocation->arena;
	bool current =
		file_type_of(arena, product->path) == FILE_IS_REGULAR && is_on_disk(arena, product);
	console_debug(&invocation->run, "cache %s: %s", current ? "hit" : "miss", product->path);
	return current || file_replace(arena, product->path, product->file, failure);
}

bool load_policy_caching(const struct invocation *invocation, const char *program,
			 struct compilation *loaded, struct failure *failure)
{
	struct product product;
	if (!make_product(invocation, loaded, &product, failure))
		return false;
	/* The sandbox does not depend on the entry, so a full disk need not stop the run. */
	if (!refresh_cache(invocation, &product, failure))
		console_warn(failure->message);
	strings_add(invocation->arena, &loaded->in_use, invocation->cache_dir);
	return load_attached(invocation, program, loaded, failure);
}

static bool write_output(const struct invocation *invocation, const struct product *product,
			 struct failure *failure)
{
	struct arena *arena = invocation->arena;
	/* Root would otherwise put a file in the place of /dev/null or /dev/stdout. */
	if (file_type_of(arena, product->path) == FILE_IS_OTHER)
		return fail(failure, CODE_POLICY_IO_FAILED,
			    "cannot replace %s, which is not a regular file; name another",
			    product->path);
	for (size_t i = 0; i < invocation->sources.files.count; i++)
		if (files_are_same(arena, product->path, invocation->sources.files.items[i]))
			return fail(failure, CODE_USAGE_ERROR,
				    "-o would overwrite the policy %.200s", product->path);
	return file_replace(arena, product->path, product->file, failure);
}

static bool check_destination(const struct invocation *invocation, struct failure *failure)
{
	if (!invocation->output == !invocation->cache_dir)
		return fail(failure, CODE_USAGE_ERROR, "give either -o FILE or --cache-dir DIR");
	if (invocation->check && !invocation->output)
		return fail(failure, CODE_USAGE_ERROR, "--check needs -o FILE");
	if (invocation->output && !strcmp(invocation->output, "-"))
		return fail(failure, CODE_USAGE_ERROR,
			    "-o needs a file, since standard output gets its path and key");
	return true;
}

static struct text describe_product(struct arena *arena, const struct product *product)
{
	struct text out = document_begin(arena);
	json_string(&out, "path", product->path);
	json_string(&out, "key", product->key);
	return out;
}

static bool check_output(struct arena *arena, const struct product *product,
			 struct failure *failure)
{
	bool current = is_on_disk(arena, product);
	struct text out = describe_product(arena, product);
	json_boolean(&out, "current", current);
	if (document_finish(&out, 0, failure))
		return false;
	return current ||
	       fail(failure, CODE_ARTIFACT_INVALID,
		    "%s is not what the policy compiles to; run this again without --check",
		    product->path);
}

int command_compile(const struct invocation *invocation, struct failure *failure)
{
	struct compilation loaded;
	struct product product;
	if (!check_destination(invocation, failure) ||
	    !make_product(invocation, &loaded, &product, failure))
		return COMMAND_FAILED;
	if (invocation->check)
		return status_of(check_output(invocation->arena, &product, failure));
	bool written = invocation->output ? write_output(invocation, &product, failure)
					  : refresh_cache(invocation, &product, failure);
	struct text out = describe_product(invocation->arena, &product);
	return written ? document_finish(&out, 0, failure) : COMMAND_FAILED;
}
