#!/bin/sh
# Usage: bundle.sh FOLDER FILE...
# Joins the page's style sheets and modules into FOLDER/page.css and FOLDER/page.js, and writes the
# content security policy that admits just those two into FOLDER/policy.txt.
# The modules end up in one scope, so their top-level names must differ.
set -eu
out=$1
shift

mkdir -p "$out"
: >"$out/page.css"
: >"$out/page.js"
for file; do
    case $file in
    *.css) cat "$file" >>"$out/page.css" ;;
    *.js) sed -e '/^import .*;$/d' -e '/^import /,/;$/d' -e 's/^export //' "$file" >>"$out/page.js" ;;
    esac
done

digest() {
    env printf "$(sha256sum <"$1" | cut -c1-64 | sed 's/../\\x&/g')" | base64
}
printf '%s' "default-src 'none'; script-src 'sha256-$(digest "$out/page.js")'; \
style-src 'sha256-$(digest "$out/page.css")'; img-src data:; connect-src 'self'; \
base-uri 'none'; form-action 'none'" >"$out/policy.txt"
