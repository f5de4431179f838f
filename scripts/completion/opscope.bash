# shellcheck shell=bash
# Completion for all of opscope's programs. Options, and the words that an option
# accepts, are read from the program's --help. It needs bash-completion, whose
# _init_completion sets cur, words and cword.

# Print "SHORT|LONG|ARGUMENT|DESCRIPTION" for each option in popt's help.
# ARGUMENT starts with [ where it may be left out.
_opscope_parse_help() {
	awk '
	function finish() { if (row) print row; row = "" }
	match($0, /^  (-., |    )--[a-z0-9-]+/) {
		finish()
		rest = substr($0, RLENGTH + 1)
		row = (/^  -/ ? substr($0, 3, 2) : "") "|" substr($0, 7, RLENGTH - 6) "|"
		if (match(rest, /^(\[?=| )[^ ]+/)) {
			row = row (rest ~ /^\[/ ? "[" : "") substr(rest, 2, RLENGTH - 1)
			rest = substr(rest, RLENGTH + 1)
		}
		sub(/^ +/, "", rest)
		row = row "|" rest
		next
	}
	row && sub(/^ +/, " ") { row = row $0; next }
	{ finish() }
	END { finish() }'
}

# Set option, argument and description to those of the option spelled $1.
_opscope_look_up() {
	local short
	while IFS='|' read -r short option argument description; do
		[[ $1 == "$short" || $1 == "$option" ]] && return
	done <<<"$options"
	return 1
}

# Offer those lines of the input that start like the current word. Names of
# sessions and processes come from others, so nothing may expand them.
_opscope_offer() {
	local line
	while IFS= read -r line; do
		[[ $line && $line == "$cur"* ]] || continue
		printf -v line %q "$line"
		COMPREPLY+=("$line")
	done
}

# Complete the last item of a list from what a command prints.
_opscope_offer_item() {
	local head=${cur%"${cur##*,}"} cur=${cur##*,}
	_opscope_offer < <("$@" 2>/dev/null)
	# bash replaces only what follows the last colon.
	local typed=${cur%"${cur##*:}"}
	COMPREPLY=("${COMPREPLY[@]#"$typed"}")
	[[ $typed ]] || COMPREPLY=("${COMPREPLY[@]/#/"${head##*:}"}")
}

# The words of a description such as "sum over a, b (default) or c".
_opscope_choices() {
	sed -E 's/ *\([^)]*\)//g; s/\[[^]]*\]//g; s/:[A-Z]+//g' <<<"$description" |
		grep -oE '[a-z][a-z0-9-]*(, [a-z0-9-]+)+(,| or) [a-z0-9-]+($|;)' |
		sed 's/ or / /; s/[,;]//g' | tr ' ' '\n'
}

_opscope_events() {
	if [[ $cur == *:* ]]; then
		ophelp --tracepoints
	else
		ophelp | sed -n '/not on this machine/d; s/^\([^[:space:]]*\): (counter.*/\1/p'
	fi
}

_opscope_sessions() {
	local i dir=/var/lib/oprofile
	[[ -d oprofile_data ]] && dir=oprofile_data
	for ((i = 1; i < ${#words[@]}; i++)); do
		case ${words[i]} in
		--history) dir=/var/lib/opscope ;;
		--session-dir) dir=${words[i + 1]-} ;;
		--session-dir=*) dir=${words[i]#*=} ;;
		esac
	done
	find "${dir/#\~/$HOME}/samples/" -mindepth 1 -maxdepth 1 -type d \
		-name '[!.]*' -printf '%f\n'
}

_opscope_cgroups() {
	find /sys/fs/cgroup -mindepth 1 -type d -printf "$1/%P\n"
}

_opscope_value() {
	case $option in
	--event | --events) _opscope_offer_item _opscope_events ;;
	--cgroup) _opscope_offer_item _opscope_cgroups /sys/fs/cgroup ;;
	--pid | --process-list) _opscope_offer_item pgrep '' ;;
	--group) _opscope_offer < <(compgen -g) ;;
	--user) _opscope_offer < <(compgen -u) ;;
	--image) _filedir ;;
	--session) _opscope_offer < <(_opscope_sessions 2>/dev/null) ;;
	*)
		case $argument in
		DIR | DIRS) _filedir -d ;;
		FILE | PATH) _filedir ;;
		*) _opscope_offer_item _opscope_choices ;;
		esac
		;;
	esac
}

