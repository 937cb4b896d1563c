# Completion for bash, with bash-completion. cmds/complete.c describes what tracery answers.
# shellcheck shell=bash

_tracery() {
	# shellcheck disable=SC2034 # _init_completion sets all four
	local cur prev words cword kind word
	_init_completion -n '=:@' || return

	{
		read -r kind
		while IFS=$'\t' read -r word _; do COMPREPLY+=("$word"); done
	} < <(printf '%s\0' "${words[@]:1:cword-1}" "$cur" | "${1/#\~\//$HOME/}" help __complete 2>/dev/null)

	[[ $cur != --*=* ]] || cur=${cur#*=}
	case $kind in
	files) _filedir ;;
	directories) _filedir -d ;;
	programs)
		compopt -o filenames
		mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -c -- "$cur")
		[[ $cur != [.~]* && $cur != */* ]] || _filedir -d
		;;
	esac
	[[ ${COMPREPLY[*]} != *: ]] || compopt -o nospace
}

complete -F _tracery tracery
