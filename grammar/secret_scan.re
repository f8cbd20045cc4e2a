#include "grammar/secret_scan.h"

#include <stddef.h>
#include <string.h>

/* re2c declares the tags of all blocks in each. */
#define TAG(name) __attribute__((unused)) const unsigned char *name = NULL;

/*!re2c
	re2c:define:YYCTYPE = "unsigned char";
	re2c:define:YYCURSOR = cursor;
	re2c:define:YYMARKER = marker;
	re2c:yyfill:enable = 0;
	re2c:tags = 1;

	end    = "\x00";
	blank  = [ \t];
	quote  = ["'`];
	alnum  = [a-zA-Z0-9];
	letter = [a-zA-Z0-9_-];
	solid  = [^\x00-\x20"'`<>];

	// What each issuer's tokens start with.
	short_label = "gh" [pousr] "_" | "npm_" | "hf_" | "gsk_" | "xai-" | "sk-" | "shpat_" | "dop_v1_";
	long_label  = "github_pat_" | "gl" ("pat" | "dt" | "rt" | "ptt") "-" | "xox" [abeprs] "-"
		| "sk-ant-" ("api" | "oat" | "ort" | "admin") [0-9]{2} "-"
		| "xapp-" | "sk-" ("ant" | "proj" | "or" | "svcacct" | "admin") "-" | "whsec_"
		| [sr] "k_" ("live" | "test") "_" | "sb_secret_" | "pypi-AgE" | "AIza" | "GOCSPX-"
		| "ya29." | "hvs." | "AGE-SECRET-KEY-1";
	scheme      = ('basic' | 'bearer' | 'token') " "+;
*/

static struct extent extent_of(const unsigned char *start, const unsigned char *end)
{
	return (struct extent){ (const char *)start, (const char *)end };
}

static enum name_word meaning_of(const char *word)
{
	const unsigned char *cursor = (const unsigned char *)word, *marker = cursor;
	/*!re2c
	any = [a-zA-Z]*;

	any ('password' | 'passwd' | 'passphrase' | 'secret') 's'? end { return WORD_PASSWORD; }
	(any ('token' | 'credential') | 'key' | 'cred' | 'salt' | 'pepper' | 'mnemonic'
		| any ('api' | 'access' | 'secret' | 'private' | 'master' | 'account' | 'app' | 'auth'
			| 'crypt' ('ion' | 'o')? | 'hmac' | 'jwt' | 'license' | 'session') 'key') 's'? end {
		return WORD_KEY;
	}
	('authorization' | 'extraheader' | 'jwt') end { return WORD_KEY; }
	(('admin' | 'db' | 'ftp' | 'mail' | 'root' | 'smtp' | 'ssh')? 'pass' | 'phrase' | 'pwd' | 'pw'
		| 'pat' | 'auth' | 'ident' | 'sig' | 'signature') end { return WORD_LAST; }
	('prod' | 'production' | 'staging' | 'dev' | 'test' | 'local' | 'old' | 'new') end {
		return WORD_STAGE;
	}
	'webhook' end { return WORD_HOOK; }
	('public' | 'publishable' | 'site' | 'cache' | 'sort' | 'primary' | 'partition' | 'host') end {
		return WORD_PUBLIC;
	}
	('url' | 'uri' | 'endpoint' | 'port' | 'domain' | 'region' | 'file' | 'path' | 'dir'
		| 'helper' | 'provider' | 'providers' | 'store' | 'backend' | 'driver' | 'type' | 'mode'
		| 'method' | 'algorithm' | 'alg' | 'issuer' | 'audience' | 'name' | 'username'
		| 'prefix' | 'ttl' | 'expiry' | 'expiration' | 'expires' | 'in' | 'lifetime' | 'timeout'
		| 'time' | 'age' | 'length' | 'size' | 'limit' | 'count' | 'rounds' | 'bindings' | 'algo'
		| 'expire' | 'validity' | 'duration' | 'interval' | 'ms' | 'seconds' | 'minutes' | 'hours'
		| 'days' | 'samesite' | 'header' | 'policy' | 'strategy' | 'hasher' | 'manager' | 'arn'
		| 'symbol' | 'address' | 'enabled' | 'format' | 'version' | 'scope' 's'? | 'regex'
		| 'pattern' | 'location' | 'bucket' | 'table' | 'field') end {
		return WORD_SETTING;
	}
	* { return WORD_PLAIN; }
	*/
}

enum name_word scan_name_word(const char **name)
{
	for (const unsigned char *cursor = (const unsigned char *)*name;;) {
		const unsigned char *start = cursor;
		char word[64] = "";
		/*!re2c
		end { return WORD_NONE; }
		[A-Z]+ | [A-Z]* [a-z]+ {
			size_t length = (size_t)(cursor - start);
			length = length < sizeof(word) ? length : sizeof(word) - 1;
			*name = (const char *)cursor;
			return meaning_of(memcpy(word, cursor - length, length));
		}
		* { continue; }
		*/
	}
}

