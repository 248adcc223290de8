#compdef evenkeel
# Zsh completion for evenkeel. It reads the commands and options from --help.

local -a choices
if ((CURRENT == 2)); then
  choices=(${(f)"$($words[1] --help | sed -n '/^Example/q; s/^  \([a-z]*\)  */\1:/p')"})
  _describe command choices
elif [[ $PREFIX == -* ]]; then
  choices=(${(f)"$($words[1] $words[2] --help 2>/dev/null | sed -n 's/^  \(-., \|    \)\(--[a-z-]*\)\( [^ ]*\)\?  */\2:/p')"})
  _describe option choices
else
  case $CURRENT:$words[CURRENT-1] in
    *:--on) compadd cpu gpu opencl any ;;
    3:devices) compadd list probe drain resume ;;
    3:history) compadd export import prune ;;
    3:kernel) compadd features profile runs ;;
    3:model) compadd evaluate train predict use ;;
    3:cluster) compadd init invite revoke list slurm ;;
    3:wavelet) compadd forward inverse ;;
    *) _files ;;
  esac
fi
