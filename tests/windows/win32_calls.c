/* Checks those of the real OS calls that Wine implements. Run it in an empty folder. */
#include "runtime/windows/win32.h"

#include <fcntl.h>
#include <io.h>
#include <sddl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/system.h"
#include "runtime/windows/child.h"
#include "targets/windows/path.h"

#define CHECK(condition) check((condition), #condition, __LINE__)

static struct arena arena;
static struct place place;
static const struct bytes hello = { (const unsigned char *)"hello", 5 };

static void check(bool holds, const char *condition, int line)
{
	if (holds)
		return;
	fprintf(stderr, "line %d: %s\n", line, condition);
	exit(1);
}

static const char *here(const char *name)
{
	return winpath_join(&arena, place.cwd, name);
}

static void journal_files(const char *probe)
{
	(void)probe;
	void *file;
	void *again;
	struct bytes content;
	CHECK(os_hold_file(&arena, here("é.journal"), &file, &content) == OS_OK && !content.size);
	CHECK(os_hold_file(&arena, here("é.journal"), &again, &content) == OS_BUSY);
	CHECK(os_append_file(file, hello) == OS_OK && os_append_file(file, hello) == OS_OK);
	os_release_file(file, false);
	CHECK(os_hold_file(&arena, here("é.journal"), &file, &content) == OS_OK);
	CHECK(strcmp((const char *)content.data, "hellohello") == 0);
	os_release_file(file, true);
	CHECK(os_load_file(&arena, here("é.journal"), &content) == OS_MISSING);
}

static void make_tree(void)
{
	CHECK(os_make_folder(here("tree")) == OS_OK);
	CHECK(os_make_folder(here("tree/é [1]")) == OS_OK);
	for (int i = 0; i < 300; i++)
		CHECK(os_replace_file(here(arena_printf(&arena, "tree/é [1]/%d", i)), hello) ==
		      OS_OK);
	CHECK(CreateHardLinkW(L"twin", win32_path(&arena, here("tree/é [1]/0")), NULL));
}

static void walking(const char *probe)
{
	(void)probe;
	struct listing top = { 0 };
	struct listing many = { 0 };
	struct os_object folder;
	struct os_object file;
	make_tree();
	CHECK(place.list(&arena, here("TREE"), &top) && top.count == 1);
	CHECK(strcmp(top.items[0].name, "é [1]") == 0 && top.items[0].type == ENTRY_FOLDER);
	CHECK(os_open_object(NULL, here("tree/é [1]"), true, &folder) == OS_OK);
	CHECK(os_list_folder(&arena, &folder, &many) == OS_OK && many.count == 300);
	CHECK(os_open_object(&folder, "none", false, &file) == OS_MISSING);
	for (int i = 0; i < 2; i++) {
		CHECK(os_open_object(&folder, i ? "1" : "0", false, &file) == OS_OK);
		CHECK(file.type == ENTRY_OTHER && file.linked == !i);
		os_close_object(&file);
	}
	os_close_object(&folder);
	CHECK(os_remove_tree(here("tree")) == OS_OK && os_remove_tree(here("tree")) == OS_OK);
	CHECK(place.look(&arena, here("tree")).type == ENTRY_MISSING);
	CHECK(place.look(&arena, here("twin")).type == ENTRY_OTHER);
}

