# The third step of action.yml: a receipt as Markdown, well within the 1 MiB that a summary may have.

# The script chose this text, so none of it may become Markdown, HTML, a link or a new row. A code
# span needs no escapes, which would hide a secret from the runner's masks.
def text:
  tostring[:500] | explode
  | map(if . < 32 or . == 96 or . == 124 or (. >= 127 and . < 160) or (. >= 8232 and . <= 8238)
           or (. >= 8294 and . <= 8297) then 63 else . end)
  | "`\(implode)`";

def table($title; $heads; $omitted; cells):
  (length - 50 | if . > 0 then . + $omitted else $omitted end) as $more
  | select(length > 0)
  | "", "#### \($title)", "", "| \($heads | join(" | ")) |", "|\($heads | map("---|") | join(""))",
    (.[:50][] | "| \([cells | text] | join(" | ")) |"),
    (select($more > 0) | "", "And \($more) more.");

. as $run
| "### landstrip", "",
  (if .status then "The script ended with status \(.status)."
   elif .failure then "landstrip failed: \(.failure | text)"
   else "landstrip was killed, so nothing is known of this run." end),
  (select(.networkOpen) | "The whole network was open, so hosts may be missing."),
  (select(.readsListed == false) | "Denied reads are listed only under `--traps all`."),
  (select(.writtenIsPartial) | "Some writes are not listed."),
  (select(.processesRemain) | "It left processes running, whose later work is not listed."),
  (.hosts // [] | sort_by(.allowed) | table("Hosts"; ["Host", "Verdict", "Program", "Times"]; $run.hostsOmitted // 0;
     .target, if .allowed then "allowed" else "refused" end, .program // "unknown", .count)),
  (.denials // [] | table("Denials"; ["Operation", "Target", "Program"]; $run.denialsOmitted // 0;
     .operation, .target, .program // "unknown")),
  (.written // [] | table("Written"; ["Change", "Path", "Beneath it"]; $run.writtenOmitted // 0;
     .change, (.path | ltrimstr($run.cwd + "/")), .beneath))
