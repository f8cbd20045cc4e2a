#include "compiler/init/init.h"

#include <string.h>

#include "base/console.h"
#include "base/files.h"
#include "base/host.h"

#define PIP "index-url|find-links|\n-i | @ "
#define UV "index-url|\nurl|git = "
#define CARGO "\nindex|\nregistry"
#define MAVEN "<repository>|<pluginRepository>|<mirror>"
#define GRADLE "maven {|maven{|maven("

enum { LARGEST_FILE = 64 << 20, MOST_HOSTS = 20 };

/* A file of the project, a file in home, or a variable; and what comes before a URL there. */
struct source {
	const char *name, *markers;
};

struct toolchain {
	const char *name;
	const char *advice;           /* how to find a host that no file names */
	const struct source *sources; /* any file of the project among them shows that it is used */
};

/* clang-format off */
static const struct toolchain toolchains[] = {
	{ "Node", "`npm config get registry` prints it", (const struct source[]){
		{ "package.json", "" }, { "package-lock.json", "\"resolved\"" },
		{ "npm-shrinkwrap.json", "\"resolved\"" }, { "pnpm-lock.yaml", "tarball:|repo:" },
		{ "yarn.lock", "resolved |resolution:" }, { ".npmrc", "registry" },
		{ ".yarnrc", "registry" }, { ".yarnrc.yml", "npmRegistryServer" },
		{ "~/.npmrc", "registry" }, { "$npm_config_registry", "=" }, { 0 } } },
	{ "Python", "`pip install --help` shows it under --index-url", (const struct source[]){
		{ "setup.py", "" }, { "requirements.txt", PIP }, { "requirements-dev.txt", PIP },
		{ "pip.conf", PIP }, { "pyproject.toml", UV }, { "uv.toml", UV },
		{ "uv.lock", "registry = |url = |git = " }, { "poetry.lock", "\nurl" },
		{ "Pipfile", "\nurl" }, { "~/.config/pip/pip.conf", PIP },
		{ "~/.config/uv/uv.toml", UV }, { "$PIP_INDEX_URL", "=" },
		{ "$UV_DEFAULT_INDEX", "=" }, { 0 } } },
	/* A "registry+" source is the default registry's name, and nothing is fetched from there. */
	{ "Rust", "`cargo fetch` names it when it is refused", (const struct source[]){
		{ "Cargo.toml", "git = " }, { "Cargo.lock", "sparse+|git+" },
		{ ".cargo/config.toml", CARGO }, { "~/.cargo/config.toml", CARGO }, { 0 } } },
	{ "Go", "`go env GOPROXY GOSUMDB` prints them", (const struct source[]){
		{ "go.mod", "" }, { "go.env", "GOPROXY=|GOSUMDB=" },
		{ "~/.config/go/env", "GOPROXY=|GOSUMDB=" }, { "$GOPROXY", "=" }, { 0 } } },
	{ "Maven", "`mvn validate` names it when it is refused", (const struct source[]){
		{ "pom.xml", MAVEN }, { ".mvn/wrapper/maven-wrapper.properties", "distributionUrl" },
		{ "~/.m2/settings.xml", MAVEN }, { 0 } } },
	{ "Gradle", "`gradle dependencies` names it when it is refused", (const struct source[]){
		{ "build.gradle", GRADLE }, { "build.gradle.kts", GRADLE },
		{ "settings.gradle", GRADLE }, { "settings.gradle.kts", GRADLE },
		{ "gradle/wrapper/gradle-wrapper.properties", "distributionUrl" }, { 0 } } },
};
/* clang-format on */

struct survey {
	struct arena *arena;
	const struct place *place;
	struct keyset hosts;
	struct text list; /* the lines beneath allowedDomains */
	size_t allowed;   /* how many of them are not comments */
};

static bool is_in_project(const struct source *source)
{
	return !strchr("~$", source->name[0]);
}

/* The text starts with a newline, so that a marker can ask for the start of any line. */
static const char *text_of(struct survey *survey, const struct source *source)
{
	struct arena *arena = survey->arena;
	const char *path = source->name;
	if (*path == '$') {
		const char *value = survey->place->variable(arena, path + 1);
		return value ? arena_printf(arena, "=%s", value) : NULL;
	}
	if (*path == '~')
		path = survey->place->home
			       ? place_resolve(arena, survey->place,
					       path_join(arena, survey->place->home, path + 2))
			       : NULL;
	/* To read a FIFO or a device could take for ever. */
	if (!path || file_type_of(arena, path) != FILE_IS_REGULAR)
		return NULL;
	struct bytes content;
	int error = host_read_file(arena, path, LARGEST_FILE, &content);
	if (error)
		console_warn(arena_printf(arena, "cannot read %s: %s", path, strerror(error)));
	return error ? NULL : arena_printf(arena, "\n%s", (const char *)content.data);
}

static void list_host(struct survey *survey, const char *host, const char *source)
{
	bool local = host_is_local(host);
	survey->allowed += !local;
	text_printf(&survey->list, "    %s- \"%s\" # from %s%s\n", local ? "# " : "", host, source,
		    local ? "; it may be a local service, so allow it only if you know it" : "");
}

/* Says whether the source names any host, new or not. */
static bool take_source(struct survey *survey, const struct source *source)
{
	struct keyset found = { .arena = survey->arena };
	const char *text = text_of(survey, source);
	if (text)
		hosts_collect(&found, text, source->markers);
	for (size_t i = 0; i < found.count; i++)
		if (keyset_add_text(&survey->hosts, keyset_text(&found, i)) &&
		    survey->hosts.count <= MOST_HOSTS)
			list_host(survey, keyset_text(&found, i), source->name);
	return found.count;
}

static void take_toolchain(struct survey *survey, const struct toolchain *toolchain)
{
	bool used = false, named = false;
	for (const struct source *source = toolchain->sources; source->name; source++)
		used |= is_in_project(source) &&
			file_type_of(survey->arena, source->name) == FILE_IS_REGULAR;
	for (const struct source *source = toolchain->sources; used && source->name; source++)
		named |= take_source(survey, source);
	if (used && !named)
		text_printf(&survey->list, "    # %s: no file names its registry; %s.\n",
			    toolchain->name, toolchain->advice);
}

const char *init_policy_text(struct arena *arena, const struct place *place, bool *allows_hosts)
{
	struct survey survey = { arena, place, .hosts.arena = arena, .list.arena = arena };
	for (size_t i = 0; i < COUNT_OF(toolchains); i++)
		take_toolchain(&survey, &toolchains[i]);
	if (survey.hosts.count > MOST_HOSTS)
		text_printf(&survey.list, "    # %zu more hosts are named, and left out.\n",
			    survey.hosts.count - MOST_HOSTS);
	*allows_hosts = survey.allowed;
	return arena_printf(
		arena,
		"# The sandbox of this project. See landstrip-policy(5).\n"
		"\n"
		"# Toolchains run and write here, and your home and keys are hidden: "
		"`landstrip profile show dev`.\n"
		"extends: dev\n"
		"\n"
		"network:\n"
		"  # With --proxy, only these hosts can be reached. Keep those that you trust.\n"
		"  # landstrip names each host that it refuses, so a first install shows any that "
		"is "
		"missing.\n"
		"  allowedDomains:\n"
		"%s",
		survey.list.length ? survey.list.data : "    # - registry.example.com\n");
}
