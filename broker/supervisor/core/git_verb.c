#include "broker/supervisor/core/git_verb.h"

#include <string.h>

#include "base/linux/proc.h"
#include "base/path.h"
#include "base/text.h"

const char *git_verb_of(struct arena *arena, pid_t pid)
{
	static const char with_value[] =
		"-C -c --git-dir --work-tree --namespace --config-env --attr-source --super-prefix";
	struct strings words = proc_words_of(arena, pid);
	if (words.count && text_starts_with(path_leaf(*words.items), "git-"))
		return path_leaf(*words.items) + strlen("git-");
	for (size_t i = 1; i < words.count; i++)
		if (*words.items[i] != '-' &&
		    !words_match(with_value, words.items[i - 1], text_equals))
			return words.items[i];
	return "";
}
