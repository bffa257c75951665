# Shortens the output of "go test -v" to a line per package and per skipped test, with its reason.
# A package that fails keeps all of its output.
/^=== /           { running = $3; next }
/^ *--- PASS/     { passed++; next }
/^ *--- SKIP/     { skipped++; reason = said[$3]; sub(/^ *[^ ]+: /, "", reason); print "--- SKIP:", $3 ":", reason; next }
/^ok[ \t]/        { print; held = 0; fflush(); next }
/^\?[ \t]/        { next }
/^FAIL[ \t]/      { flush(); print; fflush(); next }
/^PASS$/          { next }
/^ *--- FAIL/     { failed++ }
/^ +[^ ]+\.go:/   { said[running] = $0 }
                  { lines[held++] = $0 }
END               { flush(); printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }

function flush(  i) {
	for (i = 0; i < held; i++) print lines[i]
	held = 0
}
