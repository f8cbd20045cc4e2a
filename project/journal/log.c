#include "project/journal/log.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/linux/fd.h"
#include "base/linux/checksum.h"
#include "runtime/system.h"

/* Past so many copies, it is quicker to flush the whole file system than each of them. */
enum { MOST_FLUSHED_SINGLY = 64 };

int log_append(struct journal *journal, struct journal_entry entry, const void *data, size_t size)
{
	entry.size = (uint32_t)size;
	entry.time = journal_now();
	entry.checksum = checksum_entry(entry, data);
	struct iovec parts[] = { { &entry, sizeof(entry) }, { (void *)data, size } };
	long written = result_of(writev(journal->file, parts, COUNT_OF(parts)));
	if (written == (long)(sizeof(entry) + size)) {
		journal->progress->length += (uint64_t)written;
		journal->progress->has_names |= entry.kind == JOURNAL_NAME;
		return 0;
	}
	/* Half an entry would hide all that came after it. */
	if (written > 0 && ftruncate(journal->file, (off_t)journal->progress->length) < 0)
		journal->ended = true;
	return written < 0 ? (int)written : -ENOSPC;
}

int log_reserve(struct journal *journal, size_t entries)
{
	uint64_t size = entries * sizeof(struct journal_entry);
	if (journal->progress->length + size <= journal->reserved)
		return 0;
	if (fallocate(journal->file, FALLOC_FL_KEEP_SIZE, (off_t)journal->progress->length,
		      (off_t)(2 * size)) < 0 &&
	    (errno == ENOSPC || errno == EDQUOT))
		return -errno;
	journal->reserved = journal->progress->length + 2 * size;
	return 0;
}

int journal_add(struct journal *journal, struct journal_entry entry, const void *data, size_t size)
{
	pthread_mutex_lock(&journal->lock);
	int error = log_append(journal, entry, data, size);
	pthread_mutex_unlock(&journal->lock);
	return error;
}

static int write_heading(struct journal *journal, const struct journal_heading *heading)
{
	const char *tag = heading->tag ? heading->tag : "";
	const char *first[] = { heading->folder, tag, heading->undoes ? heading->undoes : "" };
	struct text texts = { .arena = &journal->scratch };
	for (size_t i = 0; i < COUNT_OF(first); i++)
		text_add_bytes(&texts, first[i], strlen(first[i]) + 1);
	for (char *const *word = heading->words; *word; word++)
		text_add_bytes(&texts, *word, strlen(*word) + 1);
	journal->label = arena_printf(journal->arena, JOURNAL_LABEL, checksum_text(heading->folder),
				      checksum_text(tag));
	mknodat(journal->folder, journal->label, S_IFREG | 0600, 0);
	if (journal->unasked && !mkdirat(journal->folder, JOURNAL_SPARE, 0700))
		(void)!fchmodat(journal->folder, JOURNAL_SPARE, 0700, 0);
	struct journal_entry entry = { JOURNAL_BEGIN, .object = heading->traits,
				       .value = JOURNAL_VERSION, .state.born = heading->launched };
	return log_append(journal, entry, texts.data, texts.length);
}

/* In the supervisor, the umask is a command's. */
static int create_file(struct journal *journal, const char *folder)
{
	struct flock lock = { .l_type = F_WRLCK };
	if (mkdirat(AT_FDCWD, folder, 0700) < 0 || chmod(folder, 0700) < 0 ||
	    (journal->folder = open(folder, O_PATH | O_NOFOLLOW | O_CLOEXEC | O_DIRECTORY)) < 0 ||
	    (journal->file = openat(journal->folder, JOURNAL_FILE,
				    O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600)) <
		    0 ||
	    fchmod(journal->file, 0600) < 0)
		return -errno;
	return (int)result_of(fcntl(journal->file, F_OFD_SETLK, &lock));
}

/* The folder gets its name only once it has a heading, so a run that starts never looks damaged. */
int journal_begin(struct journal *journal, struct arena *arena, const char *store,
		  const struct journal_heading *heading)
{
	*journal = (struct journal){ .arena = arena,
				     .store = store,
				     .unasked = heading->traits & RUN_IS_UNASKED,
				     .launched = heading->launched,
				     .started = heading->started,
				     .folder = -1,
				     .file = -1,
				     .events = -1,
				     .lock = PTHREAD_MUTEX_INITIALIZER };
	journal->identities.arena = journal->names.arena = arena;
	journal->progress = mmap(NULL, sizeof(*journal->progress), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	const char *draft = arena_printf(&journal->scratch, "%s/.%llx-%d", store,
					 (long long)journal_now(), (int)getpid());
	int error = journal->progress == MAP_FAILED ? -errno : create_file(journal, draft);
	if (error || (error = write_heading(journal, heading))) {
		system_remove_tree(draft);
		return error;
	}
	do {
		/* Microseconds, so that names sort by age. */
		journal->id = arena_printf(arena, "%013llx", (long long)journal_now() / 1000);
		error = (int)result_of(
			renameat(AT_FDCWD, draft, AT_FDCWD,
				 arena_printf(&journal->scratch, "%s/%s", store, journal->id)));
	} while (error == -ENOTEMPTY || error == -EEXIST);
	return error;
}

static bool flush_entry(int folder, const char *name)
{
	AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && !fsync(fd);
}

/* A run that changed nothing has nothing to lose, and need not wait for the disk. */
static bool flush(struct journal *journal, bool knows_copies)
{
	struct strings copies = journal->unflushed;
	journal->unflushed = (struct strings){ 0 };
	if (!journal->progress->has_names)
		return false;
	if (!knows_copies || copies.count > MOST_FLUSHED_SINGLY)
		return !syncfs(journal->file);
	bool flushed = true;
	for (size_t i = 0; i < copies.count; i++)
		flushed &= flush_entry(journal->folder, copies.items[i]);
	return !fsync(journal->file) && flush_entry(journal->folder, ".") &&
	       flush_entry(journal->folder, "..") && flushed;
}

void journal_flush(struct journal *journal)
{
	pthread_mutex_lock(&journal->lock);
	flush(journal, true);
	pthread_mutex_unlock(&journal->lock);
}

void journal_end(struct journal *journal, bool cut_short)
{
	struct journal_entry entry = { .kind = JOURNAL_END,
				       .value = cut_short,
				       .object = cut_short ? journal->progress->under_way : 0 };
	if (journal->ended)
		return;
	pthread_mutex_lock(&journal->lock);
	/* The supervisor may have been killed in the middle of an entry. */
	if (cut_short)
		(void)!ftruncate(journal->file, (off_t)journal->progress->length);
	bool whole = !log_append(journal, entry, "", 0);
	int64_t end = journal_now();
	journal->ended = true;
	/* This gives back the disk space that was set aside. */
	if (journal->reserved)
		(void)!ftruncate(journal->file, (off_t)journal->progress->length);
	if (!journal->hurried && flush(journal, !cut_short) && whole)
		mknodat(journal->folder, JOURNAL_SEAL, S_IFREG | 0600, 0);
	pthread_mutex_unlock(&journal->lock);
	if (journal->progress->has_names)
		stamps_wait_past(end);
	/* The front has the descriptor too, and may long outlast a step. */
	fcntl(journal->file, F_OFD_SETLK, &(struct flock){ .l_type = F_UNLCK });
}
