#!/bin/sh
# Installed as `tr` by ./configure --with-tr. Runs tracery when the first word is one of its
# commands, and the system's tr for anything else.

case ${1-} in
record | replay | live | report | graph | info | dump | tui | view | script | recv | help)
	self=$(command -p readlink -f -- "$0")
	exec "${self%/*}/tracery" "$@"
	;;
esac

# PATH may hold copies of this script, and the tr of a checkout, which is a link to tracery.
is_ours() {
	if [ -L "$1" ]; then
		case $(command -p readlink -f -- "$1") in */tracery) return 0 ;; esac
	fi
	{ read -r first && [ "$first" = '#!/bin/sh' ] && read -r second; } 2>/dev/null <"$1" || return 1
	[ "${second#*--with-tr}" != "$second" ]
}

rest=${PATH-}:/usr/bin:/bin:
while [ -n "$rest" ]; do
	directory=${rest%%:*}
	rest=${rest#*:}
	candidate=${directory:-.}/tr
	if [ -f "$candidate" ] && [ -x "$candidate" ] && ! is_ours "$candidate"; then
		exec "$candidate" "$@"
	fi
done
echo "tr: cannot find the system's tr; install coreutils" >&2
exit 127
