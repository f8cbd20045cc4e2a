/* Showing a person, or an extension, what a project's files ask for. */
#include <string.h>

#include "base/console.h"
#include "base/host.h"
#include "base/sha256.h"
#include "cli/document.h"
#include "compiler/found.h"

/* A question must fit on a terminal of 80 by 24, or its first entries would be approved unseen. */
enum { COLUMNS = 76, ROWS = 16, ID_BYTES = 16 };

static bool find(const struct invocation *invocation, struct compilation *loaded,
		 struct review *review, struct failure *failure)
{
	struct place place = { 0 };
	if (!system_place(invocation->arena, &place, failure))
		return false;
	*review = review_new(invocation->arena, place);
	*loaded = compilation_new(invocation->arena, loaded->emit);
	if (invocation->short_form)
		return found_add_all(loaded, &invocation->sources, review, failure);
	bool added = compilation_add_sources(loaded, &invocation->sources, failure) &&
		     found_add_project(loaded, review, failure);
	for (size_t i = 0; added && i < invocation->project_files.count; i++)
		added = found_add_extension(loaded, invocation->project_files.items[i], review,
					    failure);
	return added;
}

static const char *line_of(struct arena *arena, const struct request *request)
{
	struct text line = { .arena = arena };
	text_printf(&line, "%s: %s", request->key, request->text);
	if (request->leads_to || request->about)
		text_printf(&line, request->about ? ". %s" : ", which leads to %s",
			    request->about ? request->about : request->leads_to);
	return text_visible(arena, line.data);
}

/* Asks about one screenful from one file. An entry that is longer than that comes alone. */
static bool ask(struct review *review, bool *approved, struct failure *failure)
{
	struct arena *arena = review->arena;
	struct text words = { .arena = arena };
	const struct request *shown[ROWS];
	size_t count = 0, rows = 0;
	for (size_t i = 0; i < review->count; i++) {
		const struct request *request = &review->requests[i];
		const char *line = request->applies ? "" : line_of(arena, request);
		size_t height = 1 + strlen(line) / COLUMNS;
		if (!*line || (count && (rows + height > ROWS || request->file != shown[0]->file)))
			continue;
		if (!count)
			text_printf(&words, "%s asks to loosen the sandbox:\n",
				    text_visible(arena, request->file));
		text_printf(&words, "  %s\n", line);
		shown[count++] = request;
		rows += height;
	}
	if (rows > ROWS)
		text_printf(&words,
			    "This one entry of %.60s fills about %zu lines. Scroll up to read it "
			    "all.\n",
			    text_visible(arena, shown[0]->key), rows);
	text_add(&words, "y  approve these for this project\nn  go on without them\n");
	*approved = count && dialog_confirm(arena, words.data);
	for (size_t i = 0; *approved && i < count; i++)
		if (!approval_set(review, shown[i], true, failure))
			return false;
	return true;
}

/* An approval can bring in a further file, so the search starts again after each. */
static bool find_asking(const struct invocation *invocation, bool asks, struct compilation *loaded,
			struct review *review, struct failure *failure)
{
	do {
		if (!find(invocation, loaded, review, failure) ||
		    (asks && !ask(review, &asks, failure)))
			return false;
	} while (asks);
	return true;
}

bool load_found(const struct invocation *invocation, struct compilation *loaded,
		struct failure *failure)
{
	struct review review;
	if (!find_asking(invocation, invocation->ask, loaded, &review, failure))
		return false;
	for (size_t i = 0; i < review.notes.count; i++)
		console_warn(review.notes.items[i]);
	size_t first = 0;
	while (first < review.count && review.requests[first].applies)
		first++;
	if (first < review.count)
		console_warn(arena_printf(invocation->arena,
					  "what %s opens is left out until you approve it with: "
					  "landstrip policy review "
					  "--as %s",
					  review.requests[first].file, invocation->short_form));
	return true;
}

/* It names the place too, so that nothing is approved which has changed since it was shown. */
static const char *id_of(struct arena *arena, const struct request *request)
{
	const char *text =
		arena_printf(arena, "%s\n%s", request->project, request_entry(arena, request));
	return sha256_hex(arena, text, strlen(text), ID_BYTES);
}

static bool set_named(const struct invocation *invocation, struct review *review,
		      struct failure *failure)
{
	for (size_t i = 0; i < review->count; i++) {
		const struct request *request = &review->requests[i];
		struct strings ids = request->applies ? invocation->revoke : invocation->approve;
		if ((strings_have(ids, "all") ||
		     strings_have(ids, id_of(review->arena, request))) &&
		    !approval_set(review, request, !request->applies, failure))
			return false;
	}
	return !strings_have(invocation->revoke, "all") || approvals_forget(review, failure);
}

static void add_request(struct text *out, struct request request)
{
	json_begin_object(out, NULL);
	json_string(out, "id", id_of(out->arena, &request));
	json_string(out, "file", request.file);
	json_boolean(out, "applies", request.applies);
	json_raw(out, "setting", request_entry(out->arena, &request));
	if (request.is_file)
		json_boolean(out, "isFile", true);
	if (request.moved)
		json_string(out, "fromHere", request.moved);
	json_end_object(out);
}

int command_review(const struct invocation *invocation, struct failure *failure)
{
	struct compilation loaded = { 0 };
	struct review review;
	struct invocation form = *invocation;
	bool changes = invocation->approve.count || invocation->revoke.count;
	if (!form.short_form && !form.sources.profiles.count) {
		form.short_form = "dev";
		if (!short_form_expand(&form, failure))
			return COMMAND_FAILED;
	}
	if (!find_asking(&form, !changes && host_is_terminal(HOST_STDOUT), &loaded, &review,
			 failure) ||
	    !compilation_finish(&loaded, invocation->target->id, failure))
		return COMMAND_FAILED;
	if (changes)
		return status_of(set_named(invocation, &review, failure));
	struct text out = document_begin(invocation->arena);
	json_strings(&out, "files", loaded.in_use);
	json_string(&out, "ownPolicy",
		    review.place.home ? own_policy(out.arena, &review.place) : NULL);
	json_begin_array(&out, "requests");
	for (size_t i = 0; i < review.count; i++)
		add_request(&out, review.requests[i]);
	json_end_array(&out);
	return document_finish(&out, 0, failure);
}
