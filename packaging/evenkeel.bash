# Bash completion for evenkeel. It reads the commands and options from --help.
# shellcheck shell=bash

_evenkeel() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} choices=
  if ((COMP_CWORD == 1)); then
    choices=$("$1" --help | sed -n '/^Example/q; s/^  \([a-z]*\) .*/\1/p')
  elif [[ $word == -* ]]; then
    choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p')
  elif [[ $previous == --on ]]; then
    choices="cpu gpu opencl any"
  elif ((COMP_CWORD == 2)); then
    case $previous in
      devices) choices="list probe drain resume" ;;
      history) choices="export import prune" ;;
      kernel) choices="features profile runs" ;;
      model) choices="evaluate train predict use" ;;
      cluster) choices="init invite revoke list slurm" ;;
      shell) choices="bash zsh" ;;
      wavelet) choices="forward inverse" ;;
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _evenkeel evenkeel
