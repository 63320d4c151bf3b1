package httpstep

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/rowstep/rowstep/internal/plan/environ"
)

// secrets are what an endpoint sends and no message may repeat.
type secrets struct {
	variables []string
	literals  []string
}

// minLiteral is the length from which a literal is hidden whatever its name.
// Shorter ones, such as the 2 of ?version=2, would be found all over a reply.
const minLiteral = 6

var (
	credentialName = regexp.MustCompile(`(?i)(^|[^a-z]|api|access)(key|pass|pin|auth|sig)($|[^a-z])|` +
		`token|secret|passw|authorization|signature|session|cookie|credential`)
	// schemeWord matches such as the "Bearer " before a variable.
	schemeWord    = regexp.MustCompile(`^\w+ $`)
	publicHeaders = []string{"Accept", "Accept-Encoding", "Accept-Language", "Content-Type", "Prefer", "User-Agent"}
)

func (s *secrets) add(other secrets) {
	s.variables = append(s.variables, other.variables...)
	s.literals = append(s.literals, other.literals...)
}

func (s *secrets) addVariable(p environ.Part) {
	s.variables = append(s.variables, p.Name)
	s.addLiteral(p.Name, p.Text)
}

func (s *secrets) addLiteral(name, value string) {
	if len(value) >= minLiteral || len(value) > len(standIn) && credentialName.MatchString(name) {
		s.literals = append(s.literals, value)
	}
}

func (s *secrets) addHeader(canonicalName string, value template) {
	if slices.Contains(publicHeaders, canonicalName) {
		return
	}
	for _, p := range value {
		if p.Name == "" && !schemeWord.MatchString(p.Text) {
			s.addLiteral(canonicalName, p.Text)
		}
	}
}

// addField takes a field of a body or a form, most of which hold plain data.
func (s *secrets) addField(name, value string) {
	if credentialName.MatchString(name) && !strings.Contains(value, "{") {
		s.addLiteral(name, value)
	}
}

func (s *secrets) addURL(u *url.URL) {
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		name, value, _ := strings.Cut(pair, "=")
		s.addLiteral(name, value)
		if unescaped, err := url.QueryUnescape(value); err == nil && unescaped != value {
			s.addLiteral(name, unescaped)
		}
	}
	if password, ok := u.User.Password(); ok {
		s.addLiteral("password", password)
	}
}

// A sender is an endpoint at work on one item or notice.
type sender struct {
	*endpoint
	redactor func() func(string) string
}

func (e *endpoint) newSender() *sender {
	return &sender{e, sync.OnceValue(func() func(string) string {
		return environ.Redactor(e.secrets.variables, e.secrets.literals...)
	})}
}

// redact takes the secrets and the request's credentials out of a text from outside.
func (s *sender) redact(m *message, text string) string {
	var credentials []string
	if user := m.url.User; user != nil {
		password, _ := user.Password()
		credentials = append(credentials, base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if m.token != nil {
		text = m.token.redactor()(text)
	}
	text = s.redactor()(text)
	if words := strings.Fields(m.header.Get("Authorization")); len(words) > 0 {
		credentials = append(credentials, words[len(words)-1])
	}
	for _, credential := range credentials {
		text = strings.ReplaceAll(text, credential, environ.Hidden)
	}
	return text
}

const (
	// excerptRunes of a refusal are shown. Far more is read and redacted first,
	// so that no secret is cut in two and then missed.
	excerptRunes = 300
	refusalBytes = 32 << 10
)

// markup matches what a reader of an HTML page does not see.
var markup = regexp.MustCompile(`(?is)<head\b.*?</head>|<style\b.*?</style>|<script\b.*?</script>|<[^>]*>`)

// excerpt returns the start of a text from the server as one printable line. Of a
// page, such as a proxy's, it has only the words.
func (s *sender) excerpt(m *message, text string) string {
	text = s.redact(m, text[:min(len(text), refusalBytes)])
	if strings.HasPrefix(http.DetectContentType([]byte(text)), "text/html") {
		text = cmp.Or(strings.TrimSpace(markup.ReplaceAllString(text, " ")), text)
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	runes := []rune(strings.Join(words, " "))
	if len(runes) > excerptRunes {
		runes = append(runes[:excerptRunes], '…')
	}
	return string(runes)
}

// withDetail returns "cause: detail", or the cause alone.
func withDetail(cause, detail string) string {
	if detail == "" {
		return cause
	}
	return cause + ": " + detail
}
