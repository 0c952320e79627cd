#!/bin/sh
# Usage: embed.sh SYMBOL FILE...
# Prints C source for a table of struct fbw_asset that holds the files.
set -eu
symbol=$1
shift

echo '#include "common/asset.h"'
number=0
for file; do
    test -r "$file" || { echo "embed.sh: cannot read $file" >&2; exit 1; }
    echo "static const unsigned char file${number}[] = {"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '0};'
    number=$((number + 1))
done

echo "const struct fbw_asset ${symbol}[] = {"
number=0
for file; do
    echo "{\"${file##*/}\", (const char *)file$number, sizeof file$number - 1},"
    number=$((number + 1))
done
echo '{0}};'
