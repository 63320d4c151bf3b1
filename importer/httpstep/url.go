package httpstep

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan/scope"
)

var (
	// origin matches a URL up to and including the character that ends its host.
	origin = regexp.MustCompile(`^(?i:https?)://[^/?#]+[/?]`)
	// stray matches what an author may type in a URL although it needs escaping.
	// Left in a path, it would make net/url encode the path anew, and turn a
	// cell's %2F into a slash.
	stray = regexp.MustCompile(`[^\w.~:/?\[\]@!$&'()*+,;=%-]+`)

	errNameInHost = errors.New(`a {name} may stand in the path or the query only; put a "/" between the host and it`)
	errNotAURL    = errors.New("is not a valid http:// or https:// URL")
)

// standIn takes the place of names and variables while a URL is checked. It is
// valid anywhere, as a port too.
const standIn = "0"

func (c *compiler) url(text string) (template, error) {
	t, err := c.template(strings.TrimSpace(text))
	if err != nil {
		return nil, err
	}
	if len(t) == 0 {
		return nil, errors.New("is required")
	}
	return t, c.checkURL(t)
}

// checkURL checks a URL with stand-ins, since what its variables hold is not known yet.
func (c *compiler) checkURL(t template) error {
	var sample string
	for i, p := range t {
		switch {
		case p.ref != nil && !origin.MatchString(sample) && (sample == "" || origin.MatchString(sample+"x/")):
			return errNameInHost
		case p.ref != nil:
			sample += standIn
		case p.Name == "":
			sample += p.Text
		case i > 0:
			sample += standIn
		case len(t) > 1 && strings.HasPrefix(t[1].Text, "://"):
			sample += "http"
		default:
			sample += "http://x"
		}
	}
	u, err := parseURL(sample)
	if err == nil {
		c.endpoint.secrets.addURL(u)
	}
	return err
}

func parseURL(text string) (*url.URL, error) {
	head := origin.FindString(text + "/")
	if len(head) < len(text) {
		text = head + stray.ReplaceAllStringFunc(text[len(head):], url.PathEscape)
	}
	u, err := url.Parse(text)
	if head == "" || err != nil || u.Hostname() == "" {
		return nil, errNotAURL // err would quote the URL, secrets and all
	}
	return u, nil
}

func (t template) url(at scope.At) (*url.URL, error) {
	var text string
	for i, p := range t {
		piece, err := p.text(at)
		inQuery := strings.Contains(text, "?")
		switch {
		case err != nil:
			return nil, err
		case p.ref != nil && !origin.MatchString(text):
			return nil, t.misconfigured()
		case inQuery && (p.ref != nil || p.Name != ""):
			piece = strings.ReplaceAll(url.QueryEscape(piece), "+", "%20")
		case p.ref != nil && piece == "":
			return nil, unfit(at, p.ref, "is blank, but the URL needs it")
		case p.ref != nil && climbs(piece):
			return nil, unfit(at, p.ref, `cannot stand in a URL's path, where dots lead to another address`)
		case p.ref != nil:
			piece = url.PathEscape(piece)
		case i > 0 && t[i-1].Name != "" && strings.HasPrefix(piece, "/"):
			text = strings.TrimSuffix(text, "/") // a base URL is often given with one
		}
		text += piece
	}
	u, err := parseURL(text)
	if err != nil {
		return nil, t.misconfigured()
	}
	return u, nil
}

func (t template) misconfigured() error {
	var names []string
	for _, p := range t {
		if p.Name != "" {
			names = append(names, p.Name)
		}
	}
	return importer.Misconfigured(fmt.Errorf("the URL %w; check %s", errNotAURL, strings.Join(names, " and ")))
}

// hasOriginOf reports whether the URLs that the template makes have u's scheme, host and port.
func (t template) hasOriginOf(u *url.URL) bool {
	beforeNames := t
	if i := slices.IndexFunc(t, func(p part) bool { return p.ref != nil }); i >= 0 {
		beforeNames = t[:i]
	}
	start, err := beforeNames.url(scope.At{})
	return err == nil && sameOrigin(start, u)
}

func sameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

// climbs reports whether a value could move up a path. Escaping is no guard:
// %2E is a dot to every server, and some decode %2F or drop ";…" first. Slashes
// alone count too, since such a server takes them for a blank.
func climbs(value string) bool {
	segments := strings.FieldsFunc(value, func(r rune) bool { return r == '/' || r == '\\' })
	return len(segments) == 0 || slices.ContainsFunc(segments, func(segment string) bool {
		segment, _, _ = strings.Cut(segment, ";")
		return segment == "." || segment == ".."
	})
}

// pathRefs returns the names that stand in the URL's path.
func (t template) pathRefs() (refs []*scope.Ref) {
	for _, p := range t {
		if p.ref != nil {
			refs = append(refs, p.ref)
		} else if strings.Contains(p.Text, "?") {
			break
		}
	}
	return refs
}
