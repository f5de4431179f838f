# shellcheck shell=bash
# What the scripts share. They source it, and then stand at the top of the tree.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		die "'$*' needs root, and sudo is not installed: run this as root"
	fi
}

# configure_in DIRECTORY [OPTION...]: only once, since make keeps it up to date.
configure_in() {
	local directory=$1
	shift
	[[ -f configure && -f build-aux/install-sh ]] || autoreconf --install || return
	[[ -f $directory/Makefile ]] ||
		(mkdir -p "$directory" && cd "$directory" && ../configure --quiet "$@")
}

# make_in DIRECTORY [TARGET...]
make_in() {
	make --silent --jobs="$(nproc)" --directory="$1" "${@:2}"
}

# Where install-deps puts the tests' programs that it does not install as packages.
tools=${XDG_CACHE_HOME:-$HOME/.cache}/opscope-tests

# system_tests BUILD [OPTION...]: as root, they cover an ordinary user too. Without
# it, many are skipped.
system_tests() (
	as=as_root
	(as_root true) || as='command'
	# Root has another home, and must leave nothing in ours.
	cache=$(mktemp --directory)
	trap '$as rm -rf "$cache"' EXIT
	ln -s "$tools" "$cache"
	$as env XDG_CACHE_HOME="$cache" OPSCOPE_BUILD_DIR="$1" tests/system/run --quiet "${@:2}"
)

passed=0 failed=0 skipped=0

# count_tests COMMAND...: run it and add up its last line of totals. A command
# that fails without owning up to a failed test, or prints no totals, counts as one.
count_tests() {
	local log status=0 totals='([0-9]+) passed, ([0-9]+) failed, ([0-9]+) skipped$'
	log=$(mktemp)
	"$@" 2>&1 | tee "$log" || status=$?
	if [[ $(grep -aE "$totals" "$log" | tail -n 1) =~ $totals ]]; then
		passed=$((passed + BASH_REMATCH[1]))
		failed=$((failed + BASH_REMATCH[2]))
		skipped=$((skipped + BASH_REMATCH[3]))
		((status == 0 || BASH_REMATCH[2] > 0)) || failed=$((failed + 1))
	else
		failed=$((failed + 1))
	fi
	rm "$log"
}

count_on_its_own() {
	passed=0 failed=0 skipped=0
	renice -n 19 -p $BASHPID >/dev/null
	count_tests "$@"
	finish_tests
}

# in_spare_time COMMAND...: start it at the lowest priority, for count_spare_time.
spare_logs=()
in_spare_time() {
	spare_logs+=("$(mktemp)")
	count_on_its_own "$@" >"${spare_logs[-1]}" 2>&1 &
}

count_spare_time() {
	local spare_log
	wait
	for spare_log in "${spare_logs[@]}"; do
		count_tests cat "$spare_log"
		rm "$spare_log"
	done
	spare_logs=()
}

# count_all_tests BUILD: the unit tests run one at a time, beside the system tests.
count_all_tests() {
	count_tests system_tests "$1" -m alone
	in_spare_time "$1/unit-tests"
	count_tests system_tests "$1" -m "not alone" --dist=loadfile \
		--numprocesses="$(($(nproc) + 1))"
	count_spare_time
}

# Print the totals, and fail if any test did.
finish_tests() {
	echo "$passed passed, $failed failed, $skipped skipped"
	((failed == 0))
}
