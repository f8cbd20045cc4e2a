#include "compiler/vocabulary.h"

#include <string.h>

#include "base/text.h"

const struct section policy_sections[] = {
	{ "filesystem", "What the command may read and write." },
	{ "network", "What the command may connect to and listen on. By default, nothing." },
	{ "environment", "The variables that the command gets. By default, all of the caller's." },
	{ "limits", "How long a run may last, and how much it may use." },
	{ "windows", "Settings that only Windows reads." },
	{ NULL, NULL },
};

#define OWN_PROXY "filter in a proxy of your own, at network.httpProxyPort"
#define BY_HOST                                                                                    \
	"list whole hosts in allowedDomains or deniedDomains, and files inside \"filesystem\""

const struct foreign_key foreign_keys[] = {
	{ "allowAppleEvents", NULL },
	{ "allowBrowserProcess", NULL },
	{ "allowNestedUserNamespaces", NULL },
	{ "allowPty", NULL },
	{ "allowUnsandboxedCommands", NULL },
	{ "autoAllowBashIfSandboxed", NULL },
	{ "bwrapPath", NULL },
	{ "commandEnv", NULL },
	{ "credentials", "use filesystem.denyRead and environment.deny" },
	{ "default", NULL },
	{ "enabled", NULL },
	{ "enabledPlatforms", NULL },
	{ "enableWeakerNestedSandbox", NULL },
	{ "excludedCommands", NULL },
	{ "failIfUnavailable", NULL },
	{ "git", NULL },
	{ "javaAgentJarPath", NULL },
	{ "mandatoryDenySearchDepth", NULL },
	{ "permissionPromptMaxAttempts", NULL },
	{ "permissionPromptTimeoutSeconds", NULL },
	{ "profiles", NULL },
	{ "ripgrep", NULL },
	{ "sandboxUserShell", NULL },
	{ "seccomp", NULL },
	{ "shell", NULL },
	{ "socatPath", NULL },
	{ "toolFilesystemPolicy", NULL },
	{ "filesystem.allowManagedReadPathsOnly", "use filesystem.denyReadAlways" },
	{ "filesystem.askRead", "use filesystem.denyRead" },
	{ "filesystem.askWrite", "use filesystem.denyWrite" },
	{ "filesystem.default", NULL },
	{ "filesystem.disabled", NULL },
	{ "filesystem.protectNonexistentFiles", NULL },
	{ "network.allowManagedDomainsOnly", "give only the layers whose domains you trust" },
	{ "network.allowPlaintextHeaderSet", NULL },
	{ "network.allowRead", BY_HOST },
	{ "network.allowUnauthenticatedSocksProxy", NULL },
	{ "network.allowWrite", BY_HOST },
	{ "network.ambiguousRequestTarget", NULL },
	{ "network.askRead", BY_HOST },
	{ "network.askWrite", BY_HOST },
	{ "network.default", NULL },
	{ "network.deniedDomainReasons", NULL },
	{ "network.deniedResolvedAddresses",
	  "remove private ranges, to which the proxy lets no name lead; for others, " OWN_PROXY },
	{ "network.denyRead", BY_HOST },
	{ "network.denyWrite", BY_HOST },
	{ "network.disabled", NULL },
	{ "network.filterRequest", OWN_PROXY },
	{ "network.mitmProxy", "name that proxy's port in network.httpProxyPort" },
	{ "network.refuseOpaqueTunnels", OWN_PROXY },
	{ "network.requireHostMatch", OWN_PROXY },
	{ "network.ruleCallbacks", NULL },
	{ "network.sshProxy", NULL },
	{ "network.strictAllowlist", "remove it: unlisted names are refused unless a host that "
				     "answers queries allows them" },
	{ "network.stripResponseHeaders", OWN_PROXY },
	{ "network.tlsTerminate", NULL },
	{ "windows.backend", NULL },
	{ "windows.proxyPortRange", NULL },
	{ "windows.sandboxUser", NULL },
	{ "windows.srtWin", NULL },
	{ "windows.sublayerGuid", NULL },
	{ "windows.wfpSublayerGuid", NULL },
	{ NULL, NULL },
};

bool is_section(const char *name)
{
	for (const struct section *section = policy_sections; section->name; section++)
		if (strcmp(section->name, name) == 0)
			return true;
	return false;
}

bool in_section(const char *name, const char *section)
{
	if (!section)
		return !strchr(name, '.');
	return text_starts_with(name, section) && name[strlen(section)] == '.';
}
