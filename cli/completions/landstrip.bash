# shellcheck shell=bash
# bash completion for landstrip and landstrip-exec.

_landstrip_offer() {
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$current")
}

_landstrip_files() {
	compopt -o filenames 2>/dev/null
	_landstrip_offer -f
}

_landstrip_profiles() {
	_landstrip_offer -W "$(landstrip profile list 2>/dev/null | cut -d' ' -f1)"
}

_landstrip_options() {
	local policy='-p --policy --policy-format --mode --profile --allow-write --deny-write --allow-read
		--deny-read --allow-domain --allow-own-sockets --allow-local-port
		--allow-git-setting --allow-git-config --allow-git-fixtures
		--allow-local-binding --allow-unix-socket --allow-network --real-home --allow-env
		--allow-host-ipc --timeout --kill-on-exit --max-memory --max-processes'
	local run='--trap-fd --trap --traps --trap-format --inherit --enforcement --backend
		--report --record --try-record --record-budget --tag --session --session-owner --session-idle'
	echo -h --help -V --version --debug
	case $1 in
	exec) echo "--proxy $run" ;;
	run) echo "$policy $run --artifact --cache-dir --ask --proxy" ;;
	'' | dev) echo "$policy $run --ask --no-ask --no-record" ;;
	changes) echo --diff --since --tag ;;
	undo) echo --force --since --tag ;;
	runs) echo --all --prune --tag ;;
	'cache clear') echo --all --homes ;;
	'policy review') echo "$policy --as --approve --revoke" ;;
	'policy validate') echo "$policy --as --tool --target --backend" ;;
	'policy resolve') echo "$policy --as --artifact --tool --target --emit --traps --backend" ;;
	'policy compile') echo "$policy --target -o --output --check --cache-dir" ;;
	'policy explain') echo "$policy --as --backend" ;;
	doctor) echo --backend --full --json ;;
	proxy) echo "$policy --connect" ;;
	'policy init') echo -o --output ;;
	'policy diff') echo --policy-format ;;
	'policy learn') echo "$policy -o --output --proxy" ;;
	esac
}

# Completes the value of an option, and fails if it takes none.
_landstrip_value() {
	case $1 in
	--policy-format) _landstrip_offer -W 'json yaml' ;;
	--mode) _landstrip_offer -W 'read-only workspace-write workspace-only danger-full-access' ;;
	--target)
		_landstrip_offer -W 'linux macos windows windows-restricted-user windows-write-restricted'
		;;
	--emit) _landstrip_offer -W 'landlock bpf bwrap sbpl acl' ;;
	--traps) _landstrip_offer -W 'none writes all' ;;
	--trap-format) _landstrip_offer -W 'json text' ;;
	--enforcement) _landstrip_offer -W 'strict default best-effort' ;;
	--backend) _landstrip_offer -W 'auto landlock mounts' ;;
	--profile) _landstrip_profiles ;;
	--as) _landstrip_offer -W 'claude codex gemini opencode pi dev' ;;
	--approve | --revoke) _landstrip_offer -W all ;;
	--tool) _landstrip_offer -c ;;
	-p | --policy | -o | --output | --artifact | --cache-dir | --allow-write | --deny-write | \
		--allow-read | --deny-read | --report) _landstrip_files ;;
	--timeout | --max-memory | --max-processes) ;;
	--allow-domain | --connect | --trap-fd | --trap | --record-budget | --since | --tag | --inherit) ;;
	--session | --session-owner | --session-idle) ;;
	*) return 1 ;;
	esac
}

_landstrip_program() {
	if declare -F _command_offset >/dev/null; then
		_command_offset "$1"
	elif ((COMP_CWORD == $1)); then
		_landstrip_offer -c
	else
		_landstrip_files
	fi
}

_landstrip() {
	local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
	local command='' operation='' word i
	COMPREPLY=()
	[[ ${COMP_WORDS[0]} == *landstrip-exec ]] && command='exec'
	for ((i = 1; i < COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		case $command:$word in
		:claude | :codex | :gemini | :opencode | :pi)
			_landstrip_program "$i"
			return
			;;
		changes:-- | undo:--)
			_landstrip_files
			return
			;;
		*:--)
			_landstrip_program $((i + 1))
			return
			;;
		:dev | :run | :changes | :undo | :runs | :policy | :profile | :cache | :session | :proxy | :doctor)
			command=$word
			;;
		profile:[!-]* | cache:[!-]* | session:[!-]*) command="$command $word" ;;
		policy:[!-]*) command="policy $word" ;;
		*:read | *:write | *:connect | *:bind) operation=$word ;;
		esac
	done

	# bash splits --mode=read-only at the sign.
	if [[ $current == = ]]; then
		current=
	elif [[ $previous == = ]]; then
		previous=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	_landstrip_value "$previous" && return
	case $command:$operation:$current in
	*:*:-*) _landstrip_offer -W "$(_landstrip_options "$command")" ;;
	:*)
		_landstrip_offer -W 'claude codex gemini opencode pi dev run changes undo runs policy profile cache
			session proxy doctor help'
		;;
	'profile show:'*) _landstrip_profiles ;;
	profile:*) _landstrip_offer -W 'list show' ;;
	cache:*) _landstrip_offer -W 'list clear' ;;
	session:*) _landstrip_offer -W 'list end hold' ;;
	policy:*) _landstrip_offer -W 'init review validate resolve compile explain diff learn' ;;
	'policy explain::'*) _landstrip_offer -W 'read write connect bind' ;;
	exec:* | 'policy explain:'* | 'policy diff:'*) _landstrip_files ;;
	esac
}

complete -F _landstrip landstrip landstrip-exec
