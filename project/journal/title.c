#include "project/journal/title.h"

#include <string.h>

#include "base/linux/proc.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/secret.h"

enum { LONGEST_WORD = 2000, MOST_WORDS = 100 };

/* Takes the quotes off the shell's word that starts here. */
static char *unquoted(struct arena *arena, const char *at)
{
	char *word = arena_strdup(arena, at), *out = word;
	for (char quote = 0; *at && (quote || *at != ' '); at++) {
		if (quote ? *at == quote : *at == '\'' || *at == '"')
			quote = (char)(quote ? 0 : *at);
		else if (*at == '\\' && at[1] &&
			 (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
			*out++ = *++at;
		else
			*out++ = *at;
	}
	*out = '\0';
	return word;
}

/* Claude Code has `eval` run the command, and Gemini CLI puts it in a subshell. */
static char *unwrapped(struct arena *arena, const char *script)
{
	static const char eval[] = "&& eval ", trap[] = "\"$_bgpids_file\"' EXIT\n";
	const char *start = strstr(script, eval), *end;
	if (start && strstr(start, "&& pwd -P >"))
		return unquoted(arena, start + strlen(eval));
	if ((start = strstr(script, trap)) && (end = strstr(start += strlen(trap), "\n)\n__code=")))
		return arena_strndup(arena, start, (size_t)(end - start));
	return arena_strdup(arena, script);
}

static void hide(char *text, struct secret_spans spans)
{
	for (size_t i = 0; i < spans.count; i++)
		memset(text + spans.items[i].start, '*', spans.items[i].length);
}

/* After one of these words, the values of its options are secret, though their names do not say so. */
static const char *const terse[][2] = {
	{ "mysql mysqldump mysqladmin mariadb mariadb-dump mongo mongosh mongodump mongorestore "
	  "sshpass login 7z 7za",
	  "-p" },
	{ "redis-cli valkey-cli", "-a" },
	{ "zip unzip sqlcmd", "-P" },
	{ "ssh-keygen", "-N -P" },
	{ "ldapsearch ldapadd ldapmodify", "-w" },
	{ "openssl keytool", "-k -passin -passout -storepass -keypass" },
	{ "secret", "-b --body --value" },
};

struct reading {
	struct arena *arena;
	const char *before;  /* the last word */
	const char *options; /* from the table */
	bool sets;           /* as in "config set NAME VALUE" */
};

static void hide_rest(char *text)
{
	memset(text, '*', strlen(text));
}

/* An option, or a header, names the word that follows it: "--password hunter2", "-u me:hunter2". */
static void hide_in_word(struct reading *reading, char *value)
{
	const char *name = reading->before;
	reading->before = arena_strdup(reading->arena, value);
	if (words_match(reading->options, name, text_equals) ||
	    words_match("PASSWORD BY", name, text_equals))
		hide_rest(value);
	else if (*value == '-' && value[1] != '-' &&
		 words_match(reading->options, arena_strndup(reading->arena, value, 2),
			     text_equals) &&
		 !words_match(reading->options, value, text_equals))
		hide_rest(value + 2);
	else if (strchr(value, ':') && (words_match("-u --user", name, text_equals) ||
					words_match("-u --user=", value, text_starts_with)))
		hide_rest(strchr(value, ':') + 1);
	else if (reading->sets)
		hide(value, secrets_of_value(reading->arena, name, value));
	if (*value != '-' && (*name == '-' || (*name && name[strlen(name) - 1] == ':')))
		hide(value,
		     secrets_of_value(reading->arena,
				      arena_strndup(reading->arena, name, strcspn(name, ":=")),
				      value));
	if (words_match("&& || |", value, text_equals))
		*reading = (struct reading){ reading->arena, "", "", false };
	reading->sets = text_equals(name, "set");
	for (size_t i = 0; i < COUNT_OF(terse); i++)
		if (words_match(terse[i][0], path_leaf(value), text_equals))
			reading->options = terse[i][1];
}

/* What a script feeds to a program has no name, and may be a whole file of secrets. */
static void hide_input(char *script)
{
	char *at = strstr(script, "<<");
	if (at)
		at[at[2] == '<' ? 3 : strcspn(at, "\n")] = '\0';
	if (!words_match("-stdin --with-token chpasswd secret sudo", script, text_holds))
		return;
	for (at = script; (at = strstr(at, "echo "));) {
		size_t length = strcspn(at += strlen("echo "), "|\n");
		memset(at, '*', at[length] == '|' ? length : 0);
	}
}

static char *without_secrets(struct reading *reading, char *word)
{
	static const char parts[] = " \t\n\"';";
	hide(word, secrets_of_text(reading->arena, bytes_of(word)));
	hide_in_word(reading, word);
	struct reading inner = { reading->arena, "", "", false };
	for (char *at = word; *(at += strspn(at, parts));) {
		bool quoted = at > word && strchr("\"'", at[-1]) && *inner.before == '-' &&
			      !words_match("-H -e -c", inner.before, text_equals);
		size_t length = strcspn(at, quoted ? "\"'" : parts);
		char *part = arena_strndup(reading->arena, at, length);
		hide_in_word(&inner, part);
		memcpy(at, part, length);
		at += length;
	}
	hide_input(word);
	if (strlen(word) > LONGEST_WORD)
		memcpy(word + LONGEST_WORD - 3, "...", sizeof("..."));
	return word;
}

/* The script among the words, if they start a shell on one. */
static char *const *script_of(char *const *words)
{
	bool has_script = false;
	if (!*words || !words_match("sh bash dash zsh ksh fish", path_leaf(*words), text_equals))
		return NULL;
	while (*++words && **words == '-')
		has_script |= (*words)[1] != '-' && strchr(*words, 'c');
	return has_script && *words ? words : NULL;
}

char **title_of_words(struct arena *arena, char *const *words)
{
	char **title = arena_array(arena, char *, MOST_WORDS + 1);
	char *const *script = script_of(words);
	struct reading reading = { arena, "", "", false };
	/* The extensions have one shell enter the folder and execute another. */
	for (char *const *rest = script; rest && *rest; rest++)
		script = script_of(rest) ? script_of(rest) : script;
	if (script)
		*title = without_secrets(&reading, unwrapped(arena, *script));
	for (size_t i = 0; !script && words[i] && i < MOST_WORDS; i++)
		title[i] = without_secrets(&reading, arena_strdup(arena, words[i]));
	return title;
}

char **title_of_process(struct arena *arena, pid_t pid)
{
	struct strings words = proc_words_of(arena, pid);
	strings_add(arena, &words, NULL);
	return title_of_words(arena, (char *const *)words.items);
}
