# fish completion for landstrip.

# The words so far that name the command, or "--" once the program has begun.
function __landstrip_command
    set -l command
    for word in (commandline -opc)[2..]
        switch "$command:$word"
            case '*:--' :{claude,codex,gemini,opencode,pi}
                echo -- --
                return
            case :dev :run :changes :undo :runs :policy :profile profile:{list,show} :cache cache:{list,clear} :session session:{list,end,hold} :proxy :doctor policy:{init,review,validate,resolve,compile,explain,diff,learn}
                set command $word
        end
    end
    echo "$command"
end

function __landstrip_in
    contains -- (__landstrip_command) $argv
end

function __landstrip_program
    set -l words (commandline -opc)
    set -e words[1..(contains -i -- -- $words; or echo 1)]
    complete -C (string join -- ' ' (string escape -- $words) (commandline -ct) | string collect -a)
end

set -l policy '__landstrip_in "" dev run review validate resolve compile explain learn proxy'
set -l run '__landstrip_in "" dev run'
set -l operation '__fish_seen_subcommand_from read write connect bind'

complete -c landstrip -f
complete -c landstrip -n '__landstrip_in ""' -a 'claude codex gemini opencode pi dev run changes undo runs policy profile cache session proxy doctor help'
complete -c landstrip -n '__landstrip_in profile' -a 'list show'
complete -c landstrip -n '__landstrip_in show' -a '(landstrip profile list | string replace -r " +" \t)'
complete -c landstrip -n '__landstrip_in session' -a 'list end hold'
complete -c landstrip -n '__landstrip_in cache' -a 'list clear'
complete -c landstrip -n '__landstrip_in clear' -l all -d 'Those of every project'
complete -c landstrip -n '__landstrip_in clear' -l homes -d 'The private homes too'
complete -c landstrip -n '__landstrip_in policy' -a 'init review validate resolve compile explain diff learn'
complete -c landstrip -n "__landstrip_in explain; and not $operation" -a 'read write connect bind'
complete -c landstrip -n "__landstrip_in explain; and $operation; or __landstrip_in diff" -F
complete -c landstrip -n '__landstrip_in --' -a '(__landstrip_program)'

complete -c landstrip -n 'not __landstrip_in --' -s h -l help -d 'Show help'
complete -c landstrip -n 'not __landstrip_in --' -s V -l version -d 'Show the version'
complete -c landstrip -n 'not __landstrip_in --' -l debug -d 'Say what is being done'

complete -c landstrip -n $policy -s p -l policy -rF -d 'A policy file'
complete -c landstrip -n "$policy diff" -l policy-format -xa 'json yaml' -d 'The format of the policy'
complete -c landstrip -n $policy -l mode -d 'A built-in policy' \
    -xa 'read-only workspace-write workspace-only danger-full-access'
complete -c landstrip -n $policy -l profile -d 'A built-in profile' \
    -xa '(landstrip profile list | string replace -r " +" \t)'
complete -c landstrip -n $policy -l allow-write -rF -d 'Allow writing there'
complete -c landstrip -n $policy -l deny-write -rF -d 'Deny writing there'
complete -c landstrip -n $policy -l allow-read -rF -d 'Allow reading there'
complete -c landstrip -n $policy -l deny-read -rF -d 'Deny reading there'
complete -c landstrip -n $policy -l allow-domain -x -d 'Let the proxy reach this domain'
complete -c landstrip -n $policy -l allow-env -x -d 'Pass this variable, and show it in masked files'
complete -c landstrip -n $policy -l allow-git-setting -x -d 'Allow one git setting'
complete -c landstrip -n $policy -l allow-git-config -d 'Allow any change to the config of git'
complete -c landstrip -n $policy -l allow-git-fixtures -rF -d 'Leave git unguarded in this folder'
complete -c landstrip -n $policy -l real-home -d 'Keep the real home, not a private one'
complete -c landstrip -n $policy -l allow-own-sockets -d 'Allow local servers, and connecting to them'
complete -c landstrip -n $policy -l allow-host-ipc -d 'Allow keyrings, and System V IPC with others'
complete -c landstrip -n $policy -l timeout -x -d 'End the run after this long'
complete -c landstrip -n $policy -l kill-on-exit -d 'End what the program leaves running'
complete -c landstrip -n $policy -l max-memory -x -d 'Limit the memory of the run'
complete -c landstrip -n $policy -l max-processes -x -d 'Limit the processes and threads of the run'
complete -c landstrip -n $policy -l allow-local-port -x -d 'Allow connecting to this loopback port'
complete -c landstrip -n $policy -l allow-local-binding -d 'Allow serving and connecting on loopback'
complete -c landstrip -n $policy -l allow-unix-socket -rF -d 'Allow the Unix sockets there'
complete -c landstrip -n $policy -l allow-network -d 'Allow all network access'

