package environ_test

import (
	"encoding/base64"
	"fmt"
	"html"
	"net/url"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/internal/plan/environ"
)

func TestExpand(t *testing.T) {
	t.Setenv("A", "${B}")
	t.Setenv("B", "b")
	t.Setenv("EMPTY", "")
	for text, want := range map[string]string{
		"$5 and $B":          "$5 and $B",
		"${A}/${B:-x}":       "${B}/b",
		"${EMPTY:-sqlite:x}": "sqlite:x",
		"a${EMPTY:-}b":       "ab",
		"$${B}${B}":          "${B}b",
		"${EMPTY}":           "the environment variable EMPTY is not set",
		"${B":                "a variable is written",
		"${B-x}":             "a variable is written",
		"${EMPTY:-${B}}":     "a variable is written",
	} {
		parts, err := environ.Parse(text)
		got := ""
		if err == nil {
			got, err = environ.Expand(parts)
		}
		if got != want && !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%s = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestRedactor(t *testing.T) {
	const token = `k9/Ab+c="é<1`
	t.Setenv("TOKEN", token+"\n")
	t.Setenv("AUTH", "Bearer abcdef123456")
	t.Setenv("BASE", "https://svc:pw7@shop.example:8443/hooks/T0123456789")
	redact := environ.Redactor([]string{"TOKEN", "AUTH", "BASE", "UNSET"})
	for text, want := range map[string]string{
		token:                                   "${TOKEN}",
		url.QueryEscape(token):                  "${TOKEN}",
		url.QueryEscape(url.QueryEscape(token)): "${TOKEN}",
		html.EscapeString(token):                "${TOKEN}",
		`k9\/Ab\u002Bc\u003d\"\u00e9\u003c1`:    "${TOKEN}",
		"a Bearer needs more than abcdef123456": "a Bearer needs more than ${AUTH}",
		"lookup shop.example: no such host":     "lookup ${BASE}: no such host",
		"no route for /hooks/T0123456789":       "no route for /hooks/${BASE}",
		"wrong password pw7":                    "wrong password ${BASE}",

		base64.StdEncoding.EncodeToString([]byte("svc:pw7")): "${BASE}",
	} {
		if got := redact(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}
