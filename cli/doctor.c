#include <string.h>

#include "base/console.h"
#include "base/host.h"
#include "broker/proxy/tls.h"
#include "cli/checks.h"
#include "cli/document.h"

enum { WIDTH = 80, LABEL_WIDTH = 10 };

static const char *const outcome_names[] = { "ok", "skipped", "FAILED" };

/* A label in a margin, and beside it words in lines that fit a terminal. */
static void add_paragraph(struct text *out, const char *label, const char *text)
{
	struct strings words = text_split(out->arena, text, " \r\n");
	size_t column = LABEL_WIDTH - 1;
	text_printf(out, "%s%s", label, &"         "[strlen(label)]);
	for (size_t i = 0; i < words.count; i++) {
		const char *word = text_visible(out->arena, words.items[i]);
		if (i && column + 1 + strlen(word) > WIDTH) {
			text_add(out, "\n         ");
			column = LABEL_WIDTH - 1;
		}
		text_printf(out, " %s", word);
		column += 1 + strlen(word);
	}
	text_add(out, "\n");
}

static void add_machine(struct text *out, const struct doctor_report *report, const char *error)
{
	struct arena *arena = out->arena;
	text_printf(out, "landstrip " LANDSTRIP_VERSION " on %s, with %s\n\n", report->platform,
		    report->implementation);
	add_paragraph(out, error ? "FAILED" : "Works",
		      error ? error
			    : "A confined child made an allowed write, and was refused another.");
	struct text found = { .arena = arena };
	for (size_t i = 0; i < report->found.count; i++)
		text_printf(&found, "%s ", report->found.items[i]);
	add_paragraph(out, "Found", text_string(&found));
	for (size_t i = 0; i < report->lack_count; i++) {
		const struct lack *lack = &report->lacks[i];
		text_add(out, "\n");
		add_paragraph(out, "Lacks", arena_printf(arena, "%s.", lack->what));
		add_paragraph(out, "  Cost", arena_printf(arena, "%s.", lack->cost));
		add_paragraph(out, "  To do", arena_printf(arena, "%s.", lack->remedy));
	}
	if (!report->lack_count && !error)
		add_paragraph(out, "Lacks", "Nothing that landstrip needs.");
}

static void add_check(struct text *out, const struct check_result *result, bool json)
{
	if (json) {
		json_begin_object(out, NULL);
		json_string(out, "name", result->name);
		json_string(out, "outcome",
			    result->outcome == CHECK_FAILED ? "failed"
							    : outcome_names[result->outcome]);
		json_strings(out, "details", result->details);
		json_end_object(out);
		return;
	}
	add_paragraph(out, outcome_names[result->outcome], result->name);
	for (size_t i = 0; i < result->details.count; i++)
		text_printf(out, "            %s\n",
			    text_visible(out->arena, result->details.items[i]));
}

static bool flush(struct text *out, struct failure *failure)
{
	const char *text = text_string(out);
	*out = (struct text){ .arena = out->arena };
	return console_print(text, failure);
}

/* Text is printed as it comes, since real tools take their time. */
static bool add_checks(struct text *out, const struct doctor_report *report, bool json, bool *ok,
		       struct failure *failure)
{
	struct checks *checks = checks_open(out->arena, report, failure);
	if (!checks)
		return false;
	size_t counts[COUNT_OF(outcome_names)] = { 0 };
	struct check_result result;
	bool printed = true;
	json ? json_begin_array(out, "checks") : text_add(out, "\n");
	while ((json || (printed = flush(out, failure))) && checks_next(checks, &result)) {
		counts[result.outcome]++;
		add_check(out, &result, json);
	}
	checks_close(checks);
	json ? json_end_array(out)
	     : text_printf(out, "\n%zu ok, %zu skipped, %zu failed.\n", counts[CHECK_OK],
			   counts[CHECK_SKIPPED], counts[CHECK_FAILED]);
	*ok = *ok && !counts[CHECK_FAILED];
	return printed;
}

static struct text document_of(struct arena *arena, const struct doctor_report *report,
			       const char *error)
{
	struct text out = document_begin(arena);
	json_boolean(&out, "ok", !error);
	json_string(&out, "platform", report->platform);
	json_string(&out, "implementation", report->implementation);
	if (error)
		json_string(&out, "error", error);
	json_raw(&out, NULL, report->facts.data);
	json_strings(&out, "gaps", report->gaps);
	return out;
}

int command_doctor(const struct invocation *invocation, struct failure *failure)
{
	struct arena *arena = invocation->arena;
	struct doctor_report report = { .backend = invocation->run.backend, .facts.arena = arena };
	bool ok = system_doctor(arena, &report, failure);
	const char *error = ok                 ? NULL
			    : invocation->full ? without_names(arena, failure->message)
					       : failure->message;
	const char *no_tls = tls_load();
	doctor_add_feature(
		arena, &report, "tls", !no_tls,
		LACK(no_tls ? arena_printf(arena, "The proxy cannot use TLS, since %.*s",
					   (int)strcspn(no_tls, ";"), no_tls)
			    : NULL,
		     "A launch that would send a key of network.credentials over HTTPS is refused",
		     "If you need that, install OpenSSL 3 and build landstrip from source, on "
		     "Linux or macOS"));
	bool json = invocation->json || !(invocation->full || host_is_terminal(HOST_STDOUT));
	struct text out =
		json ? document_of(arena, &report, error) : (struct text){ .arena = arena };
	if (!json)
		add_machine(&out, &report, error);
	if (invocation->full && !add_checks(&out, &report, json, &ok, failure))
		return COMMAND_FAILED;
	int status = ok ? 0 : STATUS_FAILED;
	return json                   ? document_finish(&out, status, failure)
	       : flush(&out, failure) ? status
				      : COMMAND_FAILED;
}
