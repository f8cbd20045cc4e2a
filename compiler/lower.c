/* From the merged policy, through the glob grammar, to the IR of one target. */
#include "compiler/layers.h"

#include <string.h>

#include "grammar/glob.h"
#include "grammar/words.h"
#include "policy/parameters.h"

/* Past this many, the alternatives of inner "**" are over any limit, and no longer fit a word. */
enum { MOST_INNER_STARS = 32 };

struct lowering {
	struct report report;
	struct arena scratch; /* emptied for each entry */
	bool windows;
	struct ir *ir;
	size_t entries_left, bytes_left;
	/* The entry at hand. */
	const struct key *key;
	const struct list_entry *entry;
};

struct token {
	enum glob_type type;
	const char *text;
	size_t length;
};

/* Tokens with no braces left among them: a whole alternative, or one name of it. */
struct span {
	struct token *start, *end;
};

struct parsed {
	struct glob glob;
	struct token *buffer; /* for one alternative */
	/* Reused for each alternative. */
	struct text path, pattern;
};

static bool refuse_glob(const struct lowering *lowering, const char *problem)
{
	return refuse_entry(&lowering->report, CODE_POLICY_PARSE_FAILED, lowering->key,
			    lowering->entry, problem);
}

/* Counts this many expansions of the entry at hand against the limits. */
static bool lowering_count(struct lowering *lowering, uint64_t count)
{
	const struct list_entry *entry = lowering->entry;
	if (count > lowering->entries_left)
		return refuse_entries(&lowering->report, entry->where);
	uint64_t bytes = count * strlen(entry->text);
	if (bytes > lowering->bytes_left)
		return refuse_as(&lowering->report, CODE_POLICY_LIMIT_EXCEEDED, entry->where,
				 "with its braces expanded the policy is over the limit of 32 MiB; "
				 "use fewer or shorter alternatives");
	lowering->entries_left -= count;
	lowering->bytes_left -= bytes;
	return true;
}

static bool check_syntax(const struct lowering *lowering, const struct glob *glob)
{
	const struct report *report = &lowering->report;
	if (glob->depth > LIMIT_NESTING)
		return refuse_nesting(report, lowering->entry->where);
	if (glob->has_named_class)
		return refuse_glob(lowering, "has a named class; write ranges, as in [0-9a-f]");
	/* Without a wildcard it may well be the name of a file. */
	if (glob->open_choice && glob->has_wildcard)
		return refuse_glob(lowering,
				   "never closes a {; add the }, or write [{] for a brace");
	if (glob->open_choice || glob->open_bracket)
		warn_at(report, lowering->entry->where,
			"%s entry %s never closes a %c, which therefore stands for itself",
			lowering->key->name, quoted(report->arena, lowering->entry->text),
			glob->open_choice ? '{' : '[');
	return true;
}

static bool parse(struct lowering *lowering, const char *text, struct parsed *parsed)
{
	struct arena *scratch = &lowering->scratch;
	size_t capacity = glob_capacity(text);
	struct glob_node *nodes = arena_array(scratch, struct glob_node, capacity);
	*parsed = (struct parsed){ .buffer = arena_array(scratch, struct token, capacity),
				   .path = { .arena = scratch },
				   .pattern = { .arena = scratch } };
	glob_scan(text, nodes, &parsed->glob);
	if (!check_syntax(lowering, &parsed->glob))
		return false;
	if (!glob_parse(nodes, &parsed->glob))
		return fail(lowering->report.failure, CODE_INTERNAL_ERROR, "out of memory");
	return lowering_count(lowering, parsed->glob.root.ways);
}

/* Writes the tokens of one expansion. Its number picks from each "{" like a digit. */
/* NOLINTNEXTLINE(misc-no-recursion): check_syntax has bounded the depth */
static struct token *expand(const struct glob_sequence *sequence, uint32_t number,
			    struct token *out)
{
	for (const struct glob_node *node = sequence->first; node; node = node->next) {
		if (node->type != GLOB_OPEN) {
			*out++ = (struct token){ node->type, node->text, node->length };
			continue;
		}
		const struct glob_node *option = node;
		uint32_t digit = number % node->ways;
		number /= node->ways;
		for (; digit >= option->body.ways; option = option->other)
			digit -= option->body.ways;
		out = expand(&option->body, digit, out);
	}
	return out;
}

