# Completion for idemrun in fish 3.4 and later. completions/build.py writes the generated part.

function __idemrun_first
    test (count (commandline -opc)) = 1
end

# Whether the line is for one of the given commands.
function __idemrun_is
    set -l name (commandline -opc)[2]
    contains -- "$name" $__idemrun_commands; or set name run
    contains -- $name $argv
end

# The same, with the cursor before any --.
function __idemrun_in
    __idemrun_is $argv; and not contains -- -- (commandline -opc)
end

# The same, with the cursor past a --.
function __idemrun_past
    __idemrun_is $argv; and contains -- -- (commandline -opc)
end

# Prints its argument with a leading ~ or variable expanded. Nothing else is: a Tab must not run
# a command substitution.
function __idemrun_expand -a word
    set word (string replace -r -- '^~(?=/|$)' '$$HOME' "$word")
    if set -l parts (string match -r -- '^\{?\$(\w+)\}?(.*)$' "$word")
        set -l name $parts[2]
        set word "$$name$parts[3]"
    end
    printf '%s\n' "$word"
end

function __idemrun_keys
    set -l words (commandline -op) # fish may leave out what follows the cursor
    set -l place
    set -l previous
    for word in $words
        if test "$word" = --
            break
        else if test "$previous" = --ledger
            set place (__idemrun_expand "$word")
        else if string match -q -- '--ledger=*' "$word"
            set place (__idemrun_expand (string sub -s 10 -- "$word"))
        end
        set previous $word
    end
    set -l program (__idemrun_expand $words[1])
    command -q $program; or return
    # fish would insert a leading ~ unquoted, which makes it a home directory.
    command $program __keys $place 2>/dev/null | string match -v -- '~*'
end

# Completes the command after --, as if the line began with it.
function __idemrun_wrapped
    set -l words (commandline -opc)
    set -e words[1..(contains -i -- -- $words)]
    set -l line (string escape -- $words) "$(commandline -ct)"
    complete -C "$line"
end

complete -c idemrun -f
complete -c idemrun -n __idemrun_first -l version -d 'Show the version'

