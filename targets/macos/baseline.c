/* The part of a Seatbelt profile that is the same in every place. */
#include <string.h>

#include "targets/macos/sbpl.h"
#include "targets/target.h"

/*
 * What stays denied matters most: Launch Services, Apple Events and launchd's jobs all start work
 * outside, and kern.procargs2 holds other processes' environments.
 */
static const char baseline[] =
	"(deny default)\n"
	"; The default does not reach these.\n"
	"(deny process-info* file-link)\n"
	"(if (defined? 'system-fcntl) (deny system-fcntl (fcntl-command 80 110)))\n"
	"(allow process-exec process-fork)\n"
	"(allow signal process-info* (target same-sandbox))\n"
	"(allow file-read* file-clone file-map-executable)\n"
	"(allow file-ioctl (regex \"^/dev/(tty|ttys[0-9]+|ptmx|null|dtracehelper)$\"))\n"
	"; TIOCSTI, whose name macOS 14 and earlier do not know.\n"
	"(deny file-ioctl (ioctl-command #x80017472))\n"
	"(allow file-write-data (literal \"/dev/dtracehelper\"))\n"
	"(allow iokit-open (iokit-registry-entry-class \"RootDomainUserClient\"))\n"
	"(allow ipc-posix-shm-read-data (ipc-posix-name \"apple.shm.notification_center\"))\n";

static const char *const readable_sysctl_groups[] = {
	"hw.",          "kern.os",         "kern.proc.pgrp.", "kern.proc.pid.",
	"machdep.cpu.", "net.routetable.", "sysctl.",         NULL,
};

static const char *const readable_sysctls[] = {
	"kern.argmax",
	"kern.boottime",
	"kern.hostname",
	"kern.maxfiles",
	"kern.maxfilesperproc",
	"kern.maxproc",
	"kern.ngroups",
	"kern.secure_kernel",
	"kern.sysv.semmns", /* Python's process pools ask for it */
	"kern.tcsm_available",
	"kern.usrstack64",
	"kern.version",
	"vm.loadavg",
	NULL,
};

/* Java and V8 set these, for their own process alone. */
static const char *const writable_sysctls[] = { "kern.grade_cputype", "kern.tcsm_enable", NULL };

static const char *const services[] = {
	"com.apple.FSEvents", /* without it no folder can be watched */
	"com.apple.PowerManagement.control",
	"com.apple.bsd.dirhelper",
	"com.apple.logd",
	"com.apple.system.logger",
	"com.apple.system.notification_center",
	"com.apple.system.opendirectoryd.libinfo",
	"com.apple.system.opendirectoryd.membership",
	NULL,
};

/* Several of these reach the network for their client, so a proxy port does not open them. */
static const char *const network_services[] = {
	"com.apple.SecurityServer",
	"com.apple.SystemConfiguration.DNSConfiguration",
	"com.apple.SystemConfiguration.configd",
	"com.apple.dnssd.service",
	"com.apple.networkd",
	"com.apple.ocspd",
	"com.apple.trustd.agent",
	NULL,
};

static void allow_names(struct text *out, const char *operations, const char *filter,
			const char *const *names)
{
	text_printf(out, "(allow %s", operations);
	for (; *names; names++)
		text_printf(out, "\n  (%s %s)", filter, sbpl_string(out->arena, *names));
	text_add(out, ")\n");
}

/* A `local` filter on network-outbound would match every connection. */
static void allow_host(struct text *out, const char *host)
{
	text_printf(out,
		    "(allow network-bind network-inbound (local ip \"%s:*\"))\n"
		    "(allow network-outbound (remote ip \"%s:*\"))\n",
		    host, host);
}

static void add_internet(struct text *out, const struct network *network)
{
	if (network->allow_all) {
		allow_host(out, "*");
		text_add(out, "(allow system-socket (socket-domain AF_ROUTE)\n"
			      "  (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))\n"
			      "(allow network-outbound (control-name \"com.apple.netsrc\")\n"
			      "  (literal \"/private/var/run/mDNSResponder\"))\n");
		allow_names(out, "mach-lookup", "global-name", network_services);
	} else if (network->allow_local_binding) {
		allow_host(out, "localhost");
	} else {
		for (size_t i = 0; i < network->local_ports.count; i++)
			text_printf(out, "(allow network-outbound (remote ip \"localhost:%u\"))\n",
				    (unsigned)number_at(network->local_ports.items[i], 10, NULL));
	}
}