static struct span alternative(const struct parsed *parsed, uint32_t number)
{
	return (struct span){ parsed->buffer, expand(&parsed->glob.root, number, parsed->buffer) };
}

static void clear(struct text *text)
{
	text->length = 0;
	text_add(text, "");
}

static void add_spelling(struct text *out, struct span span)
{
	for (const struct token *token = span.start; token < span.end; token++)
		text_add_bytes(out, token->text, token->length);
}

static void add_pattern_token(struct text *out, const struct token *token)
{
	if (token->type == GLOB_TEXT && token->text[0] == '[') {
		text_add(out, "[[]");
	} else if (token->type == GLOB_CLASS && token->text[1] == '^') {
		text_add(out, "[!");
		text_add_bytes(out, token->text + 2, token->length - 2);
	} else {
		text_add_bytes(out, token->text, token->length);
	}
}

/* Takes the next name off the front of `rest`; false when there is none. */
static bool next_name(struct span *rest, struct span *name)
{
	while (rest->start < rest->end && rest->start->type == GLOB_SLASH)
		rest->start++;
	name->start = rest->start;
	while (rest->start < rest->end && rest->start->type != GLOB_SLASH)
		rest->start++;
	name->end = rest->start;
	return name->start < name->end;
}

static bool is_literal(struct span name)
{
	for (const struct token *token = name.start; token < name.end; token++)
		if (token->type != GLOB_TEXT)
			return false;
	return true;
}

/* Braces may have split a name into several tokens. */
static bool is_spelled(struct span name, const char *word)
{
	for (const struct token *token = name.start; token < name.end; token++) {
		if (strncmp(word, token->text, token->length) != 0)
			return false;
		word += token->length;
	}
	return *word == '\0';
}

/* Which form each "**" with text on both sides takes: a bit for each, in order. */
struct inner_stars {
	uint64_t crossing;
	unsigned seen;
};

/* "a**b" stays within a name as "a*b", or ends one name, spans any, and begins another. */
static void add_double_star(struct text *out, bool before, bool after, struct inner_stars *stars)
{
	if (before && after && !(stars->crossing >> (stars->seen++ % MOST_INNER_STARS) & 1)) {
		text_add(out, "*");
		return;
	}
	text_add(out, before ? "*/**" : "**");
	text_add(out, after ? "/*" : "");
}

static void add_pattern_name(struct text *out, struct span name, struct inner_stars *stars)
{
	text_add(out, out->length ? "/" : "");
	for (const struct token *token = name.start; token < name.end;) {
		const struct token *after = token;
		while (after < name.end && after->type == GLOB_STAR)
			after++;
		if (after - token > 1) {
			add_double_star(out, token > name.start, after < name.end, stars);
			token = after;
		} else {
			add_pattern_token(out, token++);
		}
	}
}

/* Fills the path with the names before the first wildcard, and the pattern with the rest. */
static bool split(const struct lowering *lowering, struct parsed *parsed, struct span rest,
		  struct inner_stars *stars)
{
	clear(&parsed->path);
	clear(&parsed->pattern);
	if (rest.start < rest.end && rest.start->type == GLOB_SLASH)
		text_add(&parsed->path, "/");
	for (struct span name; next_name(&rest, &name);) {
		if (!parsed->pattern.length && is_literal(name)) {
			add_spelling(&parsed->path, name);
			text_add(&parsed->path, "/");
		} else if (is_spelled(name, "..")) {
			return refuse_glob(lowering, "has .. after a wildcard, which real paths "
						     "never match; name the folder that you mean");
		} else if (!is_spelled(name, ".")) {
			add_pattern_name(&parsed->pattern, name, stars);
		}
	}
	return true;
}

static bool has_drive(const char *path)
{
	return (path[0] | 0x20) >= 'a' && (path[0] | 0x20) <= 'z' && path[1] == ':';
}

/* Copies the names that say something: not "", and not ".". */
static char *tidy_names(struct arena *arena, const char *path)
{
	char *tidy = arena_alloc(arena, strlen(path) + 1, 1), *out = tidy;
	while (*(path += strspn(path, "/"))) {
		size_t length = strcspn(path, "/");
		if (length > 1 || path[0] != '.') {
			if (out > tidy)
				*out++ = '/';
			memcpy(out, path, length);
			out += length;
		}
		path += length;
	}
	return tidy;
}

