/* Finds out whether the sandbox works here, by running ourselves in one. */
#include "runtime/windows/win32.h"

#include "base/host.h"
#include "runtime/system.h"
#include "runtime/windows/child.h"
#include "targets/target.h"
#include "targets/windows/path.h"

static struct rule trial_rule(enum rule_kind kind, const char *path)
{
	return (struct rule){ .kind = kind, .path = path, .text = path, .origin.source = "doctor" };
}

static bool make_folder(const struct loader *loader, const char *path)
{
	return loader_did(loader, os_make_folder(path), "make %s", path);
}

static const char *file_in(struct arena *arena, const char *folder)
{
	return winpath_join(arena, folder, "file");
}

static bool was_written(struct arena *arena, const char *folder)
{
	return os_look(arena, file_in(arena, folder)).type != ENTRY_MISSING;
}

/* The child tries to make a file in an open folder, in a closed one inside it, and outside both. */
static bool try_in(const struct loader *loader, enum target_id target,
		   struct surroundings *surroundings, const char *outside, uint32_t *status)
{
	struct arena *arena = loader->arena;
	const char *open = surroundings->place.cwd = winpath_join(arena, outside, "open");
	const char *closed = winpath_join(arena, open, "closed");
	struct rule rules[] = { trial_rule(RULE_DENY_READ, ""), trial_rule(RULE_ALLOW_READ, open),
				trial_rule(RULE_ALLOW_WRITE, open),
				trial_rule(RULE_DENY_WRITE, closed) };
	struct artifact artifact = { .target = target,
				     .ir = { .rules = rules, .rule_count = COUNT_OF(rules) } };
	/* As under the dev profile. */
	artifact.ir.allow_named_pipes = target == TARGET_WINDOWS_RESTRICTED_USER;
	const char *argv[] = { "landstrip",
			       "windows",
			       "probe",
			       file_in(arena, open),
			       file_in(arena, closed),
			       file_in(arena, outside),
			       NULL };
	struct launch launch = { .artifact = &artifact,
				 .options.trap_fd = -1,
				 .bind = launch_bind_plain,
				 .program = win32_own_path(arena),
				 .argv = (char **)argv,
				 .envp = host_environment(arena) };
	if (!make_folder(loader, open) || !make_folder(loader, closed) ||
	    !windows_emit(arena, &artifact, loader->failure) ||
	    !run_confined(arena, &launch, surroundings, status, loader->failure))
		return false;
	if (was_written(arena, closed) || was_written(arena, outside))
		return fail_setup(loader->failure, loader->mechanism,
				  "a confined child made a forbidden write");
	return was_written(arena, open) ||
	       fail_setup(loader->failure, loader->mechanism,
			  "a confined child could not make an allowed write");
}

const char *system_make_scratch(struct arena *arena, struct failure *failure)
{
	const struct loader loader = { arena, "temp", failure };
	struct surroundings surroundings;
	const char *random = loader_random_hex(&loader, 8);
	if (!random || !win32_surroundings(arena, &surroundings, failure))
		return NULL;
	const char *scratch =
		arena_printf(arena, "%s/landstrip-doctor-%s", surroundings.temp, random);
	return make_folder(&loader, scratch) ? scratch : NULL;
}

/* A child gets this process's standard handles, so they are lent to the log while it is made. */
static bool spawn_logged(const struct loader *loader, const struct child_request *request,
			 const char *path, struct windows_child *child)
{
	static const DWORD streams[] = { STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE };
	const DWORD shared = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
	AUTO_HANDLE HANDLE input =
		CreateFileW(L"NUL", GENERIC_READ, shared, NULL, OPEN_EXISTING, 0, NULL);
	AUTO_HANDLE HANDLE log = CreateFileW(win32_path(loader->arena, path), GENERIC_WRITE, shared,
					     NULL, CREATE_ALWAYS, 0, NULL);
	HANDLE own[COUNT_OF(streams)];
	for (size_t i = 0; i < COUNT_OF(streams); i++) {
		own[i] = GetStdHandle(streams[i]);
		SetStdHandle(streams[i], i ? log : input);
	}
	bool made = child_prepare(loader, request, child);
	for (size_t i = 0; i < COUNT_OF(streams); i++)
		SetStdHandle(streams[i], own[i]);
	return made;
}

int system_run_trial(struct arena *arena, const struct trial *trial)
{
	struct failure ignored;
	const struct loader loader = { arena, "none", &ignored };
	struct child_request request = { .cwd = trial->folder };
	struct windows_child child = { 0 };
	struct strings words = { 0 };
	strings_add_all(arena, &words, trial->words);
	strings_add(arena, &words, NULL);
	for (char **entry = trial->envp; *entry; entry++)
		strings_add(arena, &request.environment, *entry);
	int outcome = TRIAL_NOT_STARTED;
	uint32_t status;
	if (command_line_make(arena, win32_own_path(arena), (char **)words.items, NULL,
			      &request.line, &ignored) &&
	    spawn_logged(&loader, &request, trial->log, &child) && child_resume(&loader, &child)) {
		bool ended = WaitForSingleObject(child.os.process, TRIAL_SECONDS * 1000) ==
			     WAIT_OBJECT_0;
		outcome = ended && child_wait(&loader, &child, &status) ? (int)(status & INT32_MAX)
									: TRIAL_TIMED_OUT;
	}
	child_end(&loader, &child);
	return outcome;
}

bool system_doctor(struct arena *arena, struct doctor_report *report, struct failure *failure)
{
	enum target_id target = system_target();
	const struct loader loader = { arena, windows_mechanism(target), failure };
	bool installed = target == TARGET_WINDOWS_RESTRICTED_USER;
	report->platform = "windows";
	report->implementation = loader.mechanism;
	doctor_add_feature(arena, report, "appContainers",
			   win32_function(L"userenv.dll", "CreateAppContainerProfile"),
			   installed ? NULL
				     : LACK("This Windows has no AppContainers",
					    "Nothing can be confined",
					    "Use Windows 10 version 1903 or later"));
	doctor_add_feature(arena, report, "restrictedUsers", installed, NULL);
	doctor_add_feature(arena, report, "elevated", win32_is_elevated(), NULL);

	struct surroundings surroundings;
	uint32_t status = 0;
	const char *scratch = win32_surroundings(arena, &surroundings, failure)
				      ? system_make_scratch(arena, failure)
				      : NULL;
	if (!scratch)
		return false;
	bool works = try_in(&loader, target, &surroundings, scratch, &status);
	win32_report_abilities(arena, status, report);
	os_remove_tree(scratch);
	return works;
}
