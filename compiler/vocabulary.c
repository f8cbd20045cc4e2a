#include "compiler/vocabulary.h"

#include <string.h>

const struct section policy_sections[] = {
	{ "filesystem", "What the command may read and write." },
	{ "network", "What the command may connect to and listen on. By default, nothing." },
	{ "environment", "The variables that the command gets. By default, all of the caller's." },
	{ "windows", "Settings that only Windows reads." },
	{ NULL, NULL },
};

const struct foreign_key foreign_keys[] = {
	{ "allowAppleEvents", NULL },
	{ "allowBrowserProcess", NULL },
	{ "allowPty", NULL },
	{ "allowUnsandboxedCommands", NULL },
	{ "autoAllowBashIfSandboxed", NULL },
	{ "bwrapPath", NULL },
	{ "credentials", "use filesystem.denyRead and environment.deny" },
	{ "enabled", NULL },
	{ "enabledPlatforms", NULL },
	{ "enableWeakerNestedSandbox", NULL },
	{ "enableWeakerNetworkIsolation", NULL },
	{ "excludedCommands", NULL },
	{ "failIfUnavailable", NULL },
	{ "git", NULL },
	{ "ignoreViolations", NULL },
	{ "javaAgentJarPath", NULL },
	{ "mandatoryDenySearchDepth", NULL },
	{ "ripgrep", NULL },
	{ "seccomp", NULL },
	{ "shell", NULL },
	{ "socatPath", NULL },
	{ "toolFilesystemPolicy", NULL },
	{ "filesystem.allowGitConfig", NULL },
	{ "filesystem.allowManagedReadPathsOnly", "use filesystem.denyReadAlways" },
	{ "filesystem.disabled", NULL },
	{ "network.allowMachLookup", NULL },
	{ "network.allowManagedDomainsOnly", "give only the layers whose domains you trust" },
	{ "network.deniedDomainReasons", NULL },
	{ "network.filterRequest", "filter in a proxy of your own, at network.httpProxyPort" },
	{ "network.mitmProxy", "name that proxy's port in network.httpProxyPort" },
	{ "network.parentProxy", NULL },
	{ "network.strictAllowlist", "remove it: unlisted names are refused unless a host that "
				     "answers queries allows them" },
	{ "network.tlsTerminate", NULL },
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
	return strncmp(name, section, strlen(section)) == 0 && name[strlen(section)] == '.';
}
