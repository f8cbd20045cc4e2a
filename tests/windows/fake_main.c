/* Runs the loader against the fake machine: one JSON command a line in, one reply a line out. */
#include "tests/windows/fake.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/compiler.h"
#include "policy/citation.h"
#include "policy/environment.h"
#include "base/json.h"
#include "runtime/windows/installation.h"
#include "runtime/windows/run.h"
#include "targets/target.h"

typedef bool command_fn(const struct loader *loader, const cJSON *command);

static struct strings words_of(struct arena *arena, const cJSON *command, const char *key)
{
	struct strings words = { 0 };
	const cJSON *word;
	cJSON_ArrayForEach(word, cJSON_GetObjectItem(command, key))
		strings_add(arena, &words, word->valuestring);
	return words;
}

static char **vector_of(struct arena *arena, const cJSON *command, const char *key)
{
	struct strings words = words_of(arena, command, key);
	strings_add(arena, &words, NULL);
	return (char **)words.items;
}

static void add_file(const cJSON *description)
{
	const char *acl = member(description, "acl");
	const char *target = member(description, "link");
	const char *twin = member(description, "sameAs");
	const char *content = member(description, "content");
	bool folder = cJSON_HasObjectItem(description, "folder");
	struct file *file = file_find(description->string);
	if (file)
		file->removed = true;
	file = file_create(description->string, target   ? ENTRY_LINK
						: folder ? ENTRY_FOLDER
							 : ENTRY_OTHER);
	file->target = target ? arena_strdup(&machine.arena, target) : NULL;
	file->fixed = cJSON_HasObjectItem(description, "fixed");
	file->locked = cJSON_HasObjectItem(description, "locked");
	file->removed = cJSON_HasObjectItem(description, "removed");
	if (acl)
		*file->acl = *acl ? hex_bytes(&machine.arena, acl) : (struct bytes){ 0 };
	if (twin)
		file->acl = file_find(twin)->acl;
	struct bytes bytes = hex_bytes(&machine.arena, content ? content : "");
	text_add_bytes(&file->content, bytes.data, bytes.size);
}

/* Changes the machine behind the loader's back. */
static bool alter(const struct loader *loader, const cJSON *command)
{
	(void)loader;
	const cJSON *item;
	cJSON_ArrayForEach(item, cJSON_GetObjectItem(command, "files")) add_file(item);
	cJSON_ArrayForEach(item, cJSON_GetObjectItem(command, "objects")) cJSON_ReplaceItemInObject(
		machine.objects, item->string, cJSON_Duplicate(item, true));
	return true;
}

static void clear_machine(void)
{
	arena_free(&machine.arena);
	cJSON_Delete(machine.objects);
	machine = (struct machine){ 0 };
}

static bool reset(const struct loader *loader, const cJSON *command)
{
	clear_machine();
	machine.objects = cJSON_Parse("{\"profiles\":{},\"exemptions\":{},\"accounts\":{},"
				      "\"passwords\":{},\"filters\":{}}");
	return alter(loader, command);
}

static void release_all(int holder)
{
	for (size_t i = 0; i < machine.file_count; i++)
		if (machine.files[i]->holder == holder)
			machine.files[i]->holder = 0;
}

static bool kill_process(const struct loader *loader, const cJSON *command)
{
	(void)loader;
	release_all(cJSON_GetObjectItem(command, "process")->valueint);
	return true;
}

static bool snapshot(const struct loader *loader, const cJSON *command)
{
	(void)loader;
	(void)command;
	return cJSON_AddItemToObject(process.reply, "machine", machine_snapshot());
}

static const char *variable(struct arena *arena, const char *name)
{
	return environment_value(vector_of(arena, process.command, "environment"), name);
}

static struct place fake_place(void)
{
	return (struct place){ .cwd = "C:/Users/me/work",
			       .home = "C:/Users/me",
			       .windows = true,
			       .fold_case = true,
			       .variable = variable,
			       .look = os_look,
			       .list = list_path };
}

static const struct target *target_for(const cJSON *command)
{
	const struct target *named = target_named(member(command, "target"));
	return named ? named : target_of(TARGET_WINDOWS);
}

static bool compile(const struct loader *loader, const cJSON *command, struct artifact *artifact)
{
	const char *policy = member(command, "policy");
	struct bytes text = { (const unsigned char *)policy, strlen(policy) };
	struct layers *layers = layers_new(loader->arena);
	*artifact = (struct artifact){ 0 };
	const char *profile = member(command, "profile");
	return (!profile || layers_add_profile(layers, profile, loader->failure)) &&
	       layers_add_text(layers, "policy.json", text, FORMAT_JSON, loader->failure) &&
	       layers_lower(layers, target_for(command)->id, artifact, loader->failure) &&
	       target_for(command)->compile(loader->arena, artifact, loader->failure);
}

static bool run(const struct loader *loader, const cJSON *command)
{
	struct artifact artifact;
	const struct surroundings surroundings = { fake_place(), "C:/Temp", "C:/Windows/cmd.exe" };
	const cJSON *enforcement = cJSON_GetObjectItem(command, "enforcement");
	struct launch launch = { .artifact = &artifact,
				 .options.enforcement =
					 (enum enforcement_mode)enforcement->valueint,
				 .argv = vector_of(loader->arena, command, "argv"),
				 .envp = vector_of(loader->arena, command, "environment") };
	launch.program = launch.argv[0];
	launch.bind = launch_bind_plain;
	uint32_t status;
	return compile(loader, command, &artifact) &&
	       run_confined(loader->arena, &launch, &surroundings, &status, loader->failure) &&
	       cJSON_AddNumberToObject(process.reply, "status", status);
}

