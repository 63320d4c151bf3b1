package httpstep

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
)

// errAlreadyGone is the success of an undo that found nothing to delete. An undo
// is sent at least once too, and its first delivery may have worked.
var errAlreadyGone = errors.New("what the undo deletes was already gone")

// refusal says what a status other than 2xx means for the record and the import.
func (s *sender) refusal(m *message, r *reply) error {
	cause := "the server answered " + statusText(r.status)
	detail := s.excerpt(m, string(r.body))
	text, wait := withDetail(cause, detail), retryAfter(r.header)
	status := strconv.Itoa(r.status)
	switch {
	case r.status == http.StatusTooManyRequests && wait > 0:
		return &plan.Halt{Kind: plan.RateLimited, Err: errors.New(text), After: wait}
	case r.status == http.StatusTooManyRequests, r.status == http.StatusServiceUnavailable:
		return importer.Unavailable(errors.New(text), wait)
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden, r.status == http.StatusProxyAuthRequired:
		return importer.Misconfigured(errors.New(text))
	case r.status >= 500, r.status == http.StatusRequestTimeout, r.status == http.StatusTooEarly, isInFlight(m, r):
		return codeFailed.With("status", status).Errorf("%s", text)
	case r.status/100 == 3 && r.header.Get("Location") != "":
		target, _, _ := strings.Cut(r.header.Get("Location"), "?")
		return importer.Misconfigured(fmt.Errorf(
			"%s, which is not followed; if it is right, make its address the step's URL: %s", cause, s.excerpt(m, target)))
	case s.deletesOneRecord(m) && (r.status == http.StatusNotFound || r.status == http.StatusGone):
		return errAlreadyGone
	}
	rejection := &plan.Rejection{Message: text, Cause: cause, Facts: codeRefused.With("status", status, "reply", detail)}
	if r.status == http.StatusRequestEntityTooLarge {
		return tooLargeError{rejection}
	}
	return rejection
}

func (s *sender) deletesOneRecord(m *message) bool {
	return m.item != nil && m.item.Undo && s.method == http.MethodDelete && s.bulkSize == 0
}

// tooLargeError has a bulk request halved, and rejects a record that was sent alone.
type tooLargeError struct{ *plan.Rejection }

func (e tooLargeError) Unwrap() []error { return []error{e.Rejection, plan.ErrTooMany} }

var inFlightWords = regexp.MustCompile(
	`(?i)idempoten|in[ _-](progress|flight)|(being|still) process|outstanding|concurrent`)

// isInFlight tells the 409 for a key whose first request is still being worked on
// from that for a conflict of the data. After an attempt that got no clear answer
// it cannot be ruled out.
func isInFlight(m *message, r *reply) bool {
	return r.status == http.StatusConflict &&
		(r.header.Get("Retry-After") != "" || inFlightWords.Match(r.body) || m.item != nil && m.item.Attempt > 1)
}

var loginPath = regexp.MustCompile(`(?i)(^|[/_.-])(log[_-]?[io]n|sign[_-]?[io]n|sso|o?auth|authorize)($|[/_.-])`)

// checkRedirect pauses the import if a request has ended on a page for people,
// whose 200 says nothing of the record.
func (s *sender) checkRedirect(m *message, r *reply) error {
	if r.url.Path == m.url.Path && r.url.RawQuery == m.url.RawQuery {
		return nil
	}
	isLogin := loginPath.MatchString(r.url.Path) && !loginPath.MatchString(m.url.Path)
	if !isLogin && !strings.Contains(r.header.Get("Content-Type"), "html") {
		return nil
	}
	return importer.Misconfigured(fmt.Errorf(
		"the server redirected the request to %s, which looks like a login page; check the credentials and the URL",
		s.excerpt(m, r.url.Path)))
}

func statusText(status int) string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", status, http.StatusText(status)))
}

const maxRetryAfter = 24 * time.Hour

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