static void add_rule(struct lowering *lowering, const char *path, const char *pattern, bool glob)
{
	struct arena *arena = lowering->report.arena;
	const struct list_entry *entry = lowering->entry;
	bool home = path[0] == '~', drive = lowering->windows && has_drive(path);
	char *names = tidy_names(arena, path + home);
	if (drive)
		names[0] &= ~0x20;
	*arena_push(arena, lowering->ir->rules, lowering->ir->rule_count) = (struct rule){
		.kind = (enum rule_kind)(lowering->key - policy_keys),
		.anchor = home                      ? ANCHOR_HOME
			  : drive || path[0] == '/' ? ANCHOR_ROOT
						    : ANCHOR_CWD,
		.path = names,
		.pattern = *pattern ? arena_strdup(arena, pattern) : NULL,
		.glob = glob || *pattern,
		.text = entry->text,
		.origin = { .source = entry->source, .line = entry->where.line },
	};
}

/* Braces can give each alternative a different start, so each is checked. */
static bool check_start(const struct lowering *lowering, const char *text)
{
	if (!text[0])
		return refuse_entry(&lowering->report, CODE_POLICY_EMPTY_PATH, lowering->key,
				    lowering->entry,
				    "expands to an empty path; remove the empty alternative");
	if (text[0] == '~' && text[1] && text[1] != '/')
		return refuse_glob(lowering, "starts with ~name, which is not expanded; write ~/ "
					     "for your own home, spell out another's, or put ./ "
					     "before a name that starts with ~");
	if (!lowering->entry->literal && scan_has_variable(text))
		return refuse_glob(lowering, "has a variable, and none is expanded; write ~/ for "
					     "the home folder or spell the path out");
	if (lowering->windows && has_drive(text) && text[2] != '/')
		return refuse_glob(lowering, "is relative to a drive; write it as in C:/folder");
	if (lowering->windows && text[0] == '/' && text[1] == '/')
		return refuse_glob(lowering, "is a network or device path, which cannot be "
					     "confined; use a path on a local drive");
	return true;
}

static bool lower_alternative(struct lowering *lowering, struct parsed *parsed, struct span span)
{
	struct inner_stars stars = { 0 };
	clear(&parsed->path);
	add_spelling(&parsed->path, span);
	if (!check_start(lowering, parsed->path.data) || !split(lowering, parsed, span, &stars))
		return false;
	uint64_t forms = 1ULL << (stars.seen < MOST_INNER_STARS ? stars.seen : MOST_INNER_STARS);
	if (!lowering_count(lowering, forms - 1))
		return false;
	for (uint64_t form = 0; form < forms; form++) {
		stars = (struct inner_stars){ .crossing = form };
		if (form > 0 && !split(lowering, parsed, span, &stars))
			return false;
		add_rule(lowering, parsed->path.data, parsed->pattern.data, parsed->glob.depth > 0);
	}
	return true;
}

/* The entry with forward slashes and no "\\?\" before its drive; NULL if it cannot be a path. */
static const char *windows_spelling(struct lowering *lowering)
{
	char *text = arena_strdup(&lowering->scratch, lowering->entry->text);
	for (char *at = text; *at; at++) {
		if ((unsigned char)*at < ' ') {
			refuse_glob(lowering, "has a control character, as \\t or \\n in a string "
					      "gives; double each backslash, or use /");
			return NULL;
		}
		if (*at == '\\')
			*at = '/';
	}
	return strncmp(text, "//?/", 4) == 0 && has_drive(text + 4) ? text + 4 : text;
}

/* Whether an entry such as app/[id] could be the name of a file, as well as a glob. */
static bool needs_own_spelling(const struct lowering *lowering, const char *text,
			       const struct glob *glob)
{
	if (!glob->has_class && glob->depth == 0)
		return false;
	if (text[0] == '~' && text[1] != '/')
		return false;
	return !lowering->windows ||
	       !(strpbrk(text, "*?") ||
		 strchr(text + (has_drive(text) && text[2] == '/' ? 2 : 0), ':'));
}

