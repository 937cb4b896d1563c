#compdef tracery
# Completion for zsh. cmds/complete.c describes what tracery answers.

local -a answer offers expl
answer=("${(@f)$(printf '%s\0' "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" |
	${(Q)~words[1]} help __complete 2>/dev/null)}")
offers=(${${${answer[2,-1]//:/\\:}%$'\t'}/$'\t'/:})

compset -P 1 '--*='
case $answer[1] in
files) _files ;;
directories) _files -/ ;;
programs) _command_names -e ;;
*) _describe tracery offers ;;
esac
