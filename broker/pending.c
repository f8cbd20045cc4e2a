#include "broker/pending.h"

#include <inttypes.h>
#include <string.h>

#include "base/format.h"
#include "grammar/answer.h"

void pending_add(struct pending_table *table, struct pending *query)
{
	*query = (struct pending){ .next = table->first };
	format_into(query->id, sizeof(query->id), "%s%" PRIu64, table->prefix, ++table->issued);
	table->first = query;
	table->count++;
}

void pending_remove(struct pending_table *table, struct pending *query)
{
	struct pending **link = &table->first;
	while (*link != query)
		link = &(*link)->next;
	*link = query->next;
	table->count--;
}

static bool id_starts_with(const struct answer *answer, const char *text)
{
	return answer->id_length >= strlen(text) && !memcmp(answer->id, text, strlen(text));
}

bool pending_answer(struct pending_table *table, const char *line, size_t length,
		    struct pending **answered)
{
	struct answer answer;
	*answered = NULL;
	if (!answer_parse(line, length, &answer) || !id_starts_with(&answer, table->prefix))
		return false;
	struct pending *query = table->first;
	while (query &&
	       !(answer.id_length == strlen(query->id) && id_starts_with(&answer, query->id)))
		query = query->next;
	if (query && !query->answered) {
		query->answered = true;
		query->allowed = answer.allow;
		*answered = query;
	}
	return true;
}