complete -c landstrip -n $run -l trap-fd -l trap -x -d 'Also send traps to this descriptor'
complete -c landstrip -n $run -l trap-format -xa 'json text' -d 'How stderr gets traps'
complete -c landstrip -n $run -l record -d 'Save what changes, for undo'
complete -c landstrip -n $run -l try-record -d 'The same, but never fail for it'
complete -c landstrip -n '__landstrip_in changes undo' -l since -x -d 'All from then on'
complete -c landstrip -n $run -l report -rF -d 'Write the hosts, writes and denials as JSON'
complete -c landstrip -n $run -l record-budget -x -d 'The most MiB to copy'
complete -c landstrip -n "$run changes undo runs" -l tag -x -d 'A group of recorded runs'
complete -c landstrip -n '__landstrip_in changes' -l diff -d 'Print a patch'
complete -c landstrip -n '__landstrip_in undo' -l force -d 'Also undo what changed later'
complete -c landstrip -n '__landstrip_in runs' -l prune -d 'Remove old runs'
complete -c landstrip -n '__landstrip_in runs' -l all -d 'Those of every project'
complete -c landstrip -n $run -l inherit -x -d 'Leave these descriptors open'
complete -c landstrip -n $run -l enforcement -xa 'strict default best-effort' \
    -d 'What to do if a rule cannot be enforced'
complete -c landstrip -n $run -l session -x -d 'Share temp files, sockets and signals with its runs'
complete -c landstrip -n $run -l session-owner -x -d 'End a new session when this process ends'
complete -c landstrip -n $run -l session-idle -x -d 'End a new session once it is empty so long'
complete -c landstrip -n '__landstrip_in run learn' -l proxy -d 'Reach the allowed domains through a proxy'
complete -c landstrip -n $run -l ask -d 'Ask on the terminal before denying'
complete -c landstrip -n '__landstrip_in "" dev' -l no-ask -d 'Ask nothing'
complete -c landstrip -n '__landstrip_in "" dev' -l no-record -d 'Save nothing for undo'

complete -c landstrip -n "$run resolve" -l traps -xa 'none writes all' -d 'Denials to report'
complete -c landstrip -n "$run validate resolve explain doctor" -l backend \
    -xa 'auto landlock mounts' -d 'How to confine on Linux'
complete -c landstrip -n '__landstrip_in run resolve' -l artifact -rF -d 'A compiled artifact'
complete -c landstrip -n '__landstrip_in run compile' -l cache-dir -rF -d 'Keep the artifact in this folder'
complete -c landstrip -n '__landstrip_in review validate resolve explain' -l as \
    -xa 'claude codex gemini opencode pi dev' -d 'The policy of this short form'
complete -c landstrip -n '__landstrip_in review' -l approve -xa all -d 'Approve this request'
complete -c landstrip -n '__landstrip_in review' -l revoke -xa all -d 'Take back this approval'
complete -c landstrip -n '__landstrip_in validate resolve' -l tool -xa '(__fish_complete_command)' \
    -d 'Add the policy attached to this program'
complete -c landstrip -n '__landstrip_in validate resolve compile' -l target \
    -xa 'linux macos windows windows-restricted-user windows-write-restricted' \
    -d 'The system to compile for'
complete -c landstrip -n '__landstrip_in resolve' -l emit -xa 'landlock bpf bwrap sbpl acl' \
    -d 'Print only this compiled form'
complete -c landstrip -n '__landstrip_in init compile learn' -s o -l output -rF -d 'The file to write'
complete -c landstrip -n '__landstrip_in compile' -l check -d 'Exit 1 if the file is out of date'
complete -c landstrip -n '__landstrip_in proxy' -l connect -x -d 'Join stdin and stdout to a tunnel'
complete -c landstrip-exec -l proxy -d 'Reach the allowed domains through a proxy'
complete -c landstrip -n '__landstrip_in doctor' -l full -d 'Also try real tools'
complete -c landstrip -n '__landstrip_in doctor' -l json -d 'Print JSON'