_opscope_specification() {
	if [[ $cur != *:* && ($cur == .* || $cur == */*) ]]; then
		_filedir # a binary
		return
	elif [[ $cur != *:* ]]; then
		_opscope_offer < <(tr ' ' '\n' <<<'@TAGS@')
		compopt -o nospace
		return
	fi
	local tag=${cur%%:*} cur=${cur#*:}
	case $tag in
	session | session-exclude) _opscope_offer_item _opscope_sessions ;;
	event) _opscope_offer_item _opscope_events ;;
	comm) _opscope_offer_item ps -eo comm= ;;
	cgroup) _opscope_offer_item _opscope_cgroups '' ;;
	archive) _filedir -d ;;
	image | lib-image | image-exclude) _filedir ;;
	esac
}

_opscope_option() {
	_opscope_offer < <(awk -F'|' '{ print $2 ($3 ~ /^[^[]/ ? "=" : "") }' <<<"$options")
	[[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
}

# Whether the word $1 is an option that takes the next word as its value, as
# --events and -ge do.
_opscope_takes_next() {
	local word=$1
	if [[ $word == -[!-]* ]]; then
		while ((${#word} > 2)); do
			_opscope_look_up "${word:0:2}" && [[ ! $argument ]] || return
			word=-${word:2}
		done
	fi
	[[ $word == -?* ]] && _opscope_look_up "$word" && [[ $argument == [!\[]* ]]
}

# Complete the command that starts at words[$1]. _command_offset counts words as
# bash splits them, at = and : too.
_opscope_command() {
	local IFS='' before index=0
	before=${words[*]:0:$1}
	while [[ $before ]] && ((index < COMP_CWORD)); do
		before=${before#"${COMP_WORDS[index++]}"}
	done
	unset IFS
	_command_offset "$index"
}

_opscope() {
	# shellcheck disable=SC2034 # _init_completion sets prev too
	local cur prev words cword
	_init_completion -n =: || return
	local help usage options option argument description i first=1
	help=$("${1/#\~/$HOME}" --help 2>&1)
	if [[ $help == *" COMMAND --help'"* ]]; then
		if ((cword == 1)); then
			_opscope_offer < <(sed -n '/^Examples/,$!s/^  \([a-z]\+\) .*/\1/p; $a --help' <<<"$help")
			return
		fi
		help=$("${1/#\~/$HOME}" "${words[first++]}" --help 2>&1)
	fi
	usage=${help%%$'\n'*}
	options=$(_opscope_parse_help <<<"$help")

	for ((i = first; i < cword; i++)); do
		if _opscope_takes_next "${words[i]}"; then
			((++i < cword)) && continue
			_opscope_value
			return
		elif [[ ${words[i - 1]} == @(-V|--verbose) && ${words[i]} == all ]]; then
			continue
		elif [[ $usage == *COMMAND* && ${words[i]} == -- ]]; then
			_opscope_command $((i + 1))
			return
		elif [[ $usage == *'] COMMAND'* && ${words[i]} != -* ]]; then
			_opscope_command "$i"
			return
		fi
	done

	if [[ $cur == --*=* ]]; then
		_opscope_look_up "${cur%%=*}" && cur=${cur#*=} && _opscope_value
	elif [[ $cur == -* ]]; then
		_opscope_option
	else
		case $usage in
		*'] COMMAND'*) _opscope_command "$cword" ;;
		*SPECIFICATION*) _opscope_specification ;;
		*EVENT*) _opscope_offer_item _opscope_events ;;
		*FILE* | *DIR*) _filedir ;;
		*) _opscope_option ;;
		esac
	fi
}

complete -F _opscope @PROGRAMS@