enum value_form scan_value_form(const char *value)
{
	const unsigned char *cursor = (const unsigned char *)value, *marker = cursor;
	/*!re2c
	reference = "${" [a-zA-Z0-9_.]+ [?-]? "}" | "$" [A-Z]+ ("_" [A-Z0-9]+)+
		| "$" ("PASS" "WORD"? | "SECRET" | "TOKEN") | "op://" [^\x00]+;
	// Base64 can start with a slash too.
	folder    = "." | ".." | "~"
		| "/" ("etc" | "home" | "Users" | "opt" | "root" | "run" | "srv" | "tmp" | "usr" | "var");
	switch    = 'true' | 'false' | 'yes' | 'no' | 'on' | 'off' | 'null' | 'none' | [01]
		| 'enabled' | 'disabled' | 'required' | 'optional' | 'basic' | 'login' | 'plain' | 'oauth' "2"?;
	file      = [a-zA-Z0-9_./%~-]+ "." ("json" | "pem" | "key" | "crt" | "p8" | "p12" | "pfx" | "jks");

	(scheme? reference | switch | file | [{[] | folder "/" [a-zA-Z0-9_./-]+)? end {
		return VALUE_SETTING;
	}
	[0-9]{1,7} ([._] [0-9]{1,6})* ([smhdkKM] | " " [a-z]+)? end { return VALUE_NUMBER; }
	[a-z] [a-z0-9+]* "://"    { return VALUE_ADDRESS; }
	*                         { return VALUE_OTHER; }
	*/
}

bool scan_assignment(const char *line, struct extent *name, const char **value, bool *commented)
{
	const unsigned char *cursor = (const unsigned char *)line, *marker = cursor, *mark, *from, *to;
	/*!stags:re2c format = "TAG(@@)"; */
	/*!re2c
	start = "\xef\xbb\xbf"? blank* ("[" [^\]\n\x00]* "]" blank*)?;
	plain = [a-zA-Z0-9_.@/-]+;
	// npm puts a registry before the name.
	named = ("//" (solid \ [=])* ":")? plain;
	lead  = start (@mark [#;]+ blank*)?;

	lead (('export' | 'set') blank+ | '$env:')? quote? @from named @to quote?
		(blank* "=" blank* | ":" blank+ | blank+ ["]) { goto found; }
	// In small letters, this is more often a task such as key:generate.
	lead @from [A-Z] [A-Z0-9_]* @to ":" { goto found; }
	// Csh and fish.
	lead ("setenv" | "set" (blank+ "-" letter+)+) blank+ @from plain @to blank+ { goto found; }
	// Yarn 1.
	lead ["]? @from ("//" (solid \ [=])* ":")? "_" ("auth" "Token"? | "password") @to ["]? blank+ {
		goto found;
	}
	// The address of a device or a host is no line of a .pgpass.
	[# \t]* [0-9a-fA-F]+ (":" [0-9a-fA-F]*){5} { return false; }
	// A .pgpass has host:port:database:user:password.
	[# \t]* ((solid \ [:=\\]) | "\\:")+ ":" ([0-9]+ | "*") ":"
		(([^:=\\\n\x00] | "\\" [^\n\x00])+ ":"){2} {
		static const unsigned char variable[] = "PGPASSWORD";
		mark = from = variable;
		to = variable + sizeof(variable) - 1;
		goto found;
	}
	* { return false; }
	*/
found:
	*name = extent_of(from, to);
	*value = (const char *)cursor - (cursor[-1] == '"');
	*commented = mark;
	return true;
}

bool scan_netrc_entry(const char *line)
{
	const unsigned char *cursor = (const unsigned char *)line, *marker = cursor;
	/*!re2c
	gap = [ \t\r\n#]+;

	blank* "machine" gap alnum
		| (blank* "default" | [# \t]* "machine" gap (solid \ [#])+) gap ("login" | "password") gap {
		return true;
	}
	* { return false; }
	*/
}

static struct sighting sight(const char **at, const unsigned char *rest, enum sighting_kind kind,
			     struct extent name, struct extent value)
{
	*at = (const char *)rest;
	return (struct sighting){ kind, name, value };
}

