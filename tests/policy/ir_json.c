#include "tests/policy/ir_json.h"

#include <string.h>

/* Bytes that are not UTF-8 stay as they are, so that no difference between two is hidden. */
static void add_string(struct text *out, const char *before, const char *string)
{
	text_add(out, before);
	if (!string) {
		text_add(out, "null");
		return;
	}
	text_add(out, "\"");
	for (; *string; string++) {
		if ((unsigned char)*string < ' ' || *string == '"' || *string == '\\')
			text_printf(out, "\\u%04x", (unsigned)*string);
		else
			text_add_bytes(out, string, 1);
	}
	text_add(out, "\"");
}

static void add_strings(struct text *out, const char *key, struct strings strings)
{
	text_printf(out, ",\"%s\":[", key);
	for (size_t i = 0; i < strings.count; i++)
		add_string(out, i ? "," : "", strings.items[i]);
	text_add(out, "]");
}

static void add_rule(struct text *out, const struct rule *rule)
{
	static const char *const anchors[] = { "root",     "cwd",     "home",    "cache", "path",
					       "variable", "private", "project", "temp" };
	add_string(out, "{\"kind\":", rule_kind_name(rule->kind));
	add_string(out, ",\"anchor\":", anchors[rule->anchor]);
	add_string(out, ",\"path\":", rule->path);
	add_string(out, ",\"pattern\":", rule->pattern);
	add_string(out, ",\"text\":", rule->text);
	add_string(out, ",\"source\":", rule->origin.source);
	text_printf(out, ",\"line\":%u,\"glob\":%d}", (unsigned)rule->origin.line, rule->glob);
}

static void add_scalars(struct text *out, const struct ir *ir)
{
	const struct network *network = &ir->network;
	text_printf(out,
		    ",\"allowNetwork\":%d,\"allowLocalBinding\":%d,\"allowAllUnixSockets\":%d,"
		    "\"httpProxyPort\":%d,\"socksProxyPort\":%d,\"privateTemp\":%d,"
		    "\"guardGit\":%d,\"appContainerMode\":\"%s\",\"allowLoopback\":%d",
		    network->allow_all, network->allow_local_binding,
		    network->allow_all_unix_sockets, network->http_proxy_port,
		    network->socks_proxy_port, ir->private_temp, ir->guard_git,
		    ir->standard_app_container ? "standard" : "lpac", ir->allow_windows_loopback);
}

void artifact_json(struct text *out, const struct artifact *artifact, struct strings warnings)
{
	const struct ir *ir = &artifact->ir;
	text_add(out, "{\"rules\":[");
	for (size_t i = 0; i < ir->rule_count; i++) {
		text_add(out, i ? "," : "");
		add_rule(out, &ir->rules[i]);
	}
	add_string(out, "],\"embedded\":", artifact->policy);
	add_scalars(out, ir);
	add_strings(out, "allowedDomains", ir->network.allowed_domains);
	add_strings(out, "deniedDomains", ir->network.denied_domains);
	add_strings(out, "deny", ir->environment.deny);
	add_strings(out, "allow", ir->environment.allow);
	add_strings(out, "set", ir->environment.set);
	add_strings(out, "warnings", warnings);
	text_add(out, "}");
}

bool survives_storage(struct arena *arena, const struct artifact *artifact)
{
	struct layers *layers = layers_new(arena);
	struct artifact embedded = { .policy = artifact->policy }, rebuilt;
	struct failure failure;
	if (!layers_add_artifact(layers, &embedded, &failure) ||
	    !layers_lower(layers, artifact->target, &rebuilt, &failure))
		return false;
	struct text first = { .arena = arena }, second = { .arena = arena };
	artifact_json(&first, artifact, (struct strings){ 0 });
	artifact_json(&second, &rebuilt, (struct strings){ 0 });
	return strcmp(first.data, second.data) == 0;
}
