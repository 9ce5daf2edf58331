#!/usr/bin/env bash
# Builds the example against both libraries, runs its kernel, and checks what the shared library exports.
set -euo pipefail
cd "$(dirname "$0")/../.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cargo build -p wavefold-c -p wavefold
built=${CARGO_TARGET_DIR:-target}/debug
compile=(cc -std=c11 -Wall -Wextra -Werror -I bindings/c/include bindings/c/example.c)
"${compile[@]}" "$built/libwavefold.a" -lm -o "$scratch/static"
"${compile[@]}" -L "$built" -lwavefold -o "$scratch/shared"

"$scratch/static" gfx1100 >"$scratch/answer.hsaco"
LD_LIBRARY_PATH=$built "$scratch/shared" gfx1100 | cmp - "$scratch/answer.hsaco"
"$built/wavefold" run "$scratch/answer.hsaco" - <<'END'
{"runs": [{"name": "answer", "kernel": "answer", "grid": [1, 1, 1], "block": [1, 1, 1],
           "args": [{"buffer": {"size": 4, "type": "u32", "expect": {"hex": "2a000000"}}}]}]}
END
if "$scratch/static" gfx999 2>"$scratch/error"; then exit 1; fi
grep -q 'unknown target `gfx999`' "$scratch/error"

exported=$(nm -D --defined-only --format=just-symbols "$built/libwavefold.so" | sort)
diff <(echo "$exported") <(grep -o 'wavefold_[a-z_]*(' bindings/c/include/wavefold.h | tr -d '(' | sort)
