# shellcheck shell=bash
# Completion for fleetbw. It reads the program's own help, so it cannot fall behind.

_fleetbw() {
    local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} help value words=''
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        words="$("$program" --help | sed -n 's/^  \([a-z]\{1,\}\) .*/\1/p') --help --version"
    else
        # The shell splits --name=value into three words.
        [[ $word != = ]] || word=''
        [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
        help=$("$program" "$command" --help 2>/dev/null) || return 0
        [[ ! $previous =~ ^--[a-z-]+$ ]] ||
            value=$(sed -n "s/^  $previous \([^ ]\{1,\}\).*/\1/p" <<<"$help")
        case $previous:${value:-}:$word in
        --tests:*) words=$("$program" tests | sed '1d; s/ .*//') ;;
        policy::[!-]* | policy::) words=check ;;
        *:[a-z]*\|*:*) words=${value//|/ } ;;
        *::-*) words="$(sed -n 's/^  \(--[a-z-]*\).*/\1/p' <<<"$help") --help" ;;
        esac
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _fleetbw fleetbw