static void add_verdict(struct text *out, struct verdict verdict)
{
	json_begin_array(out, NULL);
	json_boolean(out, NULL, verdict.allowed);
	citation_add_json(out, NULL,
			  verdict.rule ? cite_rule(verdict.rule) : (struct citation){ 0 });
	json_end_array(out);
}

/* What `policy resolve` would print on the machine, and the policy's own verdicts on some paths. */
static bool plan(const struct loader *loader, const cJSON *command)
{
	struct artifact artifact;
	struct policy policy;
	const struct place place = fake_place();
	const struct binding binding = { &artifact, &policy, NULL };
	struct emission emission = emission_start(loader->arena, &acl_emitter, PROBE_QUICK);
	struct text described = { .arena = loader->arena };
	if (!compile(loader, command, &artifact) ||
	    !policy_bind(loader->arena, &artifact.ir, &place, &policy, loader->failure) ||
	    !emission_plan(loader->arena, &emission, binding, loader->failure))
		return false;
	acl_describer.describe(&described, NULL, &emission);
	cJSON_AddRawToObject(process.reply, "plan", described.data);
	cJSON *verdicts = cJSON_AddObjectToObject(process.reply, "verdicts");
	struct strings probes = words_of(loader->arena, command, "probes");
	for (size_t i = 0; i < probes.count; i++) {
		struct text pair = { .arena = loader->arena };
		json_begin_array(&pair, NULL);
		add_verdict(&pair, policy_decide(&policy, OP_READ, probes.items[i]));
		add_verdict(&pair, policy_decide(&policy, OP_WRITE, probes.items[i]));
		json_end_array(&pair);
		cJSON_AddRawToObject(verdicts, probes.items[i], pair.data);
	}
	return true;
}

static bool install(const struct loader *loader, const cJSON *command)
{
	struct pool_options options;
	return pool_options_parse(loader->arena, words_of(loader->arena, command, "words"),
				  &options, loader->failure) &&
	       installation_set(loader, &options);
}

static bool uninstall(const struct loader *loader, const cJSON *command)
{
	(void)command;
	return installation_set(loader, NULL);
}

static bool status(const struct loader *loader, const cJSON *command)
{
	(void)command;
	struct state state;
	struct installation installation;
	struct text out = { .arena = loader->arena };
	cJSON_AddBoolToObject(process.reply, "chosen", installation_exists(loader));
	if (!state_find(loader, &state) || !installation_load(loader, &state, &installation))
		return false;
	installation_report(&out, &installation, installation_health(loader, &installation));
	return cJSON_AddRawToObject(process.reply, "report", out.data);
}

static bool candidates(const struct loader *loader, const cJSON *command)
{
	struct strings found =
		program_candidates(loader->arena, member(command, "name"), member(command, "path"),
				   member(command, "pathext"));
	struct text out = { .arena = loader->arena };
	json_strings(&out, NULL, found);
	return cJSON_AddRawToObject(process.reply, "candidates", out.data);
}

static bool sids(const struct loader *loader, const cJSON *command)
{
	const char *name = member(command, "name");
	cJSON_AddStringToObject(process.reply, "package", sid_of_package(loader->arena, name));
	return cJSON_AddStringToObject(process.reply, "capability",
				       sid_of_capability(loader->arena, name));
}

static command_fn *command_named(const char *name)
{
	static const struct {
		const char *name;
		command_fn *run;
	} commands[] = { { "reset", reset },       { "alter", alter },
			 { "kill", kill_process }, { "snapshot", snapshot },
			 { "run", run },           { "plan", plan },
			 { "install", install },   { "uninstall", uninstall },
			 { "status", status },     { "candidates", candidates },
			 { "sids", sids } };
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		if (strcmp(commands[i].name, name) == 0)
			return commands[i].run;
	abort();
}

static void perform(struct arena *arena)
{
	struct failure failure = { 0 };
	const struct loader loader = { arena, "restrictedUser", &failure };
	bool done = command_named(member(process.command, "do"))(&loader, process.command);
	cJSON_AddBoolToObject(process.reply, "ok", done);
	cJSON_AddNumberToObject(process.reply, "handles", process.handles);
	if (done)
		return;
	cJSON_AddStringToObject(process.reply, "code", failure_code_name(failure.code));
	cJSON_AddStringToObject(process.reply, "message", failure.message);
}

static void serve(struct arena *arena, const cJSON *command)
{
	process = (struct process){ process.id + 1, command, .reply = cJSON_CreateObject() };
	process.calls = cJSON_AddArrayToObject(process.reply, "calls");
	cJSON_AddNumberToObject(process.reply, "process", process.id);
	if (!setjmp(process.stop))
		perform(arena);
	else if (!has_quirk("keeps running"))
		release_all(process.id);
	char *text = cJSON_PrintUnformatted(process.reply);
	puts(text);
	fflush(stdout);
	free(text);
	cJSON_Delete(process.reply);
}

int main(void)
{
	char *line = NULL;
	size_t capacity = 0;
	while (getline(&line, &capacity, stdin) > 0) {
		struct arena arena = { 0 };
		cJSON *command = cJSON_Parse(line);
		serve(&arena, command);
		cJSON_Delete(command);
		arena_free(&arena);
	}
	free(line);
	clear_machine();
	return 0;
}
