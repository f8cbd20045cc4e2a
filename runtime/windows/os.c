#include "runtime/windows/os.h"

bool loader_did(const struct loader *loader, os_error error, const char *what, ...)
{
	if (error == OS_OK)
		return true;
	va_list args;
	va_start(args, what);
	const char *action = arena_vprintf(loader->arena, what, args);
	va_end(args);
	return fail_setup(loader->failure, loader->mechanism, "cannot %s: %s", action,
			  os_explain(loader->arena, error));
}

const char *loader_random_hex(const struct loader *loader, size_t size)
{
	unsigned char *bytes = arena_alloc(loader->arena, size, 1);
	bool filled = loader_did(loader, os_random(bytes, size), "get random bytes");
	return filled ? hex_of(loader->arena, bytes, size) : NULL;
}

bool list_path(struct arena *arena, const char *folder, struct listing *listing)
{
	struct os_object object;
	os_error error = os_open_object(NULL, folder, false, &object);
	if (error == OS_OK) {
		error = os_list_folder(arena, &object, listing);
		os_close_object(&object);
	}
	return error == OS_OK || error == OS_MISSING || error == OS_DENIED;
}

bool loader_find_user(const struct loader *loader, const char **sid)
{
	return loader_did(loader, os_current_user(loader->arena, sid), "identify the user");
}
