#compdef gpusonde check_gpusonde
# Completes gpusonde from its own help, so that the two cannot differ.

local -a command=($words[1]) choices
[[ $service == check_gpusonde ]] || command+=($words[2])

if (( CURRENT == 2 && $#command == 2 )); then
  choices=(${(f)"$($words[1] --help | sed -n 's/^  \([a-z-]*\)   */\1:/p')"})
  _describe command choices
elif [[ $PREFIX == -* ]]; then
  choices=(${(f)"$($command --help 2>/dev/null |
    sed -n 's/^  \(-., \)\{0,1\}\(--[a-z0-9-]*\) \{0,1\}[^ ]* */\2:/p')"})
  _describe option choices
elif [[ $words[CURRENT-1] == --format ]]; then
  compadd -- $($command --format '?' 2>&1 </dev/null | sed -n 's/.*Choose from //p' | tr -d ,.)
elif [[ $words[CURRENT-1] == (-H|--hostname) ]]; then
  _hosts
else
  _alternative 'hosts:host:_hosts' 'files:file:_files'
fi
