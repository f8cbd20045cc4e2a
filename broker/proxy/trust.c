/* Whom the proxy trusts, and the files and variables by which the command's clients trust it. */
#include "broker/proxy/tls.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/keyset.h"
#include "base/path.h"
#include "broker/proxy/certificates.h"
#include "policy/environment.h"
#include "policy/indirect.h"
#include "policy/state_folder.h"

#define JAVA_STORE "-Djavax.net.ssl.trustStore"

enum { FILE_LIMIT = 4 * 1024 * 1024 };

struct trust {
	const char *folder;
	int lock;
	struct strings variables;
};

/* A client that the user has told whom to trust gets a file with those. The others share these. */
static const char system_file[] = "system.pem", authority_file[] = "authority.pem";
static const struct client {
	const char *variable;
	const char *if_unset; /* NULL if it then obeys one of the other variables */
	const char *key,
		*settings; /* what the variable outranks; "+" is the top of node's folders */
} clients[] = {
	{ "SSL_CERT_FILE", system_file, NULL, "" },
	{ "CURL_CA_BUNDLE", system_file, NULL, "" },
	{ "REQUESTS_CA_BUNDLE", system_file, NULL, "" },
	{ "NODE_EXTRA_CA_CERTS", authority_file, NULL, "" },
	{ "DENO_CERT", authority_file, NULL, "" },
	{ "CARGO_HTTP_CAINFO", system_file, "cainfo",
	  "$CARGO_HOME/config.toml ~/.cargo/config.toml ./.cargo/config.toml" },
	{ "PIP_CERT", NULL, "cert",
	  "$PIP_CONFIG_FILE $XDG_CONFIG_HOME/pip/pip.conf "
	  "~/.config/pip/pip.conf ~/.pip/pip.conf /etc/pip.conf" },
	{ "npm_config_cafile", NULL, "cafile",
	  "$NPM_CONFIG_USERCONFIG ~/.npmrc ./.npmrc +/etc/npmrc /etc/npmrc" },
	{ "NPM_CONFIG_CAFILE", NULL, NULL, "" },
	{ "GIT_SSL_CAINFO", NULL, "sslCAInfo", "$GIT_CONFIG_GLOBAL ~/.gitconfig /etc/gitconfig" },
	{ "AWS_CA_BUNDLE", NULL, NULL, "" },
	{ "CODEX_CA_CERTIFICATE", NULL, NULL, "" },
	{ "NIX_SSL_CERT_FILE", NULL, NULL, "" },
};

static struct strings ended_hosts(struct arena *arena, const struct vault *vault)
{
	struct strings hosts = { 0 };
	for (const struct credential *at = vault->items; at < vault->items + vault->count; at++)
		if (at->rule.secure && !at->rule.url_variable)
			strings_add(arena, &hosts, endpoint_text(arena, &at->rule.endpoint));
	return strings_sorted_once(arena, hosts);
}

static const char *value_or(char **envp, const char *name, const char *otherwise)
{
	const char *value = environment_value(envp, name);
	return value ? value : otherwise;
}

