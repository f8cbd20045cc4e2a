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
#include "base/path.h"
#include "broker/proxy/certificates.h"
#include "policy/environment.h"
#include "policy/state_folder.h"

#define JAVA_STORE "-Djavax.net.ssl.trustStore"

enum { FILE_LIMIT = 16 * 1024 * 1024 };

struct trust {
	const char *folder;
	int lock;
	struct strings variables;
};

/* One that is set gets a file of its own name, with what it named. The others share these. */
static const char system_file[] = "system.pem", authority_file[] = "authority.pem";
static const struct client {
	const char *variable;
	const char *if_unset; /* NULL if its client then obeys one of the others */
} clients[] = {
	{ "SSL_CERT_FILE", system_file },
	{ "CURL_CA_BUNDLE", system_file },
	{ "REQUESTS_CA_BUNDLE", system_file },
	{ "CARGO_HTTP_CAINFO", system_file },
	{ "NODE_EXTRA_CA_CERTS", authority_file },
	{ "DENO_CERT", authority_file },
	{ "AWS_CA_BUNDLE", NULL },
	{ "CODEX_CA_CERTIFICATE", NULL },
	{ "GIT_SSL_CAINFO", NULL },
	{ "NIX_SSL_CERT_FILE", NULL },
	{ "NPM_CONFIG_CAFILE", NULL },
	{ "PIP_CERT", NULL },
	{ "npm_config_cafile", NULL },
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

/* Git is told for these hosts alone, since GIT_SSL_CAINFO would outrank its settings for others. */
static void add_variables(struct arena *arena, char **envp, struct strings hosts,
			  struct trust *trust)
{
	for (const struct client *at = clients; at < clients + COUNT_OF(clients); at++) {
		const char *file =
			environment_value(envp, at->variable) ? at->variable : at->if_unset;
		if (file)
			strings_add(
				arena, &trust->variables,
				arena_printf(arena, "%s=%s/%s", at->variable, trust->folder, file));
	}
	strings_add(arena, &trust->variables,
		    arena_printf(arena, TRUST_VARIABLE "=%s", trust->folder));
	struct text git = { .arena = arena };
	const char *earlier = value_or(envp, "GIT_CONFIG_PARAMETERS", "");
	text_printf(&git, "GIT_CONFIG_PARAMETERS=%s", earlier);
	for (size_t i = 0; i < hosts.count; i++) {
		text_printf(&git, "%s'http.https://%s/.sslCAInfo=", i || *earlier ? " " : "",
			    hosts.items[i]);
		for (const char *at = trust->folder; *at; at++)
			text_printf(&git, *at == '\'' ? "'\\%c'" : "%c", *at);
		text_printf(&git, "/%s'", system_file);
	}
	strings_add(arena, &trust->variables, git.data);
	earlier = value_or(envp, "JAVA_TOOL_OPTIONS", "");
	char quote = strchr(trust->folder, '"') ? '\'' : '"';
	strings_add(arena, &trust->variables,
		    arena_printf(arena,
				 "JAVA_TOOL_OPTIONS=%s%s" JAVA_STORE "=%c%s/cacerts%c " JAVA_STORE
				 "Type=JKS " JAVA_STORE "Password=" JAVA_PASSWORD,
				 earlier, *earlier ? " " : "", quote, trust->folder, quote));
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
static void read_path(struct keyset *set, const char *path)
{
	struct arena arena = { 0 };
	glob_t found = { 0 };
	certificates_read_pem(set, content_of(&arena, path));
	if (*path && !glob(path_join(&arena, path, "????????.[0-9]*"), 0, NULL, &found))
		for (size_t i = 0; i < found.gl_pathc; i++)
			certificates_read_pem(set, content_of(&arena, found.gl_pathv[i]));
	globfree(&found);
	arena_free(&arena);
}

static void read_list(struct keyset *set, const char *list)
{
	struct strings paths = text_split(set->arena, list, ":");
	for (size_t i = 0; i < paths.count; i++)
		read_path(set, paths.items[i]);
}

/* A library that is linked in was built for another system, whose places these need not be. */
static void read_system(struct keyset *set)
{
	read_path(set, openssl.X509_get_default_cert_file());
	read_path(set, openssl.X509_get_default_cert_dir());
	if (!set->count)
		read_list(set,
			  "/etc/ssl/certs:/etc/ssl/cert.pem:/etc/ssl/ca-bundle.pem:"
			  "/etc/ssl/certs/ca-certificates.crt:/etc/pki/tls/certs/ca-bundle.crt");
}

static struct keyset joined(const struct keyset *first, const struct keyset *second)
{
	struct keyset all = { .arena = first->arena };
	for (size_t i = 0; i < first->count + second->count; i++) {
		struct bytes der =
			i < first->count ? first->keys[i] : second->keys[i - first->count];
		keyset_add(&all, der.data, der.size);
	}
	return all;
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
static struct keyset java_trust(char **envp, const struct keyset *system)
{
	static const char *const stores[] = { "lib/security/cacerts", "lib/security/jssecacerts",
					      "jre/lib/security/cacerts" };
	struct arena *arena = system->arena;
	struct keyset set = { .arena = arena };
	const char *named = java_option(arena, envp, JAVA_STORE "=");
	const char *password = java_option(arena, envp, JAVA_STORE "Password=");
	if (named) {
		certificates_read_java(&set, content_of(arena, named), password);
		return set;
	}
	char real[PATH_MAX];
	struct strings homes = text_split(arena, value_or(envp, "JAVA_HOME", ""), "");
	struct strings path = text_split(arena, value_or(envp, "PATH", ""), ":");
	for (size_t i = 0; i < path.count; i++)
		if (realpath(path_join(arena, path.items[i], "java"), real))
			strings_add(
				arena, &homes,
				arena_printf(arena, "%.*s..", (int)(path_leaf(real) - real), real));
	homes = strings_sorted_once(arena, homes);
	for (size_t i = 0; i < homes.count; i++)
		for (size_t j = 0; j < COUNT_OF(stores); j++)
			certificates_read_java(
				&set,
				content_of(arena, path_join(arena, homes.items[i], stores[j])),
				JAVA_PASSWORD);
	return joined(&set, system);
}

/* What an earlier run left is removed first, so that no link is followed. */
static bool write_file(const struct trust *trust, const char *name, struct keyset set)
{
	unlinkat(trust->lock, name, 0);
	BIO *out = openssl.BIO_new_file(path_join(set.arena, trust->folder, name), "wbx");
	bool written = out &&
		       (strcmp(name, "cacerts") ? certificates_write_pem
						: certificates_write_java)(&set, out) &&
		       openssl.BIO_ctrl(out, BIO_CTRL_FLUSH, 0, NULL) > 0;
	openssl.BIO_free(out);
	return written;
}

static bool write_files(const struct trust *trust, char **envp, const struct keyset *system,
			const struct keyset *own)
{
	struct keyset java = java_trust(envp, system), usual = joined(own, system);
	/* Some clients read neither of these once they are given a bundle. */
	read_path(&usual, value_or(envp, "SSL_CERT_FILE", ""));
	read_path(&usual, value_or(envp, "CURL_CA_BUNDLE", ""));
	read_list(&usual, value_or(envp, "SSL_CERT_DIR", ""));
	bool written = write_file(trust, authority_file, *own) &&
		       write_file(trust, system_file, usual) &&
		       write_file(trust, "cacerts", joined(own, &java));
	for (const struct client *at = clients; written && at < clients + COUNT_OF(clients); at++) {
		struct keyset named = { .arena = own->arena };
		const char *path = environment_value(envp, at->variable);
		if (!path)
			continue;
		read_path(&named, path);
		written = write_file(trust, at->variable, joined(own, &named));
	}
	return written;
}

bool trust_prepare(struct arena *arena, const struct environment *rules, struct vault *vault,
		   int *lock, struct failure *failure)
{
	*lock = -1;
	if (!vault->count)
		return true;
	struct keyset system = { .arena = arena }, own = { .arena = arena };
	struct keyset *trusted = arena_new(arena, struct keyset);
	read_system(&system);
	/* Not what the policy sets, since a project could then name who is sent the user's key. */
	char **envp = host_environment(arena);
	*trusted = joined(&system, &own);
	read_list(trusted, value_or(envp, "SSL_CERT_DIR", ""));
	for (const struct client *at = clients; at < clients + COUNT_OF(clients); at++)
		read_path(trusted, value_or(envp, at->variable, ""));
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
	*lock = trust.lock;
	/* What the command would have got, were there no proxy. */
	envp = environment_apply(arena, rules, envp, NULL, false);
	add_variables(arena, envp, hosts, &trust);
	vault->variables = variables_join(arena, trust.variables, vault->variables);
	return write_files(&trust, envp, &system, &own) ||
	       fail_setup(failure, "proxy", "cannot write certificates in %s: %s", trust.folder,
			  strerror(errno));
}