static void add_unix_sockets(struct text *out, const struct ir *ir)
{
	bool all = opens_all_unix_sockets(&ir->network);
	if (all || ir_has_rule(ir, RULE_ALLOW_SOCKET))
		text_add(out, "(allow system-socket (socket-domain AF_UNIX))\n");
	if (all)
		text_add(out, "(allow network-outbound (remote unix-socket (path-regex \"^/\")))\n"
			      "(allow network-bind network-inbound\n"
			      "  (local unix-socket (path-regex \"^/\")))\n");
}

/* These start programs outside the sandbox, so an entry opens one only by its whole name. */
static const char launchers[] = "(deny mach-lookup\n"
				"  (global-name \"com.apple.coreservices.appleevents\")\n"
				"  (global-name \"com.apple.coreservices.launchservicesd\")\n"
				"  (global-name \"com.apple.CoreServices.coreservicesd\")\n"
				"  (global-name-prefix \"com.apple.lsd.\"))\n";

static void allow_service(struct text *out, const char *filter, const char *name)
{
	text_printf(out, "(allow mach-lookup (%s %s))\n", filter, sbpl_string(out->arena, name));
}

static bool add_wildcards(struct text *out, struct strings names, struct failure *failure)
{
	size_t before = out->length;
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i], *star = strchr(name, '*');
		if (star && star[1])
			return fail(
				failure, CODE_POLICY_PARSE_FAILED,
				"the network.allowMachLookup entry \"%.200s\" has a * before its "
				"end; write it as in com.example.*",
				name);
		if (star == name)
			text_add(out, "(allow mach-lookup)\n");
		else if (star)
			allow_service(out, "global-name-prefix",
				      arena_strndup(out->arena, name, (size_t)(star - name)));
	}
	text_add(out, out->length > before ? launchers : "");
	return true;
}

/*
 * Chromium and its crash handler reach their children through names that hold their own process id.
 * A browser outside answers such a name only to the children that it started.
 */
static const char own_services[] =
	"(allow mach-register mach-lookup\n"
	"  (global-name-regex \"^[A-Za-z0-9.-]*[.]MachPortRendezvousServer[.][0-9]+$\")\n"
	"  (global-name-prefix \"org.chromium.crashpad.child_port_handshake.\"))\n";

/* The Mach services that a policy opens beyond the baseline. */
static bool add_services(struct text *out, const struct ir *ir, struct failure *failure)
{
	struct strings names = ir->network.mach_services;
	if (!add_wildcards(out, names, failure))
		return false;
	for (size_t i = 0; i < names.count; i++)
		if (!strchr(names.items[i], '*'))
			allow_service(out, "global-name", names.items[i]);
	if (ir->network.allow_own_sockets)
		text_add(out, own_services);
	if (ir->allow_trust_service)
		allow_service(out, "global-name", "com.apple.trustd.agent");
	return true;
}

static bool check_socket_entry(struct arena *arena, const struct rule *rule,
			       struct failure *failure)
{
	struct regex regex = { .text.arena = arena };
	if (rule->kind == RULE_ALLOW_SOCKET && rule->pattern)
		regex_add_pattern(&regex, rule->pattern);
	return !regex.approximate ||
	       fail(failure, CODE_POLICY_UNIX_SOCKET_PATH,
		    "%s: Seatbelt cannot match the allowUnixSockets entry \"%s\" exactly; in place "
		    "of ? or its class, use *, a list of ASCII characters, or the socket's folder",
		    rule->origin.source, rule->text);
}

bool macos_emit(struct arena *arena, struct artifact *artifact, struct failure *failure)
{
	const struct ir *ir = &artifact->ir;
	for (size_t i = 0; i < ir->rule_count; i++)
		if (!check_socket_entry(arena, &ir->rules[i], failure))
			return false;

	struct text out = { .arena = arena };
	text_add(&out, "(version 1)\n");
	sbpl_add_definitions(&out);
	text_add(&out, baseline);
	allow_names(&out, "sysctl-read", "sysctl-name-prefix", readable_sysctl_groups);
	allow_names(&out, "sysctl-read", "sysctl-name", readable_sysctls);
	allow_names(&out, "sysctl-read sysctl-write", "sysctl-name", writable_sysctls);
	allow_names(&out, "mach-lookup", "global-name", services);
	if (ir_has_rule(ir, RULE_ALLOW_WRITE))
		text_add(&out, "(allow ipc-posix-sem ipc-posix-shm)\n");
	add_internet(&out, &ir->network);
	add_unix_sockets(&out, ir);
	if (!add_services(&out, ir, failure))
		return false;
	artifact->compiled = (struct bytes){ (const unsigned char *)out.data, out.length };
	return true;
}
