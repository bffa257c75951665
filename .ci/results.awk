# Shortens the output of "go test -v" to a line per package and per skipped test.
# A package that fails keeps all of its output.
/^=== /           { next }
/^ *--- PASS/     { passed++; last = ""; next }
/^ *--- SKIP/     { skipped++; sub(/^ */, "", last); print $0, last; last = ""; next }
/^ok[ \t]/        { print; held = 0; fflush(); next }
/^\?[ \t]/        { next }
/^FAIL[ \t]/      { flush(); print; fflush(); next }
/^PASS$/          { next }
/^ *--- FAIL/     { failed++ }
                  { lines[held++] = last = $0 }
END               { flush(); printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }

function flush(  i) {
	for (i = 0; i < held; i++) print lines[i]
	held = 0
}
