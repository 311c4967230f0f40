# shellcheck shell=bash
# Completion for sandglass. It asks the program itself for its commands, flags and names.

_sandglass_names() {
  "$1" list "$2" 2>/dev/null | awk 'NR > 1 { print $1 }'
}

_sandglass() {
  local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} words
  case $previous in
    --provider | --profile | --fault | --invariant | --caller) words=$(_sandglass_names "$program" "${previous#--}s") ;;
    --strategy) words=$(_sandglass_names "$program" strategies) ;;
    --without) words=$(_sandglass_names "$program" guards) ;;
    --with) words="all $(_sandglass_names "$program" fixes)" ;;
    --backend) words="docker provisioner" ;;
    --preempt) words="none locks lines" ;;
    --format)
      words="text markdown html junit github json"
      [[ $command != export ]] || words="pytest issue"
      ;;
    *)
      if ((COMP_CWORD == 1)); then
        words=$("$program" --help | awk '/^  [a-z]/ { print $1 }')
      elif [[ $word == -* ]]; then
        words=$("$program" "$command" --help 2>/dev/null | awk '/^  --/ { print $1 }')
      elif [[ $command == list ]]; then
        words="providers scenarios invariants faults events profiles strategies guards fixes callers known"
      elif [[ $command == run && $previous != --* ]]; then
        words=$(_sandglass_names "$program" scenarios)
      fi
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _sandglass sandglass
