#compdef rankdiff
# zsh completion for rankdiff. The program knows its own commands and flags.
_rankdiff() {
  local line word
  local -a whole open
  for line in ${(f)"$(${~words[1]} --complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"}; do
    word=${line%%$'\t'*}
    if [[ $word == :files ]]; then
      compset -P '*='
      _files
      return
    elif [[ $word == */* ]]; then
      open+=("$word")
    else
      whole+=("${${line/$'\t'/:}%:}")
    fi
  done
  compadd -S '' -a open || _describe rankdiff whole
}

if [[ $funcstack[1] == _rankdiff ]]; then
  _rankdiff "$@"
else
  compdef _rankdiff rankdiff
fi
