# bash completion for looplag. Commands and options are read from --help, so they match the installed version.

_looplag_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]}")
}

_looplag_pids() {
    local pids=(/proc/[0-9]*)
    _looplag_offer -W "${pids[*]#/proc/}"
}

# With nothing offered, bash falls back to file names.
_looplag() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 commands command=watch help i
    COMPREPLY=()
    for ((i = 1; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            ((i + 1 < COMP_CWORD)) || _looplag_offer -c
            return 0
        fi
    done
    commands=$("$program" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
    ((COMP_CWORD > 1)) && grep -qxFe "${COMP_WORDS[1]}" <<<"$commands" && command=${COMP_WORDS[1]}
    help=$("$program" "$command" --help 2>/dev/null)

    if [[ $previous == --format || $previous == -f ]]; then
        _looplag_offer -W 'text json html folded pprof cpuprofile trace'
    elif [[ $previous == -p || $previous == --pid ]]; then
        _looplag_pids
    elif [[ $word == -* ]]; then
        _looplag_offer -W "$(sed -nE 's/^  (-., )?(--[a-z0-9-]+).*/\2/p' <<<"$help")"
        ((COMP_CWORD > 1)) || _looplag_offer -W --version
    elif ((COMP_CWORD == 1)); then
        if [[ $word == [0-9]* ]]; then _looplag_pids; else _looplag_offer -W "$commands"; fi
    elif [[ $word == [0-9]* && $previous != -* && $command != @(report|replay|diff) ]]; then
        _looplag_pids
    fi
    return 0
}

complete -o default -F _looplag looplag