/* A run takes the first folder that no other holds, so none is left to remove after a crash. */
static bool take_folder(struct arena *arena, const char *parent, struct trust *trust,
			struct failure *failure)
{
	char real[PATH_MAX];
	if (!folder_make_private(arena, parent, failure) || !realpath(parent, real))
		return false;
	for (unsigned number = 0;; number++) {
		trust->folder = arena_printf(arena, "%s/%u", real, number);
		mkdir(trust->folder, 0700);
		trust->lock = open(trust->folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		bool locked = trust->lock >= 0 && !flock(trust->lock, LOCK_EX | LOCK_NB);
		if (locked && !access(trust->folder, W_OK))
			return true;
		int error = errno;
		if (trust->lock >= 0)
			close(trust->lock);
		if (error != EWOULDBLOCK)
			return fail_setup(failure, "proxy", "cannot keep certificates in %s: %s",
					  trust->folder, strerror(error));
	}
}

/* What setExpanded gives is known only later, and environment_bound puts it in front. */
static const char *earlier_value(const struct environment *rules, char **envp, const char *name)
{
	for (size_t i = 0; i < rules->set_expanded.count; i++)
		if (text_starts_with(rules->set_expanded.items[i], name))
			return "";
	return value_or(envp, name, "");
}

/* Git is told for these hosts alone, since GIT_SSL_CAINFO would outrank its settings for others. */
static void add_variables(struct arena *arena, const struct environment *rules, char **envp,
			  const struct vault *vault, struct strings hosts, struct trust *trust)
{
	strings_add(arena, &trust->variables,
		    arena_printf(arena, TRUST_VARIABLE "=%s", trust->folder));
	struct text git = { .arena = arena };
	const char *earlier = earlier_value(rules, envp, "GIT_CONFIG_PARAMETERS");
	text_printf(&git, "GIT_CONFIG_PARAMETERS=%s", earlier);
	for (size_t i = 0; i < hosts.count; i++) {
		text_printf(&git, "%s'http.https://%s/.sslCAInfo=", i || *earlier ? " " : "",
			    hosts.items[i]);
		for (const char *at = trust->folder; *at; at++)
			text_printf(&git, *at == '\'' ? "'\\%c'" : "%c", *at);
		text_printf(&git, "/%s'", system_file);
	}
	/* The longest match counts, so these outrank a user's rule that sends the host over SSH. */
	for (const struct credential *at = vault->items; at < vault->items + vault->count; at++)
		for (size_t i = 0; i < at->rule.remotes.count; i++) {
			const char *url = arena_printf(arena, "%s/%s", at->rule.upstream,
						       at->rule.remotes.items[i]);
			if (!strcmp(at->rule.authority, at->rule.remotes_host) && !*at->rule.base)
				text_printf(&git,
					    " 'url.%s.insteadOf=%s' 'url.%s.pushInsteadOf=%s'", url,
					    url, url, url);
		}
	strings_add(arena, &trust->variables, git.data);
	earlier = earlier_value(rules, envp, "JAVA_TOOL_OPTIONS");
	char quote = strchr(trust->folder, '"') ? '\'' : '"';
	/* These two would also be tried on a store that a command line names, so they only undo others. */
	const char *undoing = text_holds(value_or(envp, "JAVA_TOOL_OPTIONS", ""), JAVA_STORE)
				      ? " " JAVA_STORE "Type=JKS " JAVA_STORE
					"Password=" JAVA_PASSWORD
				      : "";
	strings_add(arena, &trust->variables,
		    arena_printf(arena, "JAVA_TOOL_OPTIONS=%s%s" JAVA_STORE "=%c%s/cacerts%c%s",
				 earlier, *earlier ? " " : "", quote, trust->folder, quote,
				 undoing));
}

static bool find_folder(struct arena *arena, char **envp, struct trust *trust,
			struct failure *failure)
{
	const char *home = environment_value(envp, "HOME");
	/* A container's user often has no home that it can write. */
	return (home && take_folder(arena, path_join(arena, home, TRUST_FOLDER), trust, failure)) ||
	       take_folder(arena,
			   arena_printf(arena, "%s/landstrip-trust-%u",
					value_or(envp, "TMPDIR", "/tmp"), (unsigned)geteuid()),
			   trust, failure);
}

/* Empty unless it is a file that can be read. A pipe would hold the launch up. */
static struct bytes content_of(struct arena *arena, const char *path)
{
	struct stat status;
	struct bytes content;
	bool read = !stat(path, &status) && S_ISREG(status.st_mode) &&
		    !host_read_file(arena, path, FILE_LIMIT, &content);
	return read ? content : bytes_of("");
}

/* The path is a bundle, or a folder that `openssl rehash` has prepared. */
static void read_path(struct certificates *set, const char *path)
{
	/* Many names lead to the system's bundle, which is slow to read. No thread has started yet. */
	static struct keyset known;
	char real[PATH_MAX];
	if (!realpath(path, real))
		return;
	known.arena = set->arena;
	struct certificates *own = keyset_value(&known, real, strlen(real), sizeof(*own));
	if (!own->arena) {
		struct arena arena = { 0 };
		glob_t found = { 0 };
		own->arena = set->arena;
		certificates_read_pem(own, content_of(&arena, real));
		if (!glob(path_join(&arena, real, "????????.[0-9]*"), 0, NULL, &found))
			for (size_t i = 0; i < found.gl_pathc; i++)
				certificates_read_pem(own, content_of(&arena, found.gl_pathv[i]));
		globfree(&found);
		arena_free(&arena);
	}
	certificates_join(set, own);
}

static void read_list(struct certificates *set, const char *list)
{
	struct strings paths = text_split(set->arena, list, ":");
	for (size_t i = 0; i < paths.count; i++)
		read_path(set, paths.items[i]);
}

/* A library that is linked in was built for another system, whose places these need not be. */
static void read_system(struct certificates *set)
{
	read_path(set, openssl.X509_get_default_cert_file());
	read_path(set, openssl.X509_get_default_cert_dir());
	if (!set->count)
		read_list(set,
			  "/etc/ssl/certs:/etc/ssl/cert.pem:/etc/ssl/ca-bundle.pem:"
			  "/etc/ssl/certs/ca-certificates.crt:/etc/pki/tls/certs/ca-bundle.crt");
}

static struct certificates joined(const struct certificates *first,
				  const struct certificates *second)
{
	struct certificates all = { .arena = first->arena };
	certificates_join(&all, first);
	certificates_join(&all, second);
	return all;
}

/* The path, or "" if a command could have put it there. With no `project`, that does not matter. */
static const char *unless_planted(struct arena *arena, const struct place *project,
				  const char *path)
{
	char real[PATH_MAX];
	return !project || (*path == '/' && realpath(path, real) &&
			    !path_is_projects(arena, project, path) &&
			    !path_is_projects(arena, project, real))
		       ? path
		       : "";
}

/* The folders above those in which PATH has this program. */
static struct strings tops_of(struct arena *arena, char **envp, const struct place *project,
			      const char *program)
{
	char real[PATH_MAX];
	struct strings tops = { 0 }, path = text_split(arena, value_or(envp, "PATH", ""), ":");
	for (size_t i = 0; i < path.count; i++)
		if (realpath(unless_planted(arena, project,
					    path_join(arena, path.items[i], program)),
			     real))
			strings_add(
				arena, &tops,
				arena_printf(arena, "%.*s..", (int)(path_leaf(real) - real), real));
	return tops;
}

static const char *expanded(struct arena *arena, char **envp, const struct place *project,
			    const char *path)
{
	size_t length = *path == '$' ? strcspn(path, "/") : *path == '~' || *path == '+';
	struct strings tops =
		*path == '+' ? tops_of(arena, envp, project, "node") : (struct strings){ 0 };
	const char *start =
		*path == '$'   ? environment_value(envp, arena_strndup(arena, path + 1, length - 1))
		: *path == '~' ? environment_value(envp, "HOME")
		: tops.count   ? tops.items[0]
			       : "";
	return start ? unless_planted(arena, project,
				      arena_printf(arena, "%s%s", start, path + length))
		     : "";
}

/* Whether the client has been told whom to trust. No setting in `project` counts, nor a file there. */
static bool read_client(struct certificates *set, const struct client *client, char **envp,
			const struct place *project)
{
	struct arena *arena = set->arena;
	const char *path = environment_value(envp, client->variable);
	struct strings files = text_split(arena, path ? "" : client->settings, " ");
	read_path(set, path ? path : "");
	for (const char **file = files.items; files.count--; file++) {
		struct bytes settings = content_of(arena, expanded(arena, envp, project, *file));
		struct strings named =
			certificates_named_in(arena, (const char *)settings.data, client->key);
		for (size_t i = 0; i < named.count; i++)
			read_path(set, path = expanded(arena, envp, project, named.items[i]));
	}
	return path;
}

/* The last value of an option in JAVA_TOOL_OPTIONS, or NULL. */
static const char *java_option(struct arena *arena, char **envp, const char *option)
{
	const char *value = NULL;
	for (const char *at = value_or(envp, "JAVA_TOOL_OPTIONS", ""); (at = strstr(at, option));) {
		at += strlen(option);
		const char *end = *at == '"' ? "\"" : *at == '\'' ? "'" : " \t\n\"'";
		at += *at == *end && *at != ' ';
		value = arena_strndup(arena, at, strcspn(at, end));
	}
	return value;
}

/* Any JDK may be started, so the store has what the likely ones trust, and the system too. */
static struct certificates java_trust(char **envp, const struct certificates *system)
{
	static const char *const stores[] = { "lib/security/cacerts", "lib/security/jssecacerts",
					      "jre/lib/security/cacerts" };
	struct arena *arena = system->arena;
	struct certificates set = { .arena = arena };
	const char *named = java_option(arena, envp, JAVA_STORE "=");
	const char *password = java_option(arena, envp, JAVA_STORE "Password=");
	if (named) {
		certificates_read_java(&set, content_of(arena, named), password);
		return set;
	}
	struct strings homes = tops_of(arena, envp, NULL, "java");
	strings_add_all(arena, &homes, text_split(arena, value_or(envp, "JAVA_HOME", ""), ""));
	homes = strings_sorted_once(arena, homes);
	for (size_t i = 0; i < homes.count; i++)
		for (size_t j = 0; j < COUNT_OF(stores); j++)
			certificates_read_java(
				&set,
				content_of(arena, path_join(arena, homes.items[i], stores[j])),
				JAVA_PASSWORD);
	return joined(&set, system);
}

/* In the temp folder another command may put a link at the folder's name, or at the file's. */
static bool write_file(const struct trust *trust, const char *name, struct certificates set)
{
	unlinkat(trust->lock, name, 0);
	int fd = openat(trust->lock, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
	BIO *out = file ? openssl.BIO_new_fp(file, BIO_CLOSE) : NULL;
	bool written = out &&
		       (strcmp(name, "cacerts") ? certificates_write_pem
						: certificates_write_java)(&set, out) &&
		       openssl.BIO_ctrl(out, BIO_CTRL_FLUSH, 0, NULL) > 0;
	openssl.BIO_free(out);
	return written;
}

static bool write_files(struct trust *trust, char **envp, const struct certificates *system,
			const struct certificates *own)
{
	struct arena *arena = own->arena;
	struct certificates java = java_trust(envp, system), usual = joined(own, system);
	read_list(&usual, value_or(envp, "SSL_CERT_DIR", ""));
	for (const struct client *at = clients; at < clients + COUNT_OF(clients); at++) {
		struct certificates named = { .arena = arena };
		bool told = read_client(&named, at, envp, NULL);
		/* The clients of these obey a variable first that names the shared file. */
		if (words_match("SSL_CERT_FILE CURL_CA_BUNDLE PIP_CERT", at->variable, text_equals))
			usual = joined(&usual, &named);
		if (!strcmp(at->variable, "GIT_SSL_CAINFO"))
			told = environment_value(envp, at->variable);
		if (told && !write_file(trust, at->variable, joined(own, &named)))
			return false;
		if (told || at->if_unset)
			strings_add(arena, &trust->variables,
				    arena_printf(arena, "%s=%s/%s", at->variable, trust->folder,
						 told ? at->variable : at->if_unset));
	}
	return write_file(trust, authority_file, *own) && write_file(trust, system_file, usual) &&
	       write_file(trust, "cacerts", joined(own, &java));
}

bool trust_prepare(struct arena *arena, const struct policy *policy, struct vault *vault,
		   struct failure *failure)
{
	const struct environment *rules = &policy->ir->environment;
	vault->trust_lock = -1;
	if (!vault->count)
		return true;
	struct certificates system = { .arena = arena }, own = { .arena = arena };
	struct certificates *trusted = arena_new(arena, struct certificates);
	read_system(&system);
	/* Not what the policy sets, since a project could then name who is sent the user's key. */
	char **envp = host_environment(arena);
	*trusted = joined(&system, &own);
	read_list(trusted, value_or(envp, "SSL_CERT_DIR", ""));
	for (const struct client *at = clients; at < clients + COUNT_OF(clients); at++)
		read_client(trusted, at, envp, &policy->place);
	if (!tls_prepare_client(trusted))
		return fail_setup(failure, "proxy", "OpenSSL cannot set TLS up");
	struct strings hosts = ended_hosts(arena, vault);
	if (!hosts.count)
		return true;
	X509 *authority = tls_prepare_server(arena, hosts);
	if (!authority)
		return fail_setup(failure, "proxy", "OpenSSL cannot make the run's certificates");
	certificates_add(&own, authority);
	struct trust trust = { 0 };
	if (!find_folder(arena, envp, &trust, failure))
		return false;
	vault->trust_lock = trust.lock;
	/* What the command would have got, were there no proxy. */
	envp = environment_apply(arena, rules, envp, NULL, false);
	add_variables(arena, rules, envp, vault, hosts, &trust);
	if (!write_files(&trust, envp, &system, &own))
		return fail_setup(failure, "proxy", "cannot write certificates in %s: %s",
				  trust.folder, strerror(errno));
	vault->variables = variables_join(arena, trust.variables, vault->variables);
	return true;
}
