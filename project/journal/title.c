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

/* An option, or a header, names the word that follows it: "--password hunter2", "-u me:hunter2". */
static void hide_after(struct arena *arena, const char *name, char *value)
{
	if (words_match("-u --user", name, text_equals) && strchr(value, ':'))
		memset(strchr(value, ':') + 1, '*', strlen(strchr(value, ':') + 1));
	else if (*value != '-' && (*name == '-' || (*name && name[strlen(name) - 1] == ':')))
		hide(value, secrets_of_value(arena, arena_strndup(arena, name, strcspn(name, ":=")),
					     value));
}

static char *without_secrets(struct arena *arena, const char *before, char *word)
{
	static const char parts[] = " \t\n\"';";
	hide(word, secrets_of_text(arena, bytes_of(word)));
	hide_after(arena, before, word);
	before = "";
	for (char *at = word; *(at += strspn(at, parts));) {
		bool quoted = at > word && strchr("\"'", at[-1]) && *before == '-' &&
			      !text_equals(before, "-H");
		size_t length = strcspn(at, quoted ? "\"'" : parts);
		char *part = arena_strndup(arena, at, length);
		hide_after(arena, before, part);
		memcpy(at, part, length);
		before = part;
		at += length;
	}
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
	/* The extensions have one shell enter the folder and execute another. */
	for (char *const *rest = script; rest && *rest; rest++)
		script = script_of(rest) ? script_of(rest) : script;
	if (script)
		*title = without_secrets(arena, "", unwrapped(arena, *script));
	for (size_t i = 0; !script && words[i] && i < MOST_WORDS; i++)
		title[i] = without_secrets(arena, i ? words[i - 1] : "",
					   arena_strdup(arena, words[i]));
	return title;
}

char **title_of_process(struct arena *arena, pid_t pid)
{
	struct strings words = proc_words_of(arena, pid);
	strings_add(arena, &words, NULL);
	return title_of_words(arena, (char *const *)words.items);
}
