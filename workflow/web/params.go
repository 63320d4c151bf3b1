package web

import (
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/report/problem"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// maxFormBytes limits all of a form but its file.
const maxFormBytes = 1 << 20

// params reads typed values from a query or form. The first one that is wrong
// stays in err, so a caller reads them all and checks once.
type params struct {
	url.Values
	err error
}

// readParams is strict with the API: to overlook a misspelled "row", or one sent
// as JSON, would be to drop every dead letter.
func (req *request) readParams(rt route) error {
	kind, _, _ := mime.ParseMediaType(req.r.Header.Get("Content-Type"))
	if kind == "application/x-www-form-urlencoded" && rt.path != "/api/imports" {
		req.r.Body = http.MaxBytesReader(req.w, req.r.Body, maxFormBytes)
	} else if req.r.Method == post && len(rt.params) > 0 && req.r.ContentLength != 0 {
		return problem.New(http.StatusUnsupportedMediaType,
			"send %s in the query, or as application/x-www-form-urlencoded", strings.Join(rt.params, " and "))
	}
	if err := req.r.ParseForm(); err != nil {
		return problem.New(http.StatusBadRequest, "the parameters cannot be read: %v", err)
	}
	req.params.Values = req.r.Form
	if req.isAPI() {
		req.params.allow(rt.params)
	}
	return req.params.err
}

func (p *params) wrong(format string, args ...any) {
	if p.err == nil {
		p.err = problem.New(http.StatusBadRequest, format, args...)
	}
}

func (p *params) allow(names []string) {
	for _, name := range slices.Sorted(maps.Keys(p.Values)) {
		if !slices.Contains(names, name) {
			p.wrong("there is no parameter %q here%s", name, suggest.Hint(name, names))
		}
	}
}

// number returns 0 for a parameter that is absent or empty.
func (p *params) number(name string) int {
	if p.Get(name) == "" {
		return 0
	}
	return p.parseNumber(name, p.Get(name), 0)
}

func (p *params) parseNumber(name, text string, least int) int {
	n, err := strconv.Atoi(text)
	if err != nil || n < least {
		p.wrong("%s: %q is not a whole number from %d", name, text, least)
	}
	return n
}

const defaultLimit, maxLimit = 50, 1000

func (p *params) limit() int {
	if p.Get("limit") == "" {
		return defaultLimit
	}
	n := p.parseNumber("limit", p.Get("limit"), 1)
	if n > maxLimit {
		p.wrong("limit: %d is more than %d", n, maxLimit)
	}
	return n
}

func (p *params) boolean(name string) bool {
	on, err := strconv.ParseBool(p.Get(name))
	if err != nil && p.Get(name) != "" {
		p.wrong("%s: %q is not true or false", name, p.Get(name))
	}
	return on
}

// moment reads a time in RFC 3339, or a day, which begins in UTC.
func (p *params) moment(name string) time.Time {
	text := p.Get(name)
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if t, err := time.Parse(layout, text); err == nil {
			return t
		}
	}
	if text != "" {
		p.wrong("%s: %q is not a date such as 2026-03-25 or 2026-03-25T11:30:00Z", name, text)
	}
	return time.Time{}
}

// list reads a parameter that may be repeated, or have commas between its values.
func (p *params) list(name string) []string {
	var values []string
	for value := range strings.SplitSeq(strings.Join(p.Values[name], ","), ",") {
		if strings.TrimSpace(value) != "" {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}

// rows reads row numbers. None means all, so an empty one is refused.
func (p *params) rows() []int {
	var rows []int
	for _, value := range p.Values["row"] {
		for text := range strings.SplitSeq(value, ",") {
			rows = append(rows, p.parseNumber("row", strings.TrimSpace(text), 1))
		}
	}
	return rows
}

// pairs reads a repeated NAME=VALUE parameter; find picks the "=" that divides them.
func (p *params) pairs(name string, find func(s, sep string) int) map[string]string {
	pairs := map[string]string{}
	for _, pair := range p.Values[name] {
		if pair == "" { // a form's field that was left alone
			continue
		}
		at := find(pair, "=")
		if at < 1 {
			p.wrong("%s: %q does not have the form NAME=VALUE", name, pair)
			break
		}
		if _, repeated := pairs[pair[:at]]; repeated {
			p.wrong("%s: %q is given twice", name, pair[:at])
		}
		pairs[pair[:at]] = pair[at+1:]
	}
	return pairs
}

// oneOf returns value, which must be empty or among the choices.
func oneOf[T ~string](p *params, name, value string, choices []T) T {
	if value != "" && !slices.Contains(choices, T(value)) {
		p.wrong("%s: %q is not one of %s", name, value, joinAll(choices))
	}
	return T(value)
}

func joinAll[T ~string](values []T) string {
	names := make([]string, len(values))
	for i, value := range values {
		names[i] = string(value)
	}
	return strings.Join(names, ", ")
}

// with returns the query with one parameter changed, as a relative URL.
func (req *request) with(name, value string) string {
	query := req.r.URL.Query()
	query.Set(name, value)
	return "?" + query.Encode()
}