/* Wine keeps a DACL whole on an event, though not on a file. */
static void dacl_round_trip(const char *probe)
{
	(void)probe;
	const char *sid = sid_of_package(&arena, "landstrip.test");
	struct sids sids = sids_binary(&arena, (struct strings){ &sid, 1 });
	const struct acl_access access = { .self = { .allow = 0x1, .deny = 0x2 } };
	SECURITY_ATTRIBUTES attributes = { .nLength = sizeof(attributes) };
	CHECK(win32_descriptor("D:(A;;0x1f0003;;;WD)", &attributes.lpSecurityDescriptor, NULL) ==
	      OS_OK);
	struct os_object event = { .handle = CreateEventW(&attributes, FALSE, FALSE, NULL) };
	struct bytes acl;
	CHECK(os_read_acl(&arena, &event, &acl) == OS_OK);
	CHECK(acl_replace(&arena, acl, sids, &access, &acl) && IsValidAcl((PACL)acl.data));
	CHECK(os_write_acl(&event, acl) == OS_OK);

	char descriptor[1024];
	char *text;
	DWORD size;
	CHECK(GetKernelObjectSecurity(event.handle, DACL_SECURITY_INFORMATION, descriptor,
				      sizeof(descriptor), &size));
	CHECK(ConvertSecurityDescriptorToStringSecurityDescriptorA(
		descriptor, SDDL_REVISION_1, DACL_SECURITY_INFORMATION, &text, NULL));
	CHECK(strcmp(text, arena_printf(&arena, "D:(D;;DC;;;%s)(A;;0x1f0003;;;WD)(A;;CC;;;%s)", sid,
					sid)) == 0);
}

static void sealing(const char *probe)
{
	(void)probe;
	const char *sealed;
	const char *secret;
	CHECK(os_seal(&arena, "Aa1!secret", &sealed) == OS_OK);
	CHECK(os_unseal(&arena, sealed, &secret) == OS_OK);
	CHECK(strcmp(secret, "Aa1!secret") == 0);
	CHECK(os_unseal(&arena, "00ff", &secret) != OS_OK);
}

static void job_kills_descendants(const char *probe)
{
	struct failure failure;
	const struct loader loader = { &arena, "", &failure };
	const struct child_request request = { .line = { probe, "probe leave" } };
	struct windows_child child;
	uint32_t status = 1;
	HANDLE reader;
	HANDLE writer;
	char number[16] = { 0 };
	DWORD count;
	CHECK(CreatePipe(&reader, &writer, NULL, 0) && SetStdHandle(STD_OUTPUT_HANDLE, writer));
	CHECK(child_prepare(&loader, &request, &child) && child_resume(&loader, &child));
	CHECK(child_wait(&loader, &child, &status) && status == 0);
	CHECK(ReadFile(reader, number, sizeof(number) - 1, &count, NULL));
	HANDLE left = OpenProcess(SYNCHRONIZE, FALSE, strtoul(number, NULL, 10));
	CHECK(WaitForSingleObject(left, 0) == WAIT_TIMEOUT);
	CHECK(child_end(&loader, &child));
	CHECK(WaitForSingleObject(left, 60000) == WAIT_OBJECT_0);
}

static uint32_t status_of(const struct child_request *request)
{
	struct failure failure;
	const struct loader loader = { &arena, "", &failure };
	struct windows_child child;
	uint32_t status = 1;
	CHECK(child_prepare(&loader, request, &child) && child_resume(&loader, &child));
	CHECK(child_wait(&loader, &child, &status) && child_end(&loader, &child));
	return status;
}

static void only_named_descriptors_pass(const char *probe)
{
	int fd = open("passed", O_CREAT | O_WRONLY, 0666);
	struct child_request request = { .line = { probe, arena_printf(&arena, "probe fd %d", fd) },
					 .inherit = &fd };
	struct bytes content;
	CHECK(status_of(&request) != 0);
	request.inherit_count = 1;
	CHECK(status_of(&request) == 0 && close(fd) == 0);
	CHECK(os_load_file(&arena, here("passed"), &content) == OS_OK);
	CHECK(strcmp((const char *)content.data, "passed") == 0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(const char *probe);
	} cases[] = {
		{ "journal", journal_files },     { "walking", walking },
		{ "dacl", dacl_round_trip },      { "sealing", sealing },
		{ "job", job_kills_descendants }, { "descriptor", only_named_descriptors_pass }
	};
	struct failure failure;
	CHECK(argc == 3 && system_place(&arena, &place, &failure));
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (strcmp(cases[i].name, argv[1]) == 0) {
			cases[i].run(argv[2]);
			return 0;
		}
	return 2;
}
