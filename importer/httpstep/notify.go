package httpstep

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/scope"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// Notify returns an entry for Config.Notify that sends the request on the given
// events, or on all. It is sent at least once, with the same Idempotency-Key each
// time, and its failure never changes the import.
//
// The default body is the import's status with the members "event" and "text", a
// line that a chat webhook can show. The request's texts may name {event}, {text},
// {status.FIELD}, {import.id}, {import.tenant} and {params.NAME}.
func Notify(client *http.Client, request Request, on ...importer.Event) importer.Notifier {
	return importer.Notifier(plan.NewAction(func(p *plan.Plan, _ *plan.Step) error {
		listener := plan.Listener{}
		for _, event := range on {
			if !slices.Contains(plan.Events, plan.Event(event)) {
				return within("notify.on", fmt.Errorf("%q is not one of %v", event, plan.Events))
			}
			listener.On = append(listener.On, plan.Event(event))
		}
		e, err := compileNotification(p, guard(client), request)
		if err != nil {
			return within("notify.http", err)
		}
		listener.Tell = e.notify
		p.Listeners = append(p.Listeners, listener)
		return nil
	}))
}

func compileNotification(p *plan.Plan, client *http.Client, r Request) (*endpoint, error) {
	if r.Each+r.When+r.RecordID+r.Replies != "" || len(r.Outputs) > 0 || r.RecordsPerRequest != 0 || r.Undo != nil {
		return nil, errors.New("has a method, URL, headers, auth, reject, and a body or form only")
	}
	c := &compiler{plan: p, scope: scope.OfImport(p), endpoint: &endpoint{client: client}}
	return c.endpoint, c.compile(r)
}

// resolveInNotice reads a notice's own names as fields of a JSON document, the way a reply's are read.
func resolveInNotice(s *scope.Scope, name string) (scope.Ref, error) {
	prefix, _, dotted := strings.Cut(name, ".")
	switch {
	case name == "event", name == "text", prefix == "status" && dotted:
		ref, err := s.WithReply().Ref("reply." + name)
		ref.Name = name
		return ref, err
	case prefix == "import", prefix == "params", prefix == "reply":
		return s.Ref(name)
	}
	return scope.Ref{}, &scope.Error{Name: name, Message: fmt.Sprintf(
		"unknown name %q%s; a notification has event, text, status.FIELD, import.id, import.tenant and params.NAME",
		name, suggest.Hint(name, []string{"event", "text"}))}
}

func (e *endpoint) notify(ctx context.Context, n *plan.Notice) error {
	names, err := json.Marshal(struct {
		Event  plan.Event      `json:"event"`
		Text   string          `json:"text"`
		Status json.RawMessage `json:"status"`
	}{n.Event, n.Text, n.Status})
	if err != nil {
		return err
	}
	m, err := e.compose(nil, scope.At{Import: n.Import, Reply: parseDocument(names).value}, n.Key, nil)
	if err != nil {
		return err
	}
	if e.body == nil && e.form == nil && e.method != http.MethodGet && e.method != http.MethodHead {
		if m.body, err = statusWithText(n); err != nil {
			return err
		}
		m.header.Set("Content-Type", cmp.Or(m.header.Get("Content-Type"), "application/json"))
	}
	ctx, cancel := context.WithTimeout(ctx, plan.DefaultTimeout)
	defer cancel()
	return e.newSender().receive(ctx, m)
}

func statusWithText(n *plan.Notice) ([]byte, error) {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(n.Status, &members); err != nil {
		return nil, err
	}
	members["event"], _ = json.Marshal(n.Event) // a string cannot fail
	members["text"], _ = json.Marshal(n.Text)
	return json.Marshal(members)
}
