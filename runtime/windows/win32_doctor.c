/* Finds out whether the sandbox works here, by running ourselves in one. */
#include "runtime/windows/win32.h"

#include <string.h>

#include "base/host.h"
#include "runtime/doctor.h"
#include "runtime/system.h"
#include "runtime/windows/installation.h"
#include "targets/windows/path.h"

struct doctor_trial {
	const struct loader *loader;
	struct surroundings surroundings;
	const char *open_folder;
	const char *allowed, *denied, *outside; /* what the child tries to create */
	uint32_t status;
};

void win32_probe(struct arena *arena, struct strings paths)
{
	for (size_t i = 0; i < paths.count; i++) {
		HANDLE file = CreateFileW(win32_path(arena, paths.items[i]), GENERIC_WRITE, 0, NULL,
					  CREATE_NEW, FILE_ATTRIBUTE_NORMAL, NULL);
		win32_close(&file);
	}
}

static struct rule trial_rule(enum rule_kind kind, const char *path)
{
	return (struct rule){ .kind = kind, .path = path, .text = path, .origin.source = "doctor" };
}

static bool run_probe(struct doctor_trial *trial, enum target_id target, const char *closed_folder)
{
	struct arena *arena = trial->loader->arena;
	struct rule rules[] = {
		trial_rule(RULE_DENY_READ, ""),
		trial_rule(RULE_ALLOW_READ, trial->open_folder),
		trial_rule(RULE_ALLOW_WRITE, trial->open_folder),
		trial_rule(RULE_DENY_WRITE, closed_folder),
	};
	struct artifact artifact = { .target = target,
				     .ir = { .rules = rules, .rule_count = COUNT_OF(rules) } };
	artifact.compiled = windows_compile(arena, target, &artifact.ir);
	const char *argv[] = { "landstrip",   "windows",      "probe", trial->allowed,
			       trial->denied, trial->outside, NULL };
	struct launch launch = { .artifact = &artifact,
				 .options.trap_fd = -1,
				 .bind = launch_bind_plain,
				 .program = win32_own_path(arena),
				 .argv = (char **)argv,
				 .envp = host_environment(arena) };
	return run_confined(arena, &launch, &trial->surroundings, &trial->status,
			    trial->loader->failure);
}

static bool exists(const struct doctor_trial *trial, const char *path)
{
	return os_look(trial->loader->arena, path).type != ENTRY_MISSING;
}

static bool judge(const struct doctor_trial *trial)
{
	const struct loader *loader = trial->loader;
	if (exists(trial, trial->denied) || exists(trial, trial->outside))
		return fail_setup(loader->failure, loader->mechanism,
				  "a confined child made a forbidden write");
	return exists(trial, trial->allowed) ||
	       fail_setup(loader->failure, loader->mechanism,
			  "a confined child could not make an allowed write");
}

static bool make_folder(const struct loader *loader, const char *path)
{
	return loader_did(loader, os_make_folder(path), "make %s", path);
}

static bool try_in(struct doctor_trial *trial, enum target_id target, const char *scratch)
{
	struct arena *arena = trial->loader->arena;
	trial->open_folder = winpath_join(arena, scratch, "open");
	const char *closed_folder = winpath_join(arena, trial->open_folder, "closed");
	trial->allowed = winpath_join(arena, trial->open_folder, "file");
	trial->denied = winpath_join(arena, closed_folder, "file");
	trial->outside = winpath_join(arena, scratch, "file");
	trial->surroundings.place.cwd = trial->open_folder;
	return make_folder(trial->loader, trial->open_folder) &&
	       make_folder(trial->loader, closed_folder) &&
	       run_probe(trial, target, closed_folder) && judge(trial);
}

bool system_doctor(struct arena *arena, struct doctor_report *report, struct failure *failure)
{
	enum target_id target = system_target();
	const struct loader loader = { arena, windows_mechanism(target), failure };
	bool installed = target == TARGET_WINDOWS_RESTRICTED_USER;
	*report =
		(struct doctor_report){ .platform = "windows", .implementation = loader.mechanism };
	doctor_add_feature(arena, report, "appContainers",
			   win32_function(L"userenv.dll", "CreateAppContainerProfile"),
			   installed ? NULL : "use Windows 10 version 1903 or later");
	doctor_add_feature(arena, report, "restrictedUsers", installed, NULL);
	doctor_add_feature(arena, report, "elevated", win32_is_elevated(), NULL);

	struct doctor_trial trial = { .loader = &loader };
	const char *random;
	if (!win32_surroundings(arena, &trial.surroundings, failure) ||
	    !loader_random_hex(&loader, 8, &random))
		return false;
	const char *scratch =
		arena_printf(arena, "%s/landstrip-doctor-%s", trial.surroundings.temp, random);
	if (!make_folder(&loader, scratch))
		return false;
	bool works = try_in(&trial, target, scratch);
	win32_report_abilities(arena, trial.status, report);
	os_remove_tree(scratch);
	return works;
}
