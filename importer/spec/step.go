package spec

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/httpstep"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun"
)

// step is an entry of the workflow. It is one SQL action, a `do` list of them,
// or an HTTP request.
type step struct {
	importer.Step[struct{}]
	node *node

	own     action // the keys of an action that stand in the step itself
	do      []*action
	request httpstep.Request
}

func (s *step) fields() fields {
	f := s.own.fields()
	maps.Copy(f, fields{
		"name":        text(&s.Name),
		"do":          list(s.readAction),
		"http":        s.readRequest,
		"attempts":    integer(&s.Attempts, 1),
		"backoff":     duration(&s.Backoff),
		"timeout":     duration(&s.Timeout),
		"concurrency": integer(&s.Concurrency, 0),
		"rate":        fixed(text(&s.Rate)),
		"item_size":   integer(&s.ItemSize, 0),
		"once":        boolean(&s.Once),
		"order":       choice(&s.Order, importer.ByReferences),
	})
	if s.node.child("http") != nil {
		f["undo"] = s.readUndoRequest
	}
	return f
}

func (f *file) readStep(n *node) error {
	s := &step{node: n, own: action{node: n}}
	f.steps = append(f.steps, s)
	if err := s.fields().read(n); err != nil {
		return err
	}
	kind, err := n.oneOf("a step", "sql", "upsert", "sync", "missing", "do", "http")
	switch {
	case err != nil:
		return err
	case kind == "http":
		return n.notBoth(n.child("http"), "rate", "timeout")
	case kind != "do":
		return s.own.check()
	case len(s.do) == 0:
		return n.child("do").want("at least one action")
	}
	for _, key := range []string{"each", "undo"} {
		if c := n.child(key); c != nil {
			return c.key.errorf("%s belongs to one of the actions under do", key)
		}
	}
	return nil
}

func (s *step) readAction(n *node) error {
	a := &action{node: n}
	s.do = append(s.do, a)
	if c := n.child("http"); c != nil {
		return c.key.errorf("do is one transaction, which a request cannot be part of; make http a step of its own")
	}
	if err := a.fields().read(n); err != nil {
		return err
	}
	if _, err := n.oneOf("an action", "sql", "upsert", "sync"); err != nil {
		return err
	}
	return a.check()
}

// oneOf returns which of the keys a mapping has.
func (n *node) oneOf(what string, keys ...string) (found string, err error) {
	for _, c := range n.children {
		if !slices.Contains(keys, c.key.text) || c.kind == nullKind {
			continue
		}
		if found != "" {
			return "", c.key.errorf("%s has either %s or %s; list SQL actions under do, or make another step",
				what, found, c.key.text)
		}
		found = c.key.text
	}
	if found == "" {
		return "", n.errorf("%s needs one of %s", what, strings.Join(keys, ", "))
	}
	return found, nil
}

// notBoth checks the keys that may stand in a mapping or in one inside it.
func (n *node) notBoth(inner *node, keys ...string) error {
	for _, key := range keys {
		if n.child(key) != nil && inner.child(key) != nil {
			return inner.child(key).key.errorf("%s is also given on line %d; keep one", key, n.child(key).line)
		}
	}
	return nil
}

func (s *step) bind(db *sqlrun.DB) {
	if s.request.URL != "" {
		s.request.Each = s.own.Each
		s.request.When = s.own.When
		s.Action = httpstep.Do(nil, s.request)
		return
	}
	var declared sqlrun.Step
	if s.do == nil {
		declared.Actions = []sqlrun.Action{s.own.Action}
	} else {
		declared.When = s.own.When
	}
	for _, a := range s.do {
		declared.Actions = append(declared.Actions, a.Action)
	}
	s.Action = importer.Action(plan.NewAction(db.Declare(declared)))
}

// limits are the keys that say how fast or how often a step runs, and not what it does.
var limits = []string{"attempts", "backoff", "timeout", "concurrency", "rate", "item_size"}

// definition returns a digest of what the step does, before variables are expanded.
func (s *step) definition() string {
	sum := sha256.Sum256([]byte(canonical(s.node, 0)))
	return hex.EncodeToString(sum[:16])
}

// canonical spells a node without regard to spacing and the order of keys. The limits
// of a step stand in it or in its request, so they are looked for no deeper.
func canonical(n *node, depth int) string {
	if len(n.children) == 0 {
		return strconv.Quote(strings.Join(strings.Fields(n.text), " "))
	}
	isRequest := depth == 1 && n.key != nil && n.key.text == "http"
	var parts []string
	for _, c := range n.children {
		switch {
		case c.key == nil:
			parts = append(parts, canonical(c, depth+1))
		case (depth == 0 || isRequest) && slices.Contains(limits, c.key.text):
		default:
			parts = append(parts, strconv.Quote(c.key.text)+":"+canonical(c, depth+1))
		}
	}
	if n.kind == mappingKind {
		slices.Sort(parts)
	}
	return "[" + strings.Join(parts, ",") + "]"
}

func (s *step) locate(declared *plan.DeclarationError) place {
	if placed, ok := errors.AsType[*sqlrun.PlaceError](declared); ok {
		if 0 <= placed.Action && placed.Action < len(s.do) {
			return s.do[placed.Action].locate(placed)
		}
		return s.own.locate(placed)
	}
	setting := declared.Setting
	key, _, _ := strings.Cut(setting, ".")
	n := s.node
	if n.child(key) == nil {
		n = cmp.Or(n.child("http"), n)
	}
	return n.descend(setting).pinpoint(declared.Err)
}
