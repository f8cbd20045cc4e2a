/* The shapes of secrets, and of the settings that hold them. policy/secret.h is the rule. */
#ifndef LANDSTRIP_GRAMMAR_SECRET_SCAN_H
#define LANDSTRIP_GRAMMAR_SECRET_SCAN_H

#include <stdbool.h>

struct extent {
	const char *start, *end;
};

/* What one word of a name says. */
enum name_word {
	WORD_NONE, /* the name has ended */
	WORD_PLAIN,
	WORD_PASSWORD, /* a secret, even if it is a number */
	WORD_KEY,      /* a secret, unless it is a small number */
	WORD_LAST,     /* a secret, but only as the last of several words */
	WORD_HOOK,     /* an address whose path is a secret */
	WORD_PUBLIC,   /* takes back the word that follows */
	WORD_STAGE,    /* says where a value is used, so a password before it stays last */
	WORD_SETTING,  /* as the last word, it says something about a secret */
};

/* Reads the next word of SNAKE_CASE, camelCase or dotted.names. */
enum name_word scan_name_word(const char **name);

enum value_form { VALUE_SETTING, VALUE_NUMBER, VALUE_ADDRESS, VALUE_OTHER };
enum value_form scan_value_form(const char *value);

/* Whether a line starts as NAME=, NAME: or NAME ", perhaps in a comment, and where its value does. */
bool scan_assignment(const char *line, struct extent *name, const char **value, bool *commented);

/* Whether a line starts an entry of a .netrc. */
bool scan_netrc_entry(const char *line);

enum sighting_kind {
	SIGHTED_END, /* of the line or the text */
	SIGHTED_TOKEN,
	SIGHTED_LOGIN, /* in an address: `name` is the user, and `value` the password */
	SIGHTED_PAIR,  /* a setting within a value, as in a query, in JSON or in XML */
	SIGHTED_PRIVATE_KEY,
	SIGHTED_CURL,
	SIGHTED_USER_OPTION,    /* -u user:password to curl, and user:group to others */
	SIGHTED_AFTER_PASSWORD, /* the next word, which in a .netrc is the password */
};

struct sighting {
	enum sighting_kind kind;
	struct extent name, value;
};

/* Finds the next thing in a line that may be a secret. It stops before a value that may be none. */
struct sighting scan_sighting(const char **at);
/* The next run of a private key's body. It is empty at the end of that body. */
struct extent scan_key_body(const char **at);
/* Passes what says only which kind of secret follows, such as "ghp_" or "Bearer ". */
const char *scan_secret_label(const char *value);

#endif
