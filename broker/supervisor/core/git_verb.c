#include "broker/supervisor/core/git_verb.h"

#include <fcntl.h>
#include <string.h>

#include "base/linux/fd.h"
#include "base/path.h"
#include "base/text.h"

enum { COMMAND_LINE_READ = 1 << 15 };

const char *git_verb_of(struct arena *arena, pid_t pid)
{
	static const char with_value[] =
		"-C -c --git-dir --work-tree --namespace --config-env --attr-source --super-prefix";
	char *line = arena_alloc(arena, COMMAND_LINE_READ + 2, 1);
	AUTO_CLOSE int fd =
		open(arena_printf(arena, "/proc/%d/cmdline", pid), O_RDONLY | O_CLOEXEC);
	ssize_t size = read(fd, line, COMMAND_LINE_READ);
	const char *word = line;
	if (text_starts_with(path_leaf(line), "git-"))
		word = path_leaf(line) + strlen("git-");
	else
		for (int skip = 1; skip && word < line + size;) {
			bool takes_value = words_match(with_value, word, text_equals);
			word += strlen(word) + 1;
			skip = takes_value || *word == '-';
		}
	return word;
}
