#include "policy/keys.h"

/* clang-format off */
#define FLAG(name, line) , .flag = (name), .help = (line)
#define MEMBERS(...) , .members = (const struct member_spec[]){ __VA_ARGS__, { 0 } }
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define TEXT_ROW(field, type, name, stricter, text, ...) { .about = text },

static const struct key_text texts[KEY_COUNT] = {
	PATH_KEYS(TEXT_ROW) NETWORK_KEYS(TEXT_ROW) ENVIRONMENT_KEYS(TEXT_ROW) OTHER_KEYS(TEXT_ROW)
};
/* clang-format on */

const struct key_text *key_text(const struct key *key)
{
	return &texts[key - policy_keys];
}
