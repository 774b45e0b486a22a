# shellcheck shell=bash
# Bash completion for sumac. It reads commands, flags and keys from --help, so it knows those of
# whichever sumac is being run. Needs the package bash-completion.

# Adds the lines of standard input that start with the prefix. Nothing in them is expanded.
_sumac_offer() {
    local line
    while IFS= read -r line; do
        [[ $line != "$1"* ]] || COMPREPLY+=("$line")
    done
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
}

_sumac_help() {
    LC_ALL=C "$sumac" "$@" --help 2>/dev/null
}

_sumac_commands() {
    _sumac_help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p'
}

# What the help calls the value of a flag, such as FILE; nothing if it takes none.
_sumac_value_name() {
    awk -v flag="$1" '/^  -/ {
        split($1 ~ /,$/ ? $2 : $1, long, "=")
        if ($1 == flag "," || long[1] == flag) print long[2]
    }' <<<"$help"
}

_sumac_setting() {
    local key=${cur%%=*} form
    if [[ $cur != *=* ]]; then
        _sumac_offer "$cur" < <(sed -n '/^Keys/,$s/^  \([a-z_]\+\) .*/\1=/p' <<<"$help")
        return
    fi
    cur=${cur#*=}
    form=$(awk -v key="$key" 'found { print; exit } { found = $1 == key }' <<<"$help")
    if [[ $form == *"file name"* ]]; then
        _filedir
    elif [[ $form =~ \(([a-z0-9|]+)[\;\)] ]]; then
        _sumac_offer "$cur" < <(tr '|' '\n' <<<"${BASH_REMATCH[1]}")
    fi
}

_sumac_value() {
    case $1 in
    KEY) _sumac_setting ;;
    FILE) _filedir ;;
    DIR*) _filedir -d ;;
    FORMAT | VIEW)
        _sumac_offer "$cur" < <(sed -n "s/.*=$1  *//p" <<<"$help" | grep -oE '[a-z]+' |
            grep -vx or)
        ;;
    esac
}

# Hands the words from this index on to the completion of the program being run. That counts in
# COMP_WORDS, which is also split at '=' and ':'.
_sumac_program() {
    local IFS='' taken='' offset=0
    local before="${words[*]:0:$1}"
    while ((${#taken} < ${#before})); do taken+=${COMP_WORDS[offset++]}; done
    IFS=$' \t\n'
    _command_offset "$offset"
}

_sumac_operand() {
    local usage pid_position=0
    usage=$(sed -n 2p <<<"$help")
    [[ $usage != *LEVEL* && $usage != *WHERE* && $usage != *KEY* ]] || pid_position=1
    if (($1 < pid_position)); then
        _sumac_offer "$cur" < <(sed -n 's/^  \([a-z]\+\)  .*/\1/p' <<<"$help")
    elif [[ $usage == *PID* ]] && (($1 == pid_position)); then
        _sumac_offer "$cur" < <("$sumac" ps 2>/dev/null | awk '$1 ~ /^[0-9]+$/ { print $1 }')
    fi
    [[ $usage != *FILE* && $usage != *SNAPSHOT* ]] || _filedir
}

_sumac() {
    local cur prev words cword split sumac=$1 help i operands=0 flags=true
    _init_completion -s -n : || return
    __expand_tilde_by_ref sumac
    if ((cword == 1)) || [[ ${words[1]} == help ]]; then
        ((cword > 2)) || _sumac_offer "$cur" < <(_sumac_commands)
        ((cword > 1)) || _sumac_offer "$cur" < <(printf '%s\n' help --help --version)
        return
    fi

    help=$(_sumac_help "${words[1]}")
    for ((i = 2; i <= cword; i++)); do
        if $flags && [[ ${words[i]} == -* ]]; then
            ((i < cword)) || break
            [[ ${words[i]} != -- ]] || flags=false
            [[ -z $(_sumac_value_name "${words[i]}") ]] || ((++i < cword)) || split=true
        elif [[ ${words[1]} == run ]] || { [[ ${words[1]} == hunt ]] && ! $flags; }; then
            _sumac_program "$i"
            return
        elif ((i < cword)); then
            ((++operands))
        fi
    done

    if [[ $split == true ]]; then
        _sumac_value "$(_sumac_value_name "$prev")"
    elif $flags && [[ $cur == -* ]]; then
        _sumac_offer "$cur" < <(sed -n 's/^  \(-., \)\?\(--[a-z-]*=\?\).*/\2/p' <<<"$help")
    else
        _sumac_operand "$operands"
    fi
}

complete -F _sumac sumac
