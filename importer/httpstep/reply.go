package httpstep

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

const (
	// excerptRunes of a refusal are shown. Far more is read and redacted first,
	// so that no secret is cut in two and then missed.
	excerptRunes = 300
	refusalBytes = 32 << 10

	maxRetryAfter = 24 * time.Hour
)

func (e *endpoint) readsReply() bool { return len(e.outputs) > 0 || e.recordID != "" }

func (s *sender) receive(ctx context.Context, m *message, reply *http.Response) error {
	if reply.StatusCode/100 != 2 {
		return s.refusal(m, reply)
	}
	limited := io.LimitReader(reply.Body, int64(s.maxReply)+1)
	if !s.readsReply() {
		_, _ = io.Copy(io.Discard, limited) // frees the connection; the status has said all
		return nil
	}
	body, err := io.ReadAll(limited)
	switch {
	case err != nil:
		return s.transportError(ctx, m, err)
	case len(body) > s.maxReply:
		return unusable(fmt.Sprintf("is longer than %d bytes (max_reply_bytes)", s.maxReply), "")
	case !json.Valid(body):
		return unusable("is not JSON", s.excerpt(m, string(body)))
	}
	return s.keep(m, body)
}

// keep takes the outputs and the record ID from a reply.
func (s *sender) keep(m *message, body json.RawMessage) error {
	for _, wanted := range append(slices.Clip(s.outputs), output{field: s.recordID}) {
		if wanted.field == "" {
			continue
		}
		value := field(body, wanted.field)
		if value == nil {
			return unusable("has no field "+wanted.field, s.excerpt(m, string(body)))
		}
		if o := toOutput(wanted.name, value); o.Name != "" {
			m.at.Call.SetOutput(o)
		} else {
			m.at.Call.Draft.RecordID = o.Value
		}
	}
	return nil
}

func unusable(fault, excerpt string) error {
	cause := "the server accepted the request, but its reply " + fault
	return &plan.Rejection{Message: cause + excerpt, Cause: cause}
}

// field follows a path such as data.items.0.id, and returns nil if it leads nowhere.
func field(value json.RawMessage, path string) json.RawMessage {
	for name := range strings.SplitSeq(path, ".") {
		var members map[string]json.RawMessage
		var elements []json.RawMessage
		switch i, err := strconv.Atoi(name); {
		case json.Unmarshal(value, &members) == nil:
			value = members[name]
		case err == nil && json.Unmarshal(value, &elements) == nil && 0 <= i && i < len(elements):
			value = elements[i]
		default:
			return nil
		}
	}
	return value
}

func toOutput(name string, value json.RawMessage) outcome.Output {
	o := outcome.Output{Name: name, Type: record.Text}
	if json.Unmarshal(value, &o.Value) == nil { // a string or null
		return o
	}
	for _, typ := range []record.Type{record.Integer, record.Decimal, record.Boolean} {
		if text, err := typ.Literal(string(value)); err == nil {
			return outcome.Output{Name: name, Type: typ, Value: text}
		}
	}
	o.Value = string(value)
	return o
}

// refusal says what a status other than 2xx means for the record and the import.
func (s *sender) refusal(m *message, reply *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(reply.Body, refusalBytes)) // what did arrive will do
	code, call := reply.StatusCode, m.at.Call
	cause := strings.TrimSpace(fmt.Sprintf("the server answered %d %s", code, http.StatusText(code)))
	err := errors.New(cause + s.excerpt(m, string(body)))
	switch after := retryAfter(reply.Header); {
	case code == http.StatusTooManyRequests && after > 0:
		return &plan.Halt{Kind: plan.RateLimited, Err: err, After: after}
	case code == http.StatusTooManyRequests || code == http.StatusServiceUnavailable:
		return importer.Unavailable(err, after)
	case code == http.StatusUnauthorized || code == http.StatusForbidden || code == http.StatusProxyAuthRequired:
		return importer.Misconfigured(err)
	case code >= 500:
		return err
	case code/100 == 3 && reply.Header.Get("Location") != "":
		target, _, _ := strings.Cut(reply.Header.Get("Location"), "?")
		return importer.Misconfigured(fmt.Errorf("%s, which is not followed; if it is right, make its address the step's URL%s", cause, s.excerpt(m, target)))
	case call.Item.Undo && s.method == http.MethodDelete && (code == http.StatusNotFound || code == http.StatusGone):
		// An undo is sent at least once too, and its first delivery may have worked.
		if note := "what the undo deletes was already gone"; !slices.Contains(call.Draft.Notes, note) {
			call.Draft.Notes = append(call.Draft.Notes, note)
		}
		return nil
	}
	return &plan.Rejection{Message: err.Error(), Cause: cause}
}

// excerpt returns ": " and the start of a text from the server as one printable line, or "".
func (s *sender) excerpt(m *message, text string) string {
	runes := []rune(s.redact(m, text[:min(len(text), refusalBytes)]))
	if len(runes) > excerptRunes {
		runes = append(runes[:excerptRunes], '…')
	}
	words := strings.FieldsFunc(string(runes), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	if len(words) == 0 {
		return ""
	}
	return ": " + strings.Join(words, " ")
}

// retryAfter reads Retry-After as seconds or as a time. It measures a time by
// the server's own clock where the reply shows that.
func retryAfter(header http.Header) time.Duration {
	var wait time.Duration
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		wait = time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	} else if until, err := http.ParseTime(value); err == nil {
		date, _ := http.ParseTime(header.Get("Date"))
		wait = until.Sub(cmp.Or(date, time.Now()))
	}
	return min(max(wait, 0), maxRetryAfter)
}