# generated
set -g __idemrun_commands run batch guard mcp status show log resolve prune doctor copy key contains
complete -c idemrun -n '__idemrun_past run batch guard mcp key' -a '(__idemrun_wrapped)'
complete -c idemrun -n __idemrun_first -a run -d 'Run a command, unless it has already been done'
complete -c idemrun -n __idemrun_first -a batch -d 'Run many actions, strictly one after another'
complete -c idemrun -n '__idemrun_in batch' -F
complete -c idemrun -n __idemrun_first -a guard -d 'Run a program so that the outside effects of its calls happen once'
complete -c idemrun -n __idemrun_first -a mcp -d 'Run an MCP server so that the calls of its tools happen once'
complete -c idemrun -n __idemrun_first -a status -d 'List the keys that are running or need attention'
complete -c idemrun -n __idemrun_first -a show -d 'Show one record with its history, and what a failed attempt left'
complete -c idemrun -n '__idemrun_in show' -a '(__idemrun_keys)'
complete -c idemrun -n __idemrun_first -a log -d 'List what has happened to all keys, oldest first'
complete -c idemrun -n __idemrun_first -a resolve -d 'Settle a key that is in doubt'
complete -c idemrun -n '__idemrun_in resolve' -a '(__idemrun_keys)'
complete -c idemrun -n __idemrun_first -a prune -d 'List or remove old settled records, and what crashes left behind'
complete -c idemrun -n __idemrun_first -a doctor -d 'Show which ledger is in force, and test it'
complete -c idemrun -n __idemrun_first -a copy -d 'Copy a ledger, never overwriting a record that differs'
complete -c idemrun -n __idemrun_first -a key -d 'Print the key that a run with the same options would use'
complete -c idemrun -n __idemrun_first -a contains -d 'Look for a text in stdin, as --contains does'
complete -c idemrun -n '__idemrun_in run batch show resolve key' -l key -s k -x -a '(__idemrun_keys)' -d 'The action'\''s identity'
complete -c idemrun -n '__idemrun_in run batch key' -l task -x -d 'With --step, derive the key'
complete -c idemrun -n '__idemrun_in run batch key' -l step -x -d 'Derive the key from task, step and the command'\''s arguments'
complete -c idemrun -n '__idemrun_in run batch key' -l content -x -d 'Derive it from TEXT in place of the arguments'
complete -c idemrun -n '__idemrun_in run batch key' -l input -r -F -d 'This file'\''s bytes count as an argument; - is stdin'
complete -c idemrun -n '__idemrun_in run batch key' -l per -x -a 'hour day week month' -d 'Append the current hour, day, week or month to the key'
complete -c idemrun -n '__idemrun_in run batch status key' -l tz -x -d 'The time zone for --per'
complete -c idemrun -n '__idemrun_in run batch key' -l at -x -d 'With --per, use the period of this date or time, not of now'
complete -c idemrun -n '__idemrun_in run batch key' -l grace -x -d 'With --per, use the period that it was this long ago'
complete -c idemrun -n '__idemrun_in run key' -l catch-up -x -d 'With --per, first run the missed ones among the N periods before this one'
complete -c idemrun -n '__idemrun_in run batch key' -l auto -d 'Take the key, check and id from the command'\''s rule'
complete -c idemrun -n '__idemrun_in run batch guard key' -l rules -r -F -d 'Extend or override the built-in rules'
complete -c idemrun -n '__idemrun_in run batch resolve key' -l check -x -d 'Ask whether the effect exists'
complete -c idemrun -n '__idemrun_in run batch resolve key' -l contains -x -d 'The effect is there if the check prints this text'
complete -c idemrun -n '__idemrun_in run batch resolve key' -l contains-file -r -F -d 'The same, with the text from a file'
complete -c idemrun -n '__idemrun_in run batch resolve key contains' -l exact -d 'The text must be a whole line, tab-separated cell or JSON string'
complete -c idemrun -n '__idemrun_in run batch resolve key' -l any-output -d 'The effect is there if the check prints anything but JSON that is empty or says it failed'
complete -c idemrun -n '__idemrun_in run batch resolve key' -l creates -r -F -d 'The effect is this file, given by its absolute path'
complete -c idemrun -n '__idemrun_in run batch resolve key' -l absent-on -x -d 'More exit statuses of the check that mean "absent", as 2 or 1,64-69'
complete -c idemrun -n '__idemrun_in run batch resolve key' -l check-timeout -x -d 'Give up on the check after this long'
complete -c idemrun -n '__idemrun_in run batch resolve key' -l settle -x -d 'Trust "absent" only this long after an attempt in doubt ended'
complete -c idemrun -n '__idemrun_in run batch key' -l verify -d 'After a success, warn if the check cannot see the effect'
complete -c idemrun -n '__idemrun_in run batch key' -l reconcile -d 'Start no command: ask the check, even about what is done, and record its answer'
complete -c idemrun -n '__idemrun_in run batch key' -l http -d 'The command is curl, making one request: judge it by the HTTP status'
complete -c idemrun -n '__idemrun_in run batch key' -l need-id -d 'Exit 0 is a success only if --id-json or --id-regex finds an id'
complete -c idemrun -n '__idemrun_in run batch key' -l no-effect-on -x -d 'Exit statuses of the command that prove that nothing happened, as 6,7'
complete -c idemrun -n '__idemrun_in run batch key' -l no-effect-if -x -d 'If stdout or stderr matches, nothing happened, whatever the exit status'
complete -c idemrun -n '__idemrun_in run batch key' -l exists-if -x -d 'If stdout or stderr matches, the effect was there already'
complete -c idemrun -n '__idemrun_in run batch key' -l wait -x -d 'Wait this long for a busy key'
complete -c idemrun -n '__idemrun_in run batch key' -l timeout -x -d 'Send TERM to the command and its descendants after this long'
complete -c idemrun -n '__idemrun_in run batch key' -l kill-after -x -d 'Send KILL this long after TERM'
complete -c idemrun -n '__idemrun_in run batch key' -l lease -x -d 'On a shared ledger, the silence after which an attempt is in doubt'
complete -c idemrun -n '__idemrun_in run batch key' -l tty -d 'Give the command a terminal as its stdout, for colours and unbuffered lines'
complete -c idemrun -n '__idemrun_in run batch key' -l tries -x -d 'Try up to N times, with back-off, where that cannot make a duplicate'
complete -c idemrun -n '__idemrun_in run batch guard mcp status show log resolve prune doctor key' -l ledger -x -a '(__fish_complete_directories)' -d 'An absolute path, git+REMOTE, s3://BUCKET/PREFIX or postgresql://USER@HOST/DB'
complete -c idemrun -n '__idemrun_in run batch status key' -l need-ledger -d 'Refuse a ledger that has no record and no mark from doctor'
complete -c idemrun -n '__idemrun_in run batch resolve key' -l id-regex -x -d 'Take the id from stdout: the first group, else the match'
complete -c idemrun -n '__idemrun_in run batch resolve key' -l id-json -x -d 'Take the id from JSON on stdout'
complete -c idemrun -n '__idemrun_in run batch key' -l keep-output -x -d 'Keep stdout for replay if it fits: 64K, or up to 4M'
complete -c idemrun -n '__idemrun_in run batch key' -l no-evidence -d 'Do not keep a failed attempt'\''s directory and last output'
complete -c idemrun -n '__idemrun_in run batch key' -l keep-command -d 'Store the arguments, not only their fingerprint'
complete -c idemrun -n '__idemrun_in run batch resolve key' -l note -x -d 'Stored, and shown to whoever has to recover'
complete -c idemrun -n '__idemrun_in run batch key' -l strict -d 'Refuse a key that was done with different arguments'
complete -c idemrun -n '__idemrun_in run batch key' -l accept-changes -d 'Let done keys take on their present command, row and input'
complete -c idemrun -n '__idemrun_in run batch key' -l mark-applied -d 'For psql under --auto: write the witness, and run no SQL'
complete -c idemrun -n '__idemrun_in run batch key' -l quiet -s q -d 'No notices'
complete -c idemrun -n '__idemrun_in run batch key' -l no-replay -d 'Print no stdout on a skip'
complete -c idemrun -n '__idemrun_in run batch key' -l print-id -d 'Print the id in place of the command'\''s stdout'
complete -c idemrun -n '__idemrun_in run key' -l json -d 'Print one JSON object in place of the command'\''s stdout'
complete -c idemrun -n '__idemrun_in run key' -l skip-exit -x -d 'Exit N, not 0, on a skip'
complete -c idemrun -n '__idemrun_in run key' -l github -d 'Write status and id to $GITHUB_OUTPUT; annotate trouble'
complete -c idemrun -n '__idemrun_in run batch key' -l dry-run -s n -d 'Ask the check and show the decision; run nothing'
complete -c idemrun -n '__idemrun_in run batch guard mcp status show log resolve prune doctor copy key contains' -l help -s h -d 'Show the usage'
complete -c idemrun -n '__idemrun_in batch' -l from -r -F -d 'Read the items, one a line; - is stdin'
complete -c idemrun -n '__idemrun_in batch' -l null -s 0 -d 'Items in that file end with NUL'
complete -c idemrun -n '__idemrun_in batch' -l rows -r -F -d 'Read CSV, TSV or JSON rows, and fill in {column}; - is stdin'
complete -c idemrun -n '__idemrun_in batch' -l format -x -a 'csv json jsonl' -d 'Read the rows as csv, json or jsonl, whatever the file is called'
complete -c idemrun -n '__idemrun_in batch' -l columns -x -d 'Name the columns of a CSV file that has no header: email,amount'
complete -c idemrun -n '__idemrun_in batch' -l encoding -x -d 'The encoding of the items or rows'
complete -c idemrun -n '__idemrun_in batch' -l plan -r -F -d 'Run the steps of a YAML plan'
complete -c idemrun -n '__idemrun_in batch' -l var -x -d 'Set a variable of the plan'
complete -c idemrun -n '__idemrun_in batch' -l delay -x -d 'Pause between items that ran'
complete -c idemrun -n '__idemrun_in batch' -l keep-going -d 'Go past items that failed with no effect'
complete -c idemrun -n '__idemrun_in batch' -l report -r -F -d 'Write each item'\''s key, status and id, as CSV or JSON Lines'
complete -c idemrun -n '__idemrun_in batch' -l json -d 'Print one JSON object for each item'
complete -c idemrun -n '__idemrun_in guard mcp' -l task -x -d 'The same for every restart'
complete -c idemrun -n '__idemrun_in guard' -l once -x -a 'gh-pr-create gh-issue-create gh-pr-comment gh-issue-comment gh-pr-review gh-release-create npm-publish twine-upload sendmail mail psql git-new-branch url' -d 'Allow this rule one action for the task, however it is worded'
complete -c idemrun -n '__idemrun_in guard' -l serial -d 'While a call is in doubt, start no other new call under its rule'
complete -c idemrun -n '__idemrun_in guard' -l url -x -d 'Guard POSTs by curl and gh api to these URLs'
complete -c idemrun -n '__idemrun_in guard' -l list -d 'Show the rules in force, and run nothing'
complete -c idemrun -n '__idemrun_in mcp' -l tool -x -d 'Guard the tools with such a name'
complete -c idemrun -n '__idemrun_in mcp' -l once -x -d 'Allow this tool one call for the whole task'
complete -c idemrun -n '__idemrun_in mcp' -l rules -r -F -d 'Give tools an identity or a check, in rules with `tool:`'
complete -c idemrun -n '__idemrun_in mcp' -l list -d 'Show the server'\''s tools with their hints, and call none'
complete -c idemrun -n '__idemrun_in status' -l all -d 'List settled keys too'
complete -c idemrun -n '__idemrun_in status log prune' -l match -x -d 'Only the keys that match, as '\''report-*'\'''
complete -c idemrun -n '__idemrun_in status show' -l no-wait -d 'Never watch a lease: another host'\''s attempt counts as running'
complete -c idemrun -n '__idemrun_in status' -l json -d 'Print totals and records as JSON'
complete -c idemrun -n '__idemrun_in status' -l prometheus -d 'Print metrics for a textfile collector, and exit 0'
complete -c idemrun -n '__idemrun_in status' -l max-age -x -d 'A key that has been running for longer needs attention'
complete -c idemrun -n '__idemrun_in status' -l failed -d 'A key whose last attempt had no effect needs attention'
complete -c idemrun -n '__idemrun_in status' -l expect -x -a '(__idemrun_keys)' -d 'This key needs attention unless it is done'
complete -c idemrun -n '__idemrun_in status' -l per -x -a 'hour day week month' -d 'Append the hour, day, week or month to each expected key'
complete -c idemrun -n '__idemrun_in status' -l grace -x -d 'With --per, expect the period that it was this long ago'
complete -c idemrun -n '__idemrun_in show' -l json -d 'Print the record as JSON'
complete -c idemrun -n '__idemrun_in log' -l since -x -d 'Only events that are at most this old'
complete -c idemrun -n '__idemrun_in log' -l json -d 'Print one JSON object for each event'
complete -c idemrun -n '__idemrun_in resolve' -l done -d 'The effect happened'
complete -c idemrun -n '__idemrun_in resolve' -l id -x -d 'With --done, the effect'\''s remote id'
complete -c idemrun -n '__idemrun_in resolve' -l accept-published -d 'With --done: what the registry holds counts, though its bytes differ'
complete -c idemrun -n '__idemrun_in resolve' -l not-done -d 'It did not happen, so the command may run again'
complete -c idemrun -n '__idemrun_in resolve' -l force -d 'Also with no record, a damaged or done one, or an attempt that is alive'
complete -c idemrun -n '__idemrun_in resolve' -l match -x -d 'In place of a key: list every key in doubt that matches'
complete -c idemrun -n '__idemrun_in resolve' -l apply -d 'With --match, settle them'
complete -c idemrun -n '__idemrun_in prune' -l older-than -x -d 'Settled longer ago than this'
complete -c idemrun -n '__idemrun_in prune' -l apply -d 'Remove them'
complete -c idemrun -n '__idemrun_in copy' -l from -x -a '(__fish_complete_directories)' -d 'The ledger to read'
complete -c idemrun -n '__idemrun_in copy' -l to -x -a '(__fish_complete_directories)' -d 'The ledger to add to'
complete -c idemrun -n '__idemrun_in contains' -l count -d 'Print the number of copies'
complete -c idemrun -n '__idemrun_in contains' -l file -r -F -d 'Take the text from a file'
# end
