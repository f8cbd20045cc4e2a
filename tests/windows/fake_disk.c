#include "tests/windows/fake.h"

#include <string.h>

#include "targets/windows/path.h"
#include "targets/windows/pairs.h"

struct file *file_find(const char *path)
{
	for (size_t i = 0; i < machine.file_count; i++)
		if (!machine.files[i]->removed && winpath_equal(machine.files[i]->path, path))
			return machine.files[i];
	return NULL;
}

static struct bytes inherited_acl(struct bytes parent, bool folder)
{
	if (!parent.data)
		return parent;
	unsigned char *acl = memcpy(arena_alloc(&machine.arena, parent.size, 1), parent.data, 8);
	uint32_t size = 8, count = 0;
	for (size_t at = 8, length; at < parent.size; at += length) {
		length = word_load(parent.data + at + 2, 2);
		if (!(parent.data[at + 1] & ACE_TO_FILES))
			continue;
		memcpy(acl + size, parent.data + at, length);
		acl[size + 1] = ACE_WAS_INHERITED | (folder ? ACE_TO_FILES | ACE_TO_FOLDERS : 0);
		size += (uint32_t)length;
		count++;
	}
	word_put(acl + 2, 2, size);
	word_put(acl + 4, 2, count);
	return (struct bytes){ acl, size };
}

struct file *file_create(const char *path, enum entry_type type)
{
	struct arena *arena = &machine.arena;
	const char *slash = strrchr(path, '/');
	struct file *parent =
		slash ? file_find(arena_strndup(arena, path, (size_t)(slash - path))) : NULL;
	struct file *file = arena_new(arena, struct file);
	*file = (struct file){ .path = arena_strdup(arena, path),
			       .type = type,
			       .acl = arena_new(arena, struct bytes),
			       .content.arena = arena };
	if (parent)
		*file->acl = inherited_acl(*parent->acl, type == ENTRY_FOLDER);
	*arena_push(arena, machine.files, machine.file_count) = file;
	return file;
}

cJSON *machine_snapshot(void)
{
	cJSON *snapshot = cJSON_Duplicate(machine.objects, true);
	cJSON *files = cJSON_AddObjectToObject(snapshot, "files");
	for (size_t i = 0; i < machine.file_count; i++) {
		const struct file *file = machine.files[i];
		if (!file->removed)
			cJSON_AddStringToObject(
				files, file->path,
				hex_of(&machine.arena, file->acl->data, file->acl->size));
	}
	return snapshot;
}

struct entry os_look(struct arena *arena, const char *path)
{
	(void)arena;
	const struct file *file = file_find(path);
	return file ? (struct entry){ file->type, file->target, file->fixed } : (struct entry){ 0 };
}

static bool has_other_name(const struct file *file)
{
	for (size_t i = 0; i < machine.file_count; i++)
		if (machine.files[i] != file && machine.files[i]->acl == file->acl)
			return true;
	return false;
}

static const char *path_of(const struct os_object *object)
{
	return ((const struct file *)object->handle)->path;
}

os_error os_open_object(const struct os_object *parent, const char *name, bool edit,
			struct os_object *object)
{
	const char *path = parent ? winpath_join(&machine.arena, path_of(parent), name) : name;
	struct file *file = file_find(path);
	os_error error = step("open", path);
	if (error != OS_OK || !file)
		return error != OS_OK ? error : OS_MISSING;
	if (edit && file->locked)
		return OS_DENIED;
	*object = (struct os_object){ file, file->type, has_other_name(file) };
	process.handles++;
	return OS_OK;
}

os_error os_list_folder(struct arena *arena, const struct os_object *folder,
			struct listing *listing)
{
	const char *path = path_of(folder);
	os_error error = step("list", path);
	for (size_t i = 0; error == OS_OK && i < machine.file_count; i++) {
		const struct file *file = machine.files[i];
		const char *name = path_leaf(file->path);
		if (!file->removed && !file->fixed && name == file->path + strlen(path) + 1 &&
		    winpath_within(file->path, path))
			*arena_push(arena, listing->items, listing->count) =
				(struct child_entry){ name, file->type };
	}
	return error;
}

os_error os_read_acl(struct arena *arena, const struct os_object *object, struct bytes *acl)
{
	(void)arena;
	*acl = *((const struct file *)object->handle)->acl;
	return step("read_acl", path_of(object));
}

os_error os_write_acl(const struct os_object *object, struct bytes acl)
{
	os_error error = step("write_acl", path_of(object));
	if (error == OS_OK && !has_quirk("drops ACEs"))
		*((struct file *)object->handle)->acl =
			(struct bytes){ memcpy(arena_alloc(&machine.arena, acl.size, 1), acl.data,
					       acl.size),
					acl.size };
	return error;
}

void os_close_object(const struct os_object *object)
{
	(void)object;
	process.handles--;
}

os_error os_state_folder(struct arena *arena, const char **path)
{
	(void)arena;
	*path = FAKE_STATE;
	return step("state_folder", "");
}

os_error os_make_folder(const char *path)
{
	os_error error = step("make_folder", path);
	if (error == OS_OK)
		file_create(path, ENTRY_FOLDER);
	return error;
}

os_error os_remove_tree(const char *path)
{
	os_error error = has_quirk("closed temp") ? OS_DENIED : step("remove_tree", path);
	for (size_t i = 0; error == OS_OK && i < machine.file_count; i++)
		if (winpath_within(machine.files[i]->path, path))
			machine.files[i]->removed = true;
	return error;
}

os_error os_load_file(struct arena *arena, const char *path, struct bytes *content)
{
	(void)arena;
	const struct file *file = file_find(path);
	os_error error = step("load", path);
	if (file)
		*content = pairs_bytes(&file->content);
	return error == OS_OK && !file ? OS_MISSING : error;
}

static struct file *find_or_create(const char *path)
{
	struct file *file = file_find(path);
	return file ? file : file_create(path, ENTRY_OTHER);
}

os_error os_replace_file(const char *path, struct bytes content)
{
	os_error error = step("replace", path);
	if (error != OS_OK)
		return error;
	struct file *file = find_or_create(path);
	file->content = (struct text){ .arena = &machine.arena };
	text_add_bytes(&file->content, content.data, content.size);
	return OS_OK;
}

static os_error take(const char *call, const char *path, void **handle)
{
	os_error error = step(call, path);
	if (error != OS_OK)
		return error;
	struct file *file = find_or_create(path);
	if (file->holder)
		return OS_BUSY;
	file->holder = process.id;
	process.handles++;
	*handle = file;
	return OS_OK;
}

os_error os_lock_file(const char *path, void **file)
{
	return take("lock", path, file);
}

os_error os_hold_file(struct arena *arena, const char *path, void **file, struct bytes *content)
{
	(void)arena;
	os_error error = take("hold", path, file);
	if (error == OS_OK)
		*content = pairs_bytes(&((struct file *)*file)->content);
	return error;
}

/* A crash leaves the pair half written. */
os_error os_append_file(void *file, struct bytes content)
{
	struct text *text = &((struct file *)file)->content;
	if (is_crash_next())
		text_add_bytes(text, content.data, content.size - 2);
	const char *key = (const char *)content.data;
	os_error error =
		step("append", arena_printf(&machine.arena, "%s %s", key, key + strlen(key) + 1));
	if (error == OS_OK)
		text_add_bytes(text, content.data, content.size);
	return error;
}

void os_release_file(void *held, bool remove)
{
	struct file *file = held;
	step(remove ? "release_and_remove" : "release", file->path);
	file->holder = 0;
	file->removed = remove;
	process.handles--;
}
