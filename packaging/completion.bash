# shellcheck shell=bash
# Completes gpusonde from its own help, so that the two cannot differ.

_gpusonde() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices
  local command=("${COMP_WORDS[0]}")
  [[ ${COMP_WORDS[0]} == *check_gpusonde ]] || command+=("${COMP_WORDS[1]}")

  if [[ $COMP_CWORD == 1 && ${#command[@]} == 2 ]]; then
    choices=$("${COMP_WORDS[0]}" --help | sed -n 's/^  \([a-z-]*\)  .*/\1/p')
  elif [[ $word == -* ]]; then
    choices=$("${command[@]}" --help 2>/dev/null | sed -n 's/^  \(-., \)\{0,1\}\(--[a-z0-9-]*\).*/\2/p')
  elif [[ $before == --format ]]; then
    choices=$("${command[@]}" --format '?' 2>&1 </dev/null | sed -n 's/.*Choose from //p' | tr -d ,.)
  elif [[ $before == -H || $before == --hostname ]]; then
    choices=$(compgen -A hostname)
  else
    return # Files.
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _gpusonde gpusonde check_gpusonde
