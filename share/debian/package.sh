#!/usr/bin/env bash
# package.sh BUILD OUT: packs a finished meson build as OUT/looplag_VERSION_ARCH.deb, and prints that path.
set -euo pipefail
umask 022
here=$(dirname "$(realpath "$0")")
build=$(realpath "${1:?give the build directory}")
out=$(realpath "${2:?give the directory for the package}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/looplag

meson install -C "$build" --destdir "$root" --no-rebuild --strip --quiet >&2
program=$(find "$root" -path '*/bin/looplag')
prefix=${program%/bin/looplag}
gzip -9n "$prefix/share/man/man1/looplag.1"
install -Dm644 "$here/../../LICENSE" "$prefix/share/doc/looplag/copyright"
install -m644 "$here"/../../docs/*.{md,png} "$prefix/share/doc/looplag/"

# dpkg-shlibdeps insists on a source package around it.
mkdir "$root/DEBIAN"
printf 'Source: looplag\n\nPackage: looplag\nArchitecture: any\n' >"$work/debian/control"
depends=$(cd "$work" && dpkg-shlibdeps -O "$program")
version=$("$program" --version)
architecture=$(dpkg --print-architecture)
size_kib=$(du -sk "$root" | cut -f1)

sed -e "s/@VERSION@/${version#looplag }/" -e "s/@ARCHITECTURE@/$architecture/" -e "s/@SIZE@/$size_kib/" \
    -e "s/@DEPENDS@/${depends#shlibs:Depends=}/" "$here/control" >"$root/DEBIAN/control"
(cd "$root" && find . -path ./DEBIAN -prune -o -type f -printf '%P\0' | sort -z | xargs -0 md5sum) \
    >"$root/DEBIAN/md5sums"

package=$out/looplag_${version#looplag }_$architecture.deb
dpkg-deb --root-owner-group -Zgzip --build "$root" "$package" >/dev/null
echo "$package"
