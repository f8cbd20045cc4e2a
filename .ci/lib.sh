# shellcheck shell=bash
# For the scripts in .ci/steps, which run from the top of the checkout after build/ is built.
set -euo pipefail

: "${CI_CACHE:=${XDG_CACHE_HOME:-$HOME/.cache}/landstrip-ci}"
: "${LANDSTRIP_BUILD:=$PWD/build}"
# With LANDSTRIP_CI set, a test whose tool is missing fails.
export CI_CACHE LANDSTRIP_BUILD LANDSTRIP_CI=1
mkdir -p "$CI_CACHE"

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# with_lock NAME COMMAND...: steps run side by side, and package managers do not like that.
with_lock() {
	local name=$1
	shift
	(
		flock 9
		"$@" 9>&-
	) 9>"$CI_CACHE/$name.lock"
}

apt_get() {
	with_lock apt as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get -qq -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3 "$@"
}

# apt_install PACKAGE...: installs those that are missing.
apt_install() {
	local package missing=()
	for package; do
		dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
			missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	echo "installing ${missing[*]}"
	local install=(install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io)
	# The package lists may be missing or stale.
	apt_get "${install[@]}" "${missing[@]}" >/dev/null 2>&1 ||
		{ apt_get update && apt_get "${install[@]}" "${missing[@]}" >/dev/null; }
}

# Debian has micromamba from release 13 on.
need_micromamba() {
	command -v micromamba >/dev/null || apt_install micromamba 2>/dev/null || {
		echo "${0##*/} needs micromamba, which this system does not package; put it on PATH"
		exit 1
	}
}

# conda_env NAME PACKAGE...: makes $CI_CACHE/conda/NAME from conda-forge, and puts it first on PATH.
conda_env() {
	local prefix=$CI_CACHE/conda/$1
	shift
	if [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$*" ]; then
		need_micromamba
		rm -rf "$prefix"
		with_lock conda micromamba create -q -y -p "$prefix" -c conda-forge "$@"
		echo "$*" >"$prefix/.packages"
	fi
	PATH=$prefix/bin:$PATH
}

# npm_into NAME PACKAGE...: installs them in $CI_CACHE/NAME, and runs none of their scripts.
npm_into() {
	npm install --prefix "$CI_CACHE/$1" --ignore-scripts --no-audit --no-fund --prefer-offline \
		--loglevel=error "${@:2}"
}

# Pi and the linter are pinned in integrations/package-lock.json. `npm ci` would remove them from
# under another step, so it runs only when that file has changed.
fetch_agents() {
	local stamp=integrations/node_modules/.installed
	if ! cmp -s integrations/package-lock.json $stamp; then
		(cd integrations && npm ci --prefer-offline --loglevel=error)
		cp integrations/package-lock.json $stamp
	fi
	npm_into opencode "$1@1.19.5"
	npm_into agents @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3
	npm_into gemini @google/gemini-cli@0.72.0
}

# install_agents: Node.js and the five real agents, for tests/agents.
install_agents() {
	apt_install iproute2 tmux ripgrep fd-find curl git openssl
	with_lock node conda_env node nodejs=24.16.0
	PATH=$CI_CACHE/conda/node/bin:$PATH
	local opencode
	opencode=opencode-linux-$(node -p process.arch)
	with_lock agents fetch_agents "$opencode"
	export LANDSTRIP_AGENTS=$CI_CACHE
	export LANDSTRIP_OPENCODE=$CI_CACHE/opencode/node_modules/$opencode/bin/opencode
}

# cloud_kernel SERIES META-PACKAGE [MODULE...]: unpacks Debian's kernel for tests/kernels/boot, with
# those modules beside it, and prints its path.
cloud_kernel() (
	kernel=$CI_CACHE/vmlinuz-$1-cloud
	download() {
		package=$(apt-cache depends "$2" | grep -om1 "linux-image-$1\.[^ ]*") &&
			apt-get -qq -o "APT::Sandbox::User=$(id -un)" download "$package"
	}
	if [ ! -s "$kernel" ]; then
		set -e
		scratch=$(mktemp -d)
		trap 'rm -rf "$scratch"' EXIT
		cd "$scratch"
		{ download "$@" || { apt_get update && download "$@"; }; } >&2
		dpkg-deb -x ./*.deb .
		for module in "${@:3}"; do
			mkdir -p "$kernel.modules"
			xz -dcf "$(find . -name "$module.ko*")" >"$kernel.modules/$module.ko"
		done
		mv boot/vmlinuz-* "$kernel"
	fi
	echo "$kernel"
)

# record_counts PASSED FAILED SKIPPED: for test runners other than pytest.
record_counts() {
	echo "$1 $2 $3" >>"${LANDSTRIP_COUNTS:-/dev/null}"
}

# run_pytest ARGUMENT...: tests/conftest.py records the counts.
run_pytest() {
	/usr/bin/python3 -B -m pytest -q "$@"
}

# on_each_machine WORDS ARGUMENT...: runs the tests at Landlock ABI 4, the reference. Those that
# match WORDS run again on this kernel as it is, and on the poorest machine that is supported.
on_each_machine() {
	local words=$1 status=0
	shift
	echo "Landlock ABI 4"
	run_pytest --abi 4 "$@" || status=1
	echo "This kernel"
	run_pytest "$@" -k "$words" || status=1
	echo "Landlock ABI 1, under Docker's filter"
	run_pytest --abi 1 --docker "$@" -k "$words" || status=1
	return $status
}

# tracked PATTERN...: the checkout's files that match.
tracked() {
	git ls-files --cached --others --exclude-standard -- "$@"
}
