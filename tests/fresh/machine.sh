# shellcheck shell=bash
# New Debian machines, as folders in $work. They hold the base system and sudo.

release=${FRESH_RELEASE:-bookworm}
work=${FRESH_DIR:-$PWD/build-fresh}

# The host's sources for this release, as lines of a sources.list.
debian_sources() {
	# shellcheck disable=SC2016 # apt expands them
	apt-get indextargets --format 'deb $(REPO_URI) $(CODENAME) main' \
		'Origin: Debian' 'Identifier: Packages' 'Component: main' |
		grep -E " $release(-updates|-security)? " | sort -u
}

# enter MACHINE USER COMMAND...: in the user's home, with a new login's environment.
# Unlike chroot, pivot_root leaves programs free to make namespaces of their own.
enter() {
	local root=$work/$1 user=$2 name passed_on=()
	shift 2
	for name in http_proxy https_proxy no_proxy CFLAGS; do
		[[ ! -v $name ]] || passed_on+=("$name=${!name}")
	done
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --mount --propagation=private sh -ec '
		mount --bind "$0" "$0" && cd "$0"
		mount -t proc proc proc
		mount --rbind /sys sys
		mount --rbind /dev dev
		mount -t tmpfs -o mode=755 run run
		mount --bind ../debs var/cache/apt/archives
		pivot_root . mnt && hash -r && umount --lazy /mnt
		exec "$@"' "$root" \
		env --ignore-environment /usr/sbin/runuser --login "$user" \
		--command "exec env ${passed_on[*]@Q} ${*@Q}"
}

configure_base() {
	local etc=$work/base/etc
	debian_sources >"$etc/apt/sources.list"
	apt-config dump Acquire::http Acquire::https >"$etc/apt/apt.conf.d/90host"
	printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$work/base/usr/sbin/policy-rc.d"
	echo force-unsafe-io >"$etc/dpkg/dpkg.cfg.d/disposable"
	echo "127.0.0.1 localhost $(uname --nodename)" >"$etc/hosts"
	enter base root apt-get -qq update
	enter base root apt-get -qq install --no-install-recommends sudo
	enter base root useradd --create-home --shell /bin/bash user
	printf '%s\n' 'user ALL=(ALL:ALL) NOPASSWD: ALL' \
		'Defaults env_keep += "http_proxy https_proxy no_proxy"' |
		install --mode=440 /dev/stdin "$etc/sudoers.d/user"
}

make_pristine() {
	local mirror
	mirror=$(debian_sources | awk -v name="$release" '$3 == name { print $2; exit }')
	[[ $mirror ]] || die "apt knows no source for $release: add one, and run apt-get update"
	mkdir -p "$work/debs"
	rm -rf --one-file-system "$work/base"
	unshare --mount debootstrap --variant=minbase --cache-dir="$work/debs" \
		"$release" "$work/base" "$mirror"
	configure_base
	pack_base
}

pack_base() {
	tar --create --numeric-owner --file="$work/pristine.part" --directory="$work/base" .
	mv "$work/pristine.part" "$work/pristine.tar"
	rm -rf --one-file-system "$work/base"
}

# new_machine NAME: it takes the place of any of that name.
new_machine() {
	[[ -f $work/pristine.tar ]] || make_pristine
	rm -rf --one-file-system "${work:?}/$1"
	mkdir "$work/$1"
	tar --extract --numeric-owner --file="$work/pristine.tar" --directory="$work/$1"
}

# clone MACHINE USER: the last commit, as ~/opscope. The machine needs no git for it.
clone() {
	local home=$work/$1/home/$2
	[[ $2 != root ]] || home=$work/$1/root
	rm -rf "$home/opscope"
	git clone --quiet "file://$PWD" "$home/opscope"
	chown -R --reference="$home" "$home/opscope"
}
