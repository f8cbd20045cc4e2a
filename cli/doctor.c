#include "cli/document.h"
#include "base/console.h"
#include "base/json.h"
#include "broker/proxy/tls.h"
#include "runtime/doctor.h"

static void add_facts(struct text *out, const struct doctor_report *report)
{
	struct strings remedies = { 0 };
	for (size_t i = 0; i < report->fact_count; i++) {
		const struct doctor_fact *fact = &report->facts[i];
		if (fact->is_number)
			json_number(out, fact->name, fact->value);
		else
			json_boolean(out, fact->name, fact->value);
		if (fact->remedy)
			strings_add(out->arena, &remedies,
				    arena_printf(out->arena, "%s: %s", fact->name, fact->remedy));
	}
	json_strings(out, "gaps", remedies);
}

int command_doctor(const struct invocation *invocation, struct failure *failure)
{
	struct doctor_report report = { .backend = invocation->run.backend };
	bool ok = system_doctor(invocation->arena, &report, failure);
	const char *no_tls = tls_load();
	doctor_add_feature(invocation->arena, &report, "tls", !no_tls,
			   no_tls ? arena_printf(invocation->arena,
						 "network.credentials is refused, since %s", no_tls)
				  : NULL);
	struct text out = document_begin(invocation->arena);
	json_boolean(&out, "ok", ok);
	json_string(&out, "platform", report.platform);
	json_string(&out, "implementation", report.implementation);
	if (!ok)
		json_string(&out, "error", failure->message);
	add_facts(&out, &report);
	return document_finish(&out, ok ? 0 : STATUS_FAILED, failure);
}