static bool lower_spelling(struct lowering *lowering, const char *text)
{
	struct parsed parsed;
	if (lowering->entry->literal || !strpbrk(text, "*?[{")) {
		if (!lowering_count(lowering, 1) || !check_start(lowering, text))
			return false;
		add_rule(lowering, text, "", false);
		return true;
	}
	if (!parse(lowering, text, &parsed))
		return false;
	for (uint32_t i = 0; i < parsed.glob.root.ways; i++)
		if (!lower_alternative(lowering, &parsed, alternative(&parsed, i)))
			return false;
	if (needs_own_spelling(lowering, text, &parsed.glob))
		add_rule(lowering, text, "", false);
	return true;
}

/* What follows a parameter is lowered as if it followed "~", and then anchored anew. */
static bool lower_path(struct lowering *lowering)
{
	const char *text = lowering->windows ? windows_spelling(lowering) : lowering->entry->text;
	if (!text)
		return false;
	struct parameter parameter = parameter_at(&lowering->scratch, text);
	if (!parameter.rest || lowering->entry->literal)
		return lower_spelling(lowering, text);
	size_t first = lowering->ir->rule_count;
	if (!lower_spelling(lowering, arena_printf(&lowering->scratch, "~/%s%s",
						   parameter.variable ? parameter.variable : "",
						   parameter.rest)))
		return false;
	for (size_t i = first; i < lowering->ir->rule_count; i++)
		lowering->ir->rules[i].anchor = parameter.anchor;
	return true;
}

static bool lower_name(struct lowering *lowering)
{
	struct arena *arena = lowering->report.arena;
	struct parsed parsed;
	if (!parse(lowering, lowering->entry->text, &parsed))
		return false;
	for (uint32_t i = 0; i < parsed.glob.root.ways; i++) {
		struct span span = alternative(&parsed, i);
		clear(&parsed.pattern);
		for (const struct token *token = span.start; token < span.end; token++)
			if (token == span.start || token->type != GLOB_STAR ||
			    token[-1].type != GLOB_STAR)
				add_pattern_token(&parsed.pattern, token);
		if (parsed.pattern.length)
			ir_add_entry(arena, lowering->ir, lowering->key,
				     arena_strdup(arena, parsed.pattern.data));
	}
	return true;
}

static bool lower_entry(struct lowering *lowering)
{
	const struct key *key = lowering->key;
	arena_reset(&lowering->scratch);
	if (key->type == TYPE_PATHS)
		return lower_path(lowering);
	if (key->type == TYPE_NAMES)
		return lower_name(lowering);
	ir_add_entry(lowering->report.arena, lowering->ir, key, lowering->entry->text);
	return lowering_count(lowering, 1);
}

static bool lower_keys(struct lowering *lowering, const struct setting *settings)
{
	for (size_t id = 0; id < KEY_COUNT; id++) {
		lowering->key = &policy_keys[id];
		if (!key_is_list(lowering->key))
			ir_set_scalar(lowering->ir, lowering->key, settings[id].scalar);
		for (size_t i = 0; i < settings[id].count; i++) {
			lowering->entry = &settings[id].entries[i];
			if (!lower_entry(lowering))
				return false;
		}
	}
	return true;
}

bool layers_lower(struct layers *layers, enum target_id target, struct artifact *artifact,
		  struct failure *failure)
{
	/* A copy, so that the same layers can be lowered again for another target. */
	struct layers merged = *layers;
	if (layers->toolchain_reads)
		merged.settings[RULE_ALLOW_READ] =
			with_toolchain(layers->arena, &layers->settings[RULE_ALLOW_READ], target);

	struct ir ir = { 0 };
	struct lowering lowering = {
		.report = { layers->arena, failure, &layers->glob_warnings },
		.scratch = { .on_exhausted = layers->arena->on_exhausted },
		.windows = target != TARGET_LINUX && target != TARGET_MACOS,
		.ir = &ir,
		.entries_left = LIMIT_ENTRIES,
		.bytes_left = LIMIT_EXPANDED_BYTES,
	};
	layers->glob_warnings = (struct strings){ 0 };
	runtime_file_warn(layers, &lowering.report);
	bool ok = lower_keys(&lowering, merged.settings);
	arena_free(&lowering.scratch);
	ir.guard_git |= layers->mode_guards_git;
	if (ok)
		*artifact = (struct artifact){ .target = target,
					       .architecture = "",
					       .revision = ARTIFACT_REVISION,
					       .policy = embed_policy(&merged),
					       .ir = ir };
	return ok;
}
