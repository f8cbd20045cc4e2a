#include "broker/proxy/system.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "base/macos/libsystem.h"

static const char profile[] =
	"(version 1)\n"
	"(deny default)\n"
	"(allow sysctl-read file-read-metadata system-socket)\n"
	"(allow file-read* (literal \"/\") (subpath \"/usr/lib\") (subpath \"/System/Library\")\n"
	"  (subpath \"/System/Volumes/Preboot/Cryptexes\")\n"
	"  (literal \"/private/etc/hosts\") (literal \"/private/var/run/resolv.conf\")\n"
	"  (literal \"/Library/Preferences/com.apple.networkd.plist\"))\n"
	"(allow network-inbound (local tcp \"localhost:*\"))\n"
	"(allow network-outbound (remote ip \"*:*\") (literal \"/private/var/run/mDNSResponder\")\n"
	"  (control-name \"com.apple.netsrc\"))\n"
	"(allow mach-lookup (global-name \"com.apple.dnssd.service\")\n"
	"  (global-name \"com.apple.SystemConfiguration.DNSConfiguration\")\n"
	"  (global-name \"com.apple.system.notification_center\")\n"
	"  (global-name \"com.apple.system.opendirectoryd.libinfo\"))\n";

bool server_process_confine(int agent, struct failure *failure)
{
	(void)agent;
	char *error = NULL;
	if (sandbox_init(profile, 0, &error) == 0)
		return true;
	fail_setup(failure, "proxy", "the proxy cannot give up its file access: %s",
		   error ? error : "Seatbelt gave no reason");
	sandbox_free_error(error);
	return false;
}

/* Seatbelt already keeps a command from the memory of every process outside its sandbox. */
bool server_process_hide(void)
{
	return setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }) == 0;
}

bool random_fill(void *bytes, size_t size)
{
	arc4random_buf(bytes, size);
	return true;
}
