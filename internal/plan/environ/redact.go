package environ

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
)

// minFragment is the length from which a piece of a value is hidden even where
// it stands alone. Shorter pieces are words such as "Bearer" and "api".
const minFragment = 8

// Hidden stands in a message for a secret that has no name.
const Hidden = "[hidden]"

// Redactor returns a function that replaces the named variables' values in a
// text from outside, such as a server's reply, by ${NAME}, and the literals by
// [Hidden]. It also finds the telling pieces of a value, and knows the escapes of
// URLs, JSON and HTML.
func Redactor(names []string, literals ...string) func(text string) string {
	type secret struct{ replacement, text string }
	var secrets []secret
	add := func(replacement, value string) {
		for _, text := range fragments(strings.TrimSpace(value)) {
			if text != "" {
				secrets = append(secrets, secret{replacement, text})
			}
		}
	}
	for _, name := range names {
		add("${"+name+"}", os.Getenv(name))
	}
	for _, literal := range literals {
		add(Hidden, literal)
	}
	if len(secrets) == 0 {
		return func(text string) string { return text }
	}
	slices.SortStableFunc(secrets, func(a, b secret) int { return cmp.Compare(len(b.text), len(a.text)) })
	groups := make([]string, len(secrets))
	for i, s := range secrets {
		groups[i] = "(" + spellings(s.text) + ")"
	}
	pattern := regexp.MustCompile("(?i)" + strings.Join(groups, "|"))
	return func(text string) string {
		return pattern.ReplaceAllStringFunc(text, func(found string) string {
			group := slices.Index(pattern.FindStringSubmatch(found)[1:], found)
			return secrets[max(group, 0)].replacement
		})
	}
}

// fragments returns a value and those of its pieces that may turn up alone.
func fragments(value string) []string {
	found := []string{value}
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\n/?&=:@;,", r) }
	for _, piece := range strings.FieldsFunc(value, isSeparator) {
		if len(piece) >= minFragment {
			found = append(found, piece)
		}
	}
	u, err := url.Parse(value)
	if err != nil || u.Host == "" {
		return found
	}
	found = append(found, u.Host, u.Hostname())
	if u.User != nil {
		password, _ := u.User.Password()
		basic := base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password))
		found = append(found, cmp.Or(password, u.User.Username()), basic)
	}
	return found
}

// spellings returns a pattern for a text, however its punctuation is escaped.
func spellings(text string) string {
	var pattern strings.Builder
	for _, r := range text {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			pattern.WriteRune(r)
			continue
		}
		fmt.Fprintf(&pattern, `(?:\\*%s|&#?\w+;|\+|\\[nrt]|`, regexp.QuoteMeta(string(r)))
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&pattern, `%%(?:25)?%02x`, b)
		}
		pattern.WriteByte('|')
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&pattern, `\\+u%04x`, unit)
		}
		pattern.WriteByte(')')
	}
	return pattern.String()
}
