# shellcheck shell=bash
# Completion for squall. Commands, options, their values, features and scenarios come from the program itself.

_squall_names() {
    "$1" "$2" 2>/dev/null | awk '/^[a-z]/ { print $1 }'
}

_squall() {
    local program=${1/#\~/$HOME} word=$2 before=$3 command=${COMP_WORDS[1]} help value words=
    # Bash splits --name=value at the sign.
    if [[ $before == = ]]; then
        before=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        words="help $("$program" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')"
    else
        help=$("$program" "$command" --help 2>/dev/null)
        # The placeholder of the option before the cursor, from a line such as "  -i, --install=DIR  ...".
        # A line that ends in "a, b or c" gives "a|b|c" instead.
        value=$(awk -v option="$before" '/^  -/ {
            split($1 ~ /,$/ ? $2 : $1, long, "=")
            if ($1 != option "," && long[1] != option) next
            if (long[2] != "" && match($0, /([a-z]+, )*[a-z]+ or [a-z]+$/)) {
                long[2] = substr($0, RSTART)
                gsub(/, | or /, "|", long[2])
            }
            print long[2]
        }' <<<"$help")
        if [[ $value == *'|'* ]]; then
            words=${value//|/ }
        elif [[ $value == FEATURE ]]; then
            words=$(_squall_names "$program" features)
        elif [[ -z $value && $word == -* ]]; then
            words=$(grep -oE '^  (-., )?--[a-z-]+' <<<"$help" | grep -oE -- '--[a-z-]+')
        elif [[ -z $value && $command =~ ^(run|submit|vars|scenarios)$ ]]; then
            words=$(_squall_names "$program" scenarios)
            [[ $command =~ ^(run|submit)$ ]] && words+=" all"
        fi
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _squall squall
