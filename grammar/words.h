/* Recognisers for the short strings of a policy. Each takes NUL-terminated text. */
#ifndef LANDSTRIP_WORDS_H
#define LANDSTRIP_WORDS_H

#include <stdbool.h>

enum plain_word { PLAIN_TEXT, PLAIN_NULL, PLAIN_TRUE, PLAIN_FALSE, PLAIN_INTEGER, PLAIN_NUMBER };

/* What an unquoted YAML scalar stands for. PLAIN_INTEGER is plain decimal. */
enum plain_word scan_plain_word(const char *text);

/* Whether a path looks as if it expected a shell to expand a variable in it. */
bool scan_has_variable(const char *path);

/* Whether it starts with a curly quote or an invisible character, or ends with the latter. */
bool scan_looks_pasted(const char *text);

enum host_form { HOST_INVALID, HOST_NAME, HOST_BRACKETED, HOST_BARE_IPV6 };

/* Reads the host of a lower-case domain entry. *rest is then its end or its ":port". */
enum host_form scan_host(const char *text, const char **rest);

#endif
