/* Links a glob's tokens into a tree, and counts its expansions before any is made. */
%require "3.0"
%define api.pure full
%define api.prefix {glob_yy}
%define api.value.type union
%param {struct glob_node **input}
%parse-param {struct glob *glob}

%code requires {
#include "grammar/glob.h"
}

%code {
static int glob_yylex(GLOB_YYSTYPE *value, struct glob_node **input);
static void glob_yyerror(struct glob_node **input, struct glob *glob, const char *message);
static struct glob_sequence followed_by(struct glob_sequence sequence, struct glob_node *node);
static struct glob_sequence or_else(struct glob_sequence choice, struct glob_node *start,
				    struct glob_sequence body);
}

%token <struct glob_node *> TEXT SLASH STAR ANY CLASS OPEN COMMA CLOSE
%type <struct glob_node *> piece
%type <struct glob_sequence> sequence choice

%%

glob
	: sequence { glob->root = $1; (void)yynerrs; }
	;

sequence
	: %empty { $$ = (struct glob_sequence){ .ways = 1 }; }
	| sequence piece { $$ = followed_by($1, $2); }
	;

piece
	: TEXT | SLASH | STAR | ANY | CLASS
	| choice CLOSE { $$ = $1.first; $$->ways = $1.ways; }
	;

choice
	: OPEN sequence { $$ = or_else((struct glob_sequence){ 0 }, $1, $2); }
	| choice COMMA sequence { $$ = or_else($1, $2, $3); }
	;

%%

static uint32_t saturate(uint64_t ways)
{
	return ways > UINT32_MAX ? UINT32_MAX : (uint32_t)ways;
}

static struct glob_sequence followed_by(struct glob_sequence sequence, struct glob_node *node)
{
	*(sequence.last ? &sequence.last->next : &sequence.first) = node;
	sequence.last = node;
	if (node->type == GLOB_OPEN)
		sequence.ways = saturate((uint64_t)sequence.ways * node->ways);
	return sequence;
}

static struct glob_sequence or_else(struct glob_sequence choice, struct glob_node *start,
				    struct glob_sequence body)
{
	start->body = body;
	*(choice.last ? &choice.last->other : &choice.first) = start;
	choice.last = start;
	choice.ways = saturate((uint64_t)choice.ways + body.ways);
	return choice;
}

static int glob_yylex(GLOB_YYSTYPE *value, struct glob_node **input)
{
	static const int tokens[] = {
		[GLOB_END] = 0,     [GLOB_TEXT] = TEXT,   [GLOB_SLASH] = SLASH,
		[GLOB_STAR] = STAR, [GLOB_ANY] = ANY,     [GLOB_CLASS] = CLASS,
		[GLOB_OPEN] = OPEN, [GLOB_COMMA] = COMMA, [GLOB_CLOSE] = CLOSE,
	};
	value->TEXT = (*input)++;
	return tokens[value->TEXT->type];
}

/* The scanner hands over balanced braces only, so the sole error is a lack of memory. */
static void glob_yyerror(struct glob_node **input, struct glob *glob, const char *message)
{
	(void)input;
	(void)glob;
	(void)message;
}

bool glob_parse(struct glob_node *nodes, struct glob *glob)
{
	return glob_yyparse(&nodes, glob) == 0;
}
