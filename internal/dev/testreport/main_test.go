package main

import (
	"strings"
	"testing"
)

func TestFailuresAndSkipsAreShownAndPassesAreNot(t *testing.T) {
	const events = `
{"Action":"output","Package":"p","Test":"TestA","Output":"=== RUN   TestA\n"}
{"Action":"output","Package":"p","Test":"TestA","Output":"    a_test.go:3: chatter\n"}
{"Action":"pass","Package":"p","Test":"TestA"}
{"Action":"output","Package":"p","Test":"TestB","Output":"    b_test.go:9: redis-server is not installed\n"}
{"Action":"output","Package":"p","Test":"TestB","Output":"--- SKIP: TestB (0.00s)\n"}
{"Action":"skip","Package":"p","Test":"TestB"}
{"Action":"output","Package":"p","Test":"TestC","Output":"    c_test.go:1: wrong\n"}
{"Action":"fail","Package":"p","Test":"TestC"}
{"Action":"output","Package":"p","Output":"FAIL\tp\t0.1s\n"}
{"Action":"fail","Package":"p"}`
	const want = `    c_test.go:1: wrong
FAIL	p	0.1s

1 passed, 1 failed, 1 skipped
skipped, redis-server is not installed:
  TestB
`
	var out strings.Builder
	if err := report(&out, strings.NewReader(events)); err != nil || out.String() != want {
		t.Errorf("%v\n%s", err, &out)
	}
}
