#include "cli/document.h"
#include "base/console.h"
#include "broker/proxy/tls.h"
#include "runtime/doctor.h"

int command_doctor(const struct invocation *invocation, struct failure *failure)
{
	struct doctor_report report = { .backend = invocation->run.backend,
					.facts.arena = invocation->arena };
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
	json_raw(&out, NULL, report.facts.data);
	json_strings(&out, "gaps", report.gaps);
	return document_finish(&out, ok ? 0 : STATUS_FAILED, failure);
}