struct sighting scan_sighting(const char **at)
{
	for (const unsigned char *cursor = (const unsigned char *)*at;;) {
		const unsigned char *start = cursor, *marker = cursor, *a, *b, *c, *d;
		struct extent none = extent_of(start, start);
		/*!stags:re2c format = "TAG(@@)"; */
		/*!re2c
		token = short_label alnum{30,} letter* | long_label letter{16,}
			| ("AKIA" | "ASIA") [A-Z0-9]{16} | "SG." letter{16,} "." letter{16,}
			| "re_" alnum{8,} "_" alnum{20,} | [0-9]{8,} ":AA" letter{30,}
			| 'bearer' " "+ (letter | [.+/]){20,} | "eyJ" letter{8,} ".eyJ" letter+ "." letter+;
		// The rest of such an address is a key.
		keyed = "hooks.slack.com/services/" | "discord" "app"? ".com/api/webhooks/"
			| "infura.io/" "ws/"? "v3/" | "alchemy.com/v2/";
		user  = solid \ [/:?#[];
		// People leave "@" and "/" in a password as they are. A port is no password.
		inner = solid \ [/@];
		pass  = (solid \ [/])* | [0-9]* (inner \ [0-9]) (inner | "/" inner)*;

		end | "\n" { return sight(at, start, SIGHTED_END, none, none); }
		token      { return sight(at, cursor, SIGHTED_TOKEN, none, extent_of(start, cursor)); }
		keyed @a (letter | "/")+ {
			return sight(at, cursor, SIGHTED_TOKEN, none, extent_of(a, cursor));
		}
		// Go's driver for MySQL has no scheme.
		letter+ ":" @c (inner \ [:=])+ @d "@" ("tcp" | "unix") "(" {
			return sight(at, cursor, SIGHTED_TOKEN, none, extent_of(c, d));
		}
		"-----BEGIN " [A-Z0-9 ]* "PRIVATE KEY" " BLOCK"? "-----" {
			return sight(at, cursor, SIGHTED_PRIVATE_KEY, none, none);
		}
		"://" @a user* @b ":" @c pass @d "@" {
			return sight(at, cursor, SIGHTED_LOGIN, extent_of(a, b), extent_of(c, d));
		}
		"://" @a user+ @b "@" {
			return sight(at, cursor, SIGHTED_LOGIN, extent_of(a, b), extent_of(b, b));
		}
		@a 'authorization' @b ":" blank* @c {
			d = c + strcspn((const char *)c, "\"'\r\n");
			return sight(at, c, SIGHTED_PAIR, extent_of(a, b), extent_of(c, d));
		}
		@a letter+ @b ("'"? "=" | "\\"? ["] blank* ":" blank*) "\\"? ["'] @c {
			d = c + strcspn((const char *)c, c[-1] == '"' ? "\"\n" : "'\n");
			d -= d > c && d[-1] == '\\';
			return sight(at, c, SIGHTED_PAIR, extent_of(a, b), extent_of(c, d));
		}
		@a letter+ @b "'"? "=" @c {
			d = c + strcspn((const char *)c, "&; \t\"'\r\n");
			return sight(at, c, SIGHTED_PAIR, extent_of(a, b), extent_of(c, d));
		}
		// A shell's default, unless it comes from elsewhere.
		"${" @a (alnum | "_")+ @b ":" [=-] ["']? @c [^$"'\n\x00] {
			d = c + strcspn((const char *)c, "}\r\n");
			d -= d > c && d[-1] == c[-1] && strchr("\"'", c[-1]);
			return sight(at, c, SIGHTED_PAIR, extent_of(a, b), extent_of(c, d));
		}
		"password" @b [ \t\r\n]+ @c (["] ([^"\\\n\x00] | "\\" [^\n\x00])+ ["] | [^\x00-\x20]+) {
			size_t quoted = *c == '"' && cursor[-1] == '"' && cursor > c + 1;
			return sight(at, b, SIGHTED_AFTER_PASSWORD, none,
				     extent_of(c + quoted, cursor - quoted));
		}
		"curl" { return sight(at, cursor, SIGHTED_CURL, none, none); }
		("-" [a-zA-Z]* [uU] blank+ | "--" "proxy-"? "user" (blank+ | "=")) ("\\"? ["'])?
			@c (solid \ [:])+ ":" @a ([^$`/\x00] | "/" [^/\x00]) {
			const char *ends = c[-1] == '"' ? "\"\n" : c[-1] == '\'' ? "'\n" : " \t\"'\r\n";
			d = c + strcspn((const char *)c, ends);
			d -= d[-1] == '\\';
			// A user can be a token, unless it comes from a variable.
			return sight(at, c, SIGHTED_USER_OPTION, none, extent_of(*c == '$' ? a : c, d));
		}
		"<" @a [a-zA-Z0-9_.-]+ @b ">" @c {
			d = c + strcspn((const char *)c, "<\r\n");
			return sight(at, c, SIGHTED_PAIR, extent_of(a, b), extent_of(c, d));
		}
		// LS_COLORS has entries such as "*.key=".
		"*."? letter+ { continue; }
		*             { continue; }
		*/
	}
}

struct extent scan_key_body(const char **at)
{
	for (const unsigned char *cursor = (const unsigned char *)*at;;) {
		const unsigned char *start = cursor, *marker = cursor;
		/*!re2c
		[a-zA-Z0-9+/]+ { *at = (const char *)cursor; return extent_of(start, cursor); }
		[ \t\r\n#=:,.()-] | "\\"+ [rn]? { continue; }
		"-----" { *at = (const char *)start; return extent_of(start, start); }
		* { *at = (const char *)start; return extent_of(start, start); }
		*/
	}
}

const char *scan_secret_label(const char *value)
{
	const unsigned char *cursor = (const unsigned char *)value, *marker = cursor;
	/*!re2c
	('authorization:' blank*)? scheme? (short_label | long_label | "AKIA" | "ASIA" | "base64:" | "0x")? {
		return (const char *)cursor;
	}
	*/
}
