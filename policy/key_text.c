#include "policy/keys.h"

#define FLAG(name, line) , .flag = (name), .help = (line)
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define TEXT_ROW(field, type, name, stricter, text, ...) { .about = text },

const struct key_text *key_text(const struct key *key)
{
	/* clang-format off */
	static const struct key_text texts[KEY_COUNT] = {
		PATH_KEYS(TEXT_ROW) NETWORK_KEYS(TEXT_ROW) ENVIRONMENT_KEYS(TEXT_ROW) OTHER_KEYS(TEXT_ROW)
	};
	/* clang-format on */
	return &texts[key - policy_keys];
}
