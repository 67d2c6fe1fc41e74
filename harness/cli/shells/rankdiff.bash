# bash completion for rankdiff. The program knows its own commands and flags.
_rankdiff() {
  # bash breaks words at = and :, so the line is split anew, and each answer cut to the part that bash replaces.
  local line=${COMP_LINE:0:COMP_POINT} words word
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=("")
  local settled=${words[-1]%"$2"}
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    if [[ $word == :files ]]; then
      compopt -o default 2>/dev/null
    else
      COMPREPLY+=("${word#"$settled"}")
      [[ $word == *= || $word == */* ]] && compopt -o nospace 2>/dev/null
    fi
  done < <("${1/#\~/$HOME}" --complete "${words[@]:1}" 2>/dev/null)
  return 0
}
complete -F _rankdiff rankdiff
